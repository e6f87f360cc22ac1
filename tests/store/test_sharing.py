"""One index among threads and processes."""

import gc
import multiprocessing
import os
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import fastid
from fastid import StoreError
from fastid.store import faults
from tests.store.kit import (
    build,
    contents,
    forks_with_threads,
    ids_in,
    needs_fork,
    people,
    queries,
    shrink_tiers,
)

pytestmark = forks_with_threads

N_ROUNDS = 25


@pytest.fixture(params=["memory", "folder"])
def index(request, tmp_path, monkeypatch):
    shrink_tiers(monkeypatch)
    return build(people(0, 60), tmp_path if request.param == "folder" else None)


def answers_of(index):
    return [index.identify(query) for query in queries()]


def edition(number):
    """Thirty records that are always replaced together."""
    return [{**record, "street": str(number)} for record in people(0, 30)]


def watch(index, started):
    """Returns the editions seen, each of them whole."""
    seen = [0]
    started.wait(30)
    while seen[-1] < N_ROUNDS:
        assert len(index.neighbors(queries()[0], k=99)) == 60
        (number,) = {row["street"] for row in contents(index) if int(row["id"][1:]) < 30}
        seen.append(int(number))
    assert seen == sorted(seen)


def test_readers_see_whole_changes_while_one_writes(index):
    index.add(edition(0), replace=True)
    can_fork = hasattr(index._store, "path") and "fork" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    started = context.Barrier(3 + can_fork)
    children = [context.Process(target=watch, args=(index, started), daemon=True)] * can_fork
    with ThreadPoolExecutor(2) as pool:
        for child in children:
            child.start()
        watchers = [pool.submit(watch, index, started) for _ in range(2)]
        started.wait(30)
        try:
            for number in range(1, N_ROUNDS):
                index.add(edition(number), replace=True)
        finally:
            index.add(edition(N_ROUNDS), replace=True)
        for watcher in watchers:
            watcher.result()
    for child in children:
        child.join(30)
        assert child.exitcode == 0


@contextmanager
def writer_at_work(index):
    """A thread that is in the middle of adding the record r70."""
    begun, finish = threading.Event(), threading.Event()

    def slowly():
        with fastid.listen(
            lambda event: event.text.startswith("Indexing") and (begun.set(), finish.wait(30))
        ):
            index.add(people(70, 71))

    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(slowly)
        assert begun.wait(30)
        try:
            yield
        finally:
            finish.set()
        adding.result()


def test_a_second_writer_gets_a_clear_error_and_readers_go_on(index, monkeypatch):
    before = answers_of(index)
    with writer_at_work(index):
        monkeypatch.setattr(faults, "WAIT_SECONDS", 0.05)
        with pytest.raises(StoreError, match="Another writer"):
            index.remove("r1")
        assert answers_of(index) == before
    assert index.remove("r70") == 1


def test_writers_in_threads_take_turns(index):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(index.add, people(60, 80))) == 20
    assert sorted(ids_in(index)) == sorted(record["id"] for record in people(0, 80))


@needs_fork
def test_children_forked_during_a_write_wait_and_then_write(tmp_path):
    index, context = build(people(0, 60), tmp_path), multiprocessing.get_context("fork")

    def add_singly(start):
        for record in people(start, start + 5):
            index.add(record)

    children = [context.Process(target=add_singly, args=(start,), daemon=True) for start in (80, 90)]
    with writer_at_work(index):
        for child in children:
            child.start()
        assert len(index) == 60
    for child in children:
        child.join(30)
    assert [child.exitcode for child in children] == [0, 0] and len(index) == 71


@pytest.mark.parametrize(
    "method", [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()]
)
def test_other_processes_give_the_same_answers(tmp_path, method):
    indexes = [build(people(0, 200), path) for path in (None, tmp_path)]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for index in indexes:
            index.remove("r1")
            for _ in range(1000 // len(queries())):
                expected = answers_of(index)
            assert pool.submit(answers_of, index).result(60) == expected
    assert len(pickle.dumps(indexes[1])) < 1000 < len(pickle.dumps(indexes[0]))


def test_an_index_outlives_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = build(people(0, 3), "index")
    monkeypatch.chdir(tmp_path.parent)
    assert index.remove("r1") == 1 and len(pickle.loads(pickle.dumps(index))) == 2


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="cannot count handles")
def test_handles_and_threads_do_not_grow(tmp_path, monkeypatch):
    def resources():
        return len(os.listdir("/dev/fd")), threading.active_count()

    shrink_tiers(monkeypatch)
    gc.collect()
    unopened = resources()
    with build(people(0, 60), tmp_path) as writer, fastid.Index.open(tmp_path) as reader:
        opened = resources()
        for number in range(15):
            writer.add(edition(number), replace=True)
            writer.compact()
            answers_of(reader)
        assert resources() == opened
    assert resources() == unopened
