"""The search and its kernels on an invented registry, for regression runs: pytest bench/test_search.py"""

from itertools import cycle

import numpy as np
import pyarrow.compute as pc
import pytest

import fastid
from fastid.index.batch import read_queries
from fastid.index.searching import searcher_for
from fastid.model.rivals import hold_contest, odds_of
from fastid.sample import make_sample
from fastid.tables.source import Input


@pytest.fixture(scope="module")
def sample():
    return make_sample(people=50_000)


@pytest.fixture(scope="module")
def index(sample):
    return fastid.Index.build(sample["registry"], train=sample["train"])


@pytest.fixture(scope="module")
def queries(index, sample):
    return next(read_queries(index._now(), Input(sample["queries"].slice(0, 1000), {}), 1)).records


def test_match(benchmark, index, sample, cpu_variant):
    benchmark.group = "match, one thread"
    assert len(benchmark(index.match, sample["queries"], threads=1)) == len(sample["queries"])


def test_identify(benchmark, index, sample, cpu_variant):
    benchmark.group = "identify"
    records = cycle(sample["queries"].to_pylist())
    assert benchmark(lambda: index.identify(next(records))).status


@pytest.mark.parametrize("engine", ["auto", "prototypes", "exhaustive"])
def test_engine(benchmark, index, queries, engine):
    benchmark.group = "search of 20 queries"
    searcher, some = searcher_for(index._now()), queries.span(slice(20))
    found = benchmark(searcher_for(index._now(), engine=engine).retriever.search, some, searcher.limits)
    assert np.array_equal(found.places, searcher.retriever.search(some, searcher.limits).places)


def test_search_without_a_radius(benchmark, index, queries, cpu_variant):
    benchmark.group = "100 queries, with no radius"
    searcher = searcher_for(index._now())
    limits = searcher.limits._replace(radius=np.inf, margin=np.inf)
    found = benchmark(searcher.retriever.search, queries.span(slice(100)), limits)
    benchmark.extra_info["rows"] = found.n_visited
    assert len(found.distances) == 100 * limits.k


def test_pipeline(benchmark, index, queries, cpu_variant):
    benchmark.group = "1,000 cleaned queries, to their decisions"
    assert any(name.endswith(".prints") for name in index._now().registry.segments[0].arrays)
    assert len(benchmark(searcher_for(index._now()).answer, queries).statuses) == len(queries)


def test_features_and_forest(benchmark, index, queries):
    benchmark.group = "decision of 1,000 queries"
    searcher = searcher_for(index._now())
    found = searcher.retriever.search(queries, searcher.limits)
    ours, theirs = (searcher.retriever.registry.count(side, words=True) for side in (queries, found.records))
    counts = ours[found.query_rows], theirs

    def decide():
        evidence = searcher.describe(queries, found.query_rows, found.records, found.distances, counts)
        return hold_contest(odds_of(searcher.scorer.log_odds(evidence)), found.starts)[0]

    assert len(benchmark(decide)) == len(queries)


@pytest.fixture(scope="module")
def by_name(sample):
    """An index of full names alone, and some queries."""

    def names(table):
        whole = pc.binary_join_element_wise(table["first_name"], table["last_name"], " ")
        keys = [key for key in ("id", "entity") if key in table.column_names]
        return table.select(keys).append_column("name", whole)

    index = fastid.Index.build(names(sample["registry"]), train=names(sample["train"]))
    return index, names(sample["queries"].slice(0, 1000))


def test_whole_names(benchmark, by_name, cpu_variant):
    benchmark.group = "1,000 full names, one thread"
    index, asked = by_name
    assert any(name.endswith(".planes") for name in index._now().registry.segments[0].arrays)
    assert len(benchmark(index.match, asked, threads=1)) == len(asked)


def test_build(benchmark, index, sample):
    benchmark.group = "build, one thread"
    assert len(benchmark(fastid.Index.build, sample["registry"], model=index.model, threads=1)) == len(index)
