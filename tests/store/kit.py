"""What the tests of the store share."""

import errno
import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import contextmanager
from functools import cache

import pytest

import fastid
from fastid.index.loading import CODEC
from fastid.sample import make_sample
from fastid.store import database, disk, folder, lock, merging, token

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


@cache
def _unpacked(content):
    return CODEC.unpack(content, "the model")


def unpack_once(patch):
    """Equal bytes give the same model, which is most of what opening a tiny index costs."""
    patch.setattr("fastid.api.index.CODEC", CODEC._replace(unpack=lambda content, name: _unpacked(content)))


def contents(index):
    return index.export().to_pylist()


def ids_in(index):
    return index.export()["id"].to_pylist()


def unused_files(path):
    used = {entry.arrays.name for entry in fastid.Index.open(path)._store._refresh().segments}
    return {file.name for file in path.iterdir()} - used - {token.NAME, database.NAME, *lock.FILES}


def facts(index):
    """With the ledger, but for its times."""
    ids = ids_in(index)
    with index._store.reading() as (snapshot, ledger):
        moves = ledger.moves_of([*(f"r{number}" for number in range(200)), "copy", *ids])
        kept = snapshot.head, moves, ledger.judgements(), ledger.aliases(), ledger.doubts()
    return contents(index), index.model.fields, kept


def copy_of(path):
    shutil.rmtree(path.parent / "copy", ignore_errors=True)
    return shutil.copytree(path, path.parent / "copy")


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    return child


@contextmanager
def failing_write(number, *, after, lasting=False, kill=False):
    """Fails one call that writes, before or after its effect, and with `lasting` all that follow.

    With `kill` the process dies there instead.
    """
    calls, struck = itertools.count(), []

    def guard(call, error, writes=lambda *arguments: True):
        def guarded(*arguments):
            if not writes(*arguments) or not (next(calls) == number or (lasting and struck)):
                return call(*arguments)
            struck.append(call)
            if after and call is not real_open:
                call(*arguments)
            if kill:
                os.kill(os.getpid(), signal.SIGKILL)
            raise error()

        return guarded

    def no_space():
        return OSError(errno.EIO if after else errno.ENOSPC, "injected")

    def database_full():
        error = sqlite3.OperationalError("database or disk is full")
        error.sqlite_errorcode = sqlite3.SQLITE_FULL
        return error

    def is_write(_, sql, *values):
        return sql.startswith(("BEGIN EX", "INSERT", "DELETE", "UPDATE", "CREATE", "COMMIT", "VACUUM"))

    class Connection(sqlite3.Connection):
        execute = guard(sqlite3.Connection.execute, database_full, is_write)
        executemany = guard(sqlite3.Connection.executemany, database_full, is_write)

    def write_new(path, pieces, *mode):
        real_write_new(path, [b"".join(pieces)], *mode)  # Its hundred pieces would all fail alike.

    real_open, real_connect, real_write_new = os.open, sqlite3.connect, disk.write_new
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", lambda *a, **k: real_connect(*a, factory=Connection, **k))
        patch.setattr(os, "open", guard(os.open, no_space, lambda _, flags, *mode: flags & os.O_CREAT))
        patch.setattr(os, "write", guard(os.write, no_space))
        patch.setattr(disk, "_sync", guard(disk._sync, no_space))
        patch.setattr(disk, "write_new", write_new)
        yield struck
