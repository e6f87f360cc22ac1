"""A cluster deduplicates and builds exactly as one machine does, whatever befalls its workers."""

import errno
import inspect
import os
import signal
import sqlite3
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import fastid
from fastid.cluster import parcels
from fastid.cluster.jobs import run_on_cluster
from fastid.events import progress
from fastid.resolve import solving
from fastid.tables import write_table
from fastid.threads import spread
from tests.command import rows_of, run


@pytest.fixture(scope="module")
def table(sample):
    return sample["train"].drop_columns("entity")


@pytest.fixture
def parts(table, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for number, start in enumerate(range(0, len(table), 600)):
        write_table(table.slice(start, 600), folder / f"part-{number}.{('csv', 'parquet')[number % 2]}")
    (folder / "_SUCCESS").touch()
    return folder


def in_small_pieces(job, **keywords):
    """As a large table would be: in many parts, which go through the shared folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parcels, "LEAST_BYTES", 500)
        patch.setattr(solving, "PART_ROWS", 100)
        return job(**keywords)


def test_with_no_labels_the_clusters_and_notices_are_those_of_one_machine(client, table, parts):
    def said(**options):
        events = []
        with fastid.listen(events.append):
            clusters = fastid.dedupe(parts, explain=True, **options)
        return clusters, [event for event in events if event.kind != "progress"]

    clusters, notices = said(scheduler=client)
    assert (clusters, notices) == said() and notices
    assert clusters["id"] == table["id"] and len(clusters["cluster_id"].unique()) < 0.6 * len(table)


def test_the_size_of_the_parts_changes_nothing(client, table, parts, model):
    options = {"model": model, "must_agree": "sex", "explain": True}
    expected = fastid.dedupe(table, **options)
    assert in_small_pieces(fastid.dedupe, table=table, **options) == expected
    assert (
        run_on_cluster(client, in_small_pieces, {"job": fastid.dedupe, "table": parts, **options}) == expected
    )


def test_workers_build_the_index_of_one_machine(client, sample, index, tmp_path):
    built = fastid.Index.build(
        sample["registry"], train=sample["train"], path=tmp_path / "ix", scheduler=client
    )
    assert built.match(sample["queries"], explain=True) == index.match(sample["queries"], explain=True)
    assert built.export() == index.export() and os.listdir(tmp_path) == ["ix"]


def test_the_commands_take_relative_paths_and_leave_only_their_results(client, desk, parts):
    address, before = client.scheduler.address, set(os.listdir())
    here = run("dedupe", "parts", "--model", "model", "-o", "here.csv")
    there = run(
        "dedupe", "parts", "--model", "model", "-o", "there.csv", "--review", "r.csv", "--scheduler", address
    )
    assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes() and rows_of("r.csv")
    assert here.stderr.split(" s: ")[1].splitlines()[0] in there.stderr
    printed = run("dedupe", "parts", "--model", "model", "--scheduler", address).stdout
    assert printed.splitlines() == Path("here.csv").read_text("utf-8-sig").splitlines()
    run("build", "parts", "--model", "model", "--shards", "2", "-o", "ix", "--scheduler", address)
    assert len(fastid.Index.open("ix")) == len(rows_of("here.csv"))
    assert set(os.listdir()) - before == {"here.csv", "there.csv", "r.csv", "ix"}


def die_once(flag):
    try:
        os.mkdir(flag)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def dying_midway(job, flag, victim, **keywords):
    """The leader dies in the middle of the job, or else the other worker does."""
    from distributed import get_client, get_worker

    from fastid import events

    def hear(event):
        if event.text.startswith(("Comparing", "Indexing")):
            others = set(get_client().nthreads()) - {get_worker().address}
            if victim == "leader":
                die_once(flag)
            elif not os.path.exists(flag):
                get_client().run(die_once, flag, workers=list(others), on_error="ignore")

    with events.listen(hear):
        return in_small_pieces(job, **keywords)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("victim", ["leader", "other"])
def test_a_killed_worker_changes_no_answer(client, table, parts, sample, model, tmp_path, victim):
    def survived(flag, **keywords):
        client.wait_for_workers(2)
        keywords |= {"flag": str(tmp_path / flag), "victim": victim, "model": model}
        result = run_on_cluster(client, dying_midway, keywords)
        assert (tmp_path / flag).exists()
        return result

    assert survived("a", job=fastid.dedupe, table=parts) == fastid.dedupe(table, model=model)
    built = survived("b", job=fastid.Index.build, registry=parts, path=tmp_path / "ix")
    built.check()
    assert built.match(sample["queries"]) == fastid.Index.build(table, model=model).match(sample["queries"])


def test_a_missing_or_unlike_file_is_named_and_nothing_is_written(client, desk, parts):
    before, options = set(os.listdir()), ["--model", "model", "--scheduler", client.scheduler.address]
    (parts / "part-9.csv").symlink_to("gone.csv")
    for command in (["dedupe", "parts", "-o", "out.csv"], ["build", "parts", "-o", "ix"]):
        assert "part-9.csv" in run(*command, *options, status=1).stderr.replace("\n", "")
    assert set(os.listdir()) == before


def on_a_full_disk(job, **keywords):
    def refuse(path, mode):
        if mode == "ab":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return open(path, mode)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parcels, "open", refuse, raising=False)
        return in_small_pieces(job, **keywords)


def test_a_full_disk_leaves_no_index(client, parts, model, tmp_path):
    keywords = {"job": fastid.Index.build, "registry": parts, "model": model, "path": tmp_path / "ix"}
    with pytest.raises(fastid.StoreError, match=r"No space left.*needs room"):
        run_on_cluster(client, on_a_full_disk, keywords)
    assert os.listdir(tmp_path) == ["parts"]


def endless(flag, threads):
    try:
        while True:
            list(spread(abs, range(3)))
            progress(f"Step {os.urandom(4).hex()}")
    finally:
        os.mkdir(flag)


def test_an_interrupted_client_stops_the_work(client, tmp_path):
    def interrupt(event):
        raise KeyboardInterrupt

    with fastid.listen(interrupt), pytest.raises(KeyboardInterrupt):
        run_on_cluster(client, endless, {"flag": str(tmp_path / "ended")})
    for _ in range(300):
        if not (tmp_path / "ended").exists():
            time.sleep(0.1)
    assert (tmp_path / "ended").exists()


def test_what_workers_cannot_read_is_refused(client, model):
    with pytest.raises(fastid.InputError, match="standard input"):
        fastid.dedupe("-", model=model, scheduler=client)
    with pytest.raises(fastid.InputError, match="cannot be sent"):
        fastid.dedupe(sqlite3.connect(":memory:").execute("SELECT 1"), model=model, scheduler=client)


def test_an_array_is_written_once_and_then_only_referred_to(tmp_path):
    numbers, sender, receiver = np.arange(100_000), parcels.Depot(tmp_path), parcels.Depot(tmp_path)
    first, _ = (receiver.unpack(sender.pack({"numbers": numbers}))["numbers"] for _ in range(2))
    passed_on = parcels.Depot(tmp_path).unpack(receiver.pack(first[50_000:]))
    assert (passed_on == numbers[50_000:]).all()
    assert [file.stat().st_size for file in tmp_path.iterdir()] == [numbers.nbytes]
    for value in range(20):  # Each may lie where the one before did.
        assert (receiver.unpack(sender.pack(np.full(20_000, value))) == value).all()


def test_every_keyword_of_build_reaches_the_workers(monkeypatch):
    monkeypatch.setattr("fastid.cluster.jobs.run_on_cluster", lambda scheduler, job, arguments: arguments)
    names = set(inspect.signature(fastid.Index.build).parameters) - {"scheduler", "reading"}
    given = {name: object() for name in (*names, "encoding")}
    assert fastid.Index.build(scheduler="unused", **given) == given
