import pytest

import fastid
from tests.service.kit import serving


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def make_folder(tmp_path_factory, sample, model):
    def make():
        path = tmp_path_factory.mktemp("served") / "people.fastid"
        fastid.Index.build(sample["registry"], model=model, path=path).close()
        return path

    return make


@pytest.fixture(scope="session")
def unchanged(make_folder):
    return make_folder()


@pytest.fixture(scope="session")
def reader(unchanged):
    """The service as it starts by default."""
    with serving(unchanged) as service:
        yield service


@pytest.fixture(scope="session")
def changing(make_folder):
    return make_folder()


@pytest.fixture(scope="session")
def writer(changing):
    with serving(changing, "--writable", "--no-token") as service:
        yield service
