"""Chunks of work come back in order, and stop when nobody waits for them."""

import threading

import numpy as np
import pytest

from fastid.search import exact
from fastid.threads import map_chunks, stop_if_cancelled


def test_results_keep_their_order_and_no_thread_outlives_the_call():
    before = threading.active_count()
    assert list(map_chunks(lambda n: n * n, range(50), 3)) == [n * n for n in range(50)]
    assert threading.active_count() <= before


def test_a_long_chunk_stops_once_the_caller_has_gone():
    started, laps = threading.Event(), []

    def work(n):
        if n == 0:
            return started.wait(30)
        started.set()
        for lap in range(3000):
            stop_if_cancelled()
            laps.append(lap)
            threading.Event().wait(0.01)

    results = map_chunks(work, range(2), 2)
    assert next(results)
    results.close()
    assert len(laps) < 3000


def test_a_long_search_looks_for_ctrl_c_as_it_goes(snapshot, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    retriever = exact.Retriever(snapshot.learned.metric, snapshot.registry, "exhaustive")
    queries = snapshot.registry.sample(200, np.random.default_rng(0))
    monkeypatch.setattr(exact, "stop_if_cancelled", interrupt)
    retriever.search(queries.span(slice(5)), snapshot.learned.limits)
    with pytest.raises(KeyboardInterrupt):
        retriever.search(queries, snapshot.learned.limits)
