"""One invented task, and one model trained on it, for every test that needs them."""

from pathlib import Path

import pytest

import fastid
from fastid.sample import make_sample
from fastid.tables import write_table
from fastid_ext import cpu
from tests.invented import write_sample
from tests.variants import on_cpu


@pytest.fixture(scope="session")
def sample():
    return make_sample()


@pytest.fixture(scope="session")
def sample_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


@pytest.fixture(scope="session")
def index(sample):
    """Shared, so no test may add to it or remove from it."""
    return fastid.Index.build(sample["registry"], train=sample["train"])


@pytest.fixture(scope="session")
def model(index):
    return index.model


@pytest.fixture(scope="session")
def snapshot(index):
    return index._now()


@pytest.fixture
def desk(tmp_path, monkeypatch, sample, model):
    """A working folder with the sample's tables, and its model as `model`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(fastid.__file__).parent.parent))
    for name, table in sample.items():
        write_table(table, f"{name}.csv")
    model.save("model")
    return tmp_path


@pytest.fixture(params=cpu.available())
def cpu_variant(request):
    """Runs a test once on each variant of the kernels that this processor has."""
    with on_cpu(request.param):
        yield request.param
