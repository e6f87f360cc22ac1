"""Long cells, many writers, few open files, and folders that are not quite one's own."""

import errno
import multiprocessing
import os
import sqlite3
import time

import pytest

import fastid
from fastid import StoreError
from fastid.store import disk, loading, lock
from tests.store.kit import build, contents, failing_write, forks_with_threads, in_child, needs_fork, people

pytestmark = forks_with_threads


@pytest.mark.parametrize("shards", [1, 2])
def test_batches_and_merges_are_cut_by_bytes(monkeypatch, shards):
    monkeypatch.setattr(loading, "SEGMENT_BYTES", 50_000)
    records = [record | {"essay": f"{at:05}" * 1000} for at, record in enumerate(people(0, 90))]
    index = build(records[:30], shards=shards)
    index.add(records[30:60])
    index.resolve(records[60:])
    index.compact()
    sizes = [segment.n_records for segment in index._now().registry.segments]
    assert max(sizes) <= 10 and len(sizes) < 25
    assert sorted(row["essay"] for row in contents(index)) == [record["essay"] for record in records]


@needs_fork
def test_a_writer_that_has_finished_cannot_push_in_before_one_that_waits(tmp_path, monkeypatch):
    waiting, real_sleep = multiprocessing.get_context("fork").Event(), time.sleep

    def wait_and_write():
        monkeypatch.setattr(time, "sleep", lambda _: (waiting.set(), real_sleep(0.2)))
        with lock.sole_writer(str(tmp_path), 0o600):
            (tmp_path / "written").touch()

    with lock.sole_writer(str(tmp_path), 0o600):
        child = in_child(wait_and_write)
        assert waiting.wait(20)
    with lock.sole_writer(str(tmp_path), 0o600):
        assert (tmp_path / "written").exists()
    child.join()


@needs_fork
def test_a_first_build_that_was_killed_can_be_run_again(tmp_path, monkeypatch):
    def killed():
        with failing_write(number, after=False, kill=True):
            build(people(0, 5), path)

    build(people(0, 1))
    for number in range(100):
        path = tmp_path / str(number)
        (child := in_child(killed)).join()
        if child.exitcode == 0:
            break
        assert len(build(people(0, 3), path)) == 3
    assert number > 8


def test_a_folder_that_another_user_owns_can_be_built_in(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    sync = disk.sync_folder
    (tmp_path / "lost+found").mkdir()
    monkeypatch.setattr(os, "chmod", refuse)
    monkeypatch.setattr(disk, "sync_folder", lambda path: sync(path) if path == str(tmp_path) else refuse())
    assert len(build(people(0, 3), tmp_path)) == 3


def test_a_reader_who_cannot_roll_a_commit_back_is_told_the_cure(tmp_path, monkeypatch):
    def read_only(*arguments, **settings):
        error = sqlite3.OperationalError("attempt to write a readonly database")
        error.sqlite_errorcode = sqlite3.SQLITE_READONLY_ROLLBACK
        raise error

    build(people(0, 3), tmp_path)
    (tmp_path / "index.sqlite-journal").touch()
    monkeypatch.setattr(sqlite3, "connect", read_only)
    with pytest.raises(StoreError, match=r"middle of a commit.*may write run 'fastid check'"):
        fastid.Index.open(tmp_path)


@needs_fork
def test_too_many_open_files_are_named_as_the_cause(tmp_path, monkeypatch):
    import resource

    def open_index():
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit := len(os.listdir("/dev/fd")) + 15, limit))
        with pytest.raises(StoreError, match="too many files are open"):
            fastid.Index.open(tmp_path)

    monkeypatch.setattr("fastid.store.folder.BLOB_BYTES", 0)
    build(people(0, 200), tmp_path, shards=40).close()
    (child := in_child(open_index)).join()
    assert child.exitcode == 0
