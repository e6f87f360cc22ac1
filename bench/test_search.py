"""The search and its kernels on an invented registry, for regression runs: pytest bench/test_search.py"""

from itertools import cycle

import numpy as np
import pytest

import fastid
from fastid.index.batch import read_queries
from fastid.sample import make_sample
from fastid_ext import cpu


@pytest.fixture(scope="module")
def sample():
    return make_sample(people=50_000)


@pytest.fixture(scope="module")
def index(sample):
    return fastid.Index.build(sample["registry"], train=sample["train"])


@pytest.fixture(scope="module")
def queries(index, sample):
    return next(read_queries(index._now(), sample["queries"].slice(0, 1000), {}, 1)).records


@pytest.fixture(params=cpu.available())
def variant(request):
    before = cpu.current()
    cpu.use(request.param)
    yield
    cpu.use(before)


def test_match(benchmark, index, sample, variant):
    benchmark.group = "match, one thread"
    assert len(benchmark(index.match, sample["queries"], threads=1)) == len(sample["queries"])


def test_identify(benchmark, index, sample):
    benchmark.group = "identify"
    records = cycle(sample["queries"].to_pylist())
    assert benchmark(lambda: index.identify(next(records))).status


@pytest.mark.parametrize("engine", ["auto", "prototypes", "exhaustive"])
def test_engine(benchmark, index, queries, engine):
    benchmark.group = "search of 20 queries"
    state, some = index._now(), queries.span(slice(20))
    found = benchmark(state.registry.ready_for(engine).search, some, state.learned.limits, engine)
    assert np.array_equal(found.places, state.registry.search(some, state.learned.limits).places)


def test_search_without_a_radius(benchmark, index, queries, variant):
    benchmark.group = "100 queries, with no radius"
    state = index._now()
    limits = state.learned.limits._replace(radius=np.inf, margin=np.inf)
    found = benchmark(state.registry.search, queries.span(slice(100)), limits)
    benchmark.extra_info["rows"] = found.n_visited
    assert len(found.distances) == 100 * limits.k


def test_features_and_forest(benchmark, index, queries):
    benchmark.group = "decision of 1,000 queries"
    state = index._now()
    found = state.registry.search(queries, state.learned.limits)
    counts = state.registry.count(queries), state.registry.count(found.records)
    assert len(benchmark(state.judge().answer, queries, found, *counts).winners) == len(queries)


def test_build(benchmark, index, sample):
    benchmark.group = "build, one thread"
    assert len(benchmark(fastid.Index.build, sample["registry"], model=index.model, threads=1)) == len(index)
