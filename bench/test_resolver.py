"""The resolver and the kinds of words, for regression runs: pytest bench/test_resolver.py"""

from itertools import count, cycle

import pytest

import fastid
from fastid import distances
from fastid.firms import make_firms
from fastid.sample import make_sample


@pytest.fixture(scope="module")
def sample():
    return make_sample(people=20_000, train=20_000)


@pytest.fixture(scope="module")
def model(sample):
    return fastid.train(sample["train"], registry=sample["registry"])


@pytest.fixture(scope="module")
def firms():
    return make_firms(20_000, 1000, 1000)


def test_dedupe(benchmark, sample, model):
    benchmark.group = "dedupe with a model, one thread"
    table = sample["train"].drop_columns("entity")
    assert len(benchmark(fastid.dedupe, table, model=model, threads=1)["cluster_id"].unique()) < len(table)


def test_resolve_one_record(benchmark, sample, model):
    benchmark.group = "resolve one record, in memory"
    index, numbers = fastid.Index.build(sample["registry"], model=model), count()
    records = cycle(sample["queries"].to_pylist())
    assert len(benchmark(lambda: index.resolve(next(records) | {"id": f"new{next(numbers)}"}))) == 1


@pytest.mark.parametrize("kind", ["words", "organisation"])
def test_match_firms(benchmark, firms, kind):
    benchmark.group = "1,000 firms, one thread"
    index = fastid.Index.build(firms["registry"], train=firms["train"], fields={"company": kind})
    assert len(benchmark(index.match, firms["queries"], threads=1)) == len(firms["queries"])


@pytest.mark.parametrize("kind", ["words", "organisation", "jaro_winkler"])
def test_all_pairs(benchmark, firms, kind):
    benchmark.group = "300 by 300 names of firms"
    names = firms["registry"]["company"][:300]
    assert benchmark(distances.cdist, names, names, kind=kind, threads=1).shape == (300, 300)
