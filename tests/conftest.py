"""One invented task, and one model trained on it, for every test that needs them."""

import pytest

import fastid
from fastid.sample import make_sample
from tests.invented import write_sample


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
