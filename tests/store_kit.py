"""What the tests of the store share."""

import multiprocessing
from functools import cache

import pytest

import fastid
from fastid.sample import make_sample
from fastid.store import folder, merging

needs_fork = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
forks_with_threads = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


@cache
def _sample():
    return make_sample(people=400, queries=12, train=900, seed=2)


def people(start, stop):
    return _sample()["registry"].slice(start, stop - start).to_pylist()


def queries():
    return _sample()["queries"].drop_columns("id").to_pylist()


@cache
def small_model(*without):
    """Quick to load, as these tests open thousands of indexes."""
    with fastid.listen(lambda event: None):  # Without some fields it warns that it is weak.
        return fastid.train(_sample()["train"].drop_columns(list(without)), trees=0)


def build(records, path=None, **options):
    return fastid.Index.build(records, model=small_model(), path=path, **options)


def shrink_tiers(patch):
    """A few records then go through everything that millions do: files, blobs and merges."""
    patch.setattr(folder, "BLOB_BYTES", 12_000)
    patch.setattr(merging, "LEAST_ROWS", 2)
    patch.setattr(merging, "TIER_RATIO", 2)


def contents(index):
    return index.export().to_pylist()


def ids_in(index):
    return index.export()["id"].to_pylist()


def unused_files(path):
    used = {entry.arrays.name for entry in folder.FolderStore(path)._refresh().segments}
    return {file.name for file in path.iterdir()} - used - {"beacon", "index.sqlite"}
