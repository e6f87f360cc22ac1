"""Shards and Dask workers change no answer."""

import itertools
import os
import signal
import socket
import subprocess
import sys
import time

import pyarrow as pa
import pytest

import fastid
from fastid.cluster import searching as distributed
from fastid.fields.records import ENTITY
from fastid.index import batch
from fastid.store import folder
from fastid.tables import read_table

EVERYTHING = {"explain": True, "side_by_side": True}


@pytest.fixture(scope="module")
def registry(sample):
    """People with several records, and exact copies, whose ties must break by id across shards."""
    single = sample["registry"].append_column("entity", pa.nulls(len(sample["registry"]), pa.string()))
    copies = single.slice(0, 60).set_column(0, "id", pa.array([f"copy{n}" for n in range(60)]))
    twins = single.slice(60, 20).drop_columns("entity")  # They fit alike, and are said to be two people.
    twins = [twins.set_column(0, "id", [[f"{side}{n}" for n in range(20)]]) for side in "ab"]
    twins = [table.append_column("entity", table["id"]) for table in twins]
    return pa.concat_tables(
        [single, copies, *twins, sample["train"].slice(0, 600)], promote_options="default"
    )


@pytest.fixture(scope="module")
def queries(sample):
    others = sample["train"].slice(500, 200).drop_columns("entity")
    return pa.concat_tables([sample["queries"], others])


@pytest.fixture(scope="module")
def whole(registry, model):
    return fastid.Index.build(registry, model=model)


@pytest.fixture
def sharded(registry, model, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "BLOB_BYTES", 30_000)  # so that large segments are files, and small ones not
    monkeypatch.setattr(distributed, "TASK_QUERIES", 150)
    return fastid.Index.build(registry, model=model, path=tmp_path / "people", shards=3)


def shards_of_each_person(index):
    homes = {}
    for segment in index._now().registry.segments:
        for entity in filter(None, segment.take(segment.live_rows()).column(ENTITY)):
            homes.setdefault(entity, set()).add(segment.shard)
    return homes


def test_a_person_stays_in_one_shard_through_every_change(sharded, registry, sample, model, queries):
    whole = fastid.Index.build(registry, model=model)
    for index in (whole, sharded):
        index.add(sample["train"].slice(600, 40))
        index.add(sample["train"].slice(0, 5).to_pylist()[2] | {"id": "late"})
        index.remove(registry["id"].to_pylist()[5:400:3])
    for change in (lambda: None, sharded.compact, lambda: sharded.use_model(model)):
        change()
        homes = shards_of_each_person(sharded)
        assert {len(shards) for shards in homes.values()} == {1}
        assert set.union(*homes.values()) == {0, 1, 2}
        assert sharded.match(queries, **EVERYTHING) == whole.match(queries, **EVERYTHING)
        assert sharded.export().sort_by("id") == whole.export().sort_by("id")
    assert len(sharded._now().registry.segments) == 3


def test_shards_change_nothing_that_is_learned(sample, index):
    split = fastid.Index.build(sample["registry"], train=sample["train"], shards=4)
    assert split.match(sample["queries"]) == index.match(sample["queries"])


@pytest.mark.parametrize(
    "options", [EVERYTHING, {"one_to_one": True, "max_far": 0.02}, {"engine": "prototypes"}]
)
def test_workers_give_the_answers_of_one_index(client, sharded, whole, queries, options):
    expected = whole.match(queries, **options)
    assert set(expected["status"].to_pylist()) == {"match", "ambiguous", "unknown"}
    assert sharded.match(queries, scheduler=client.scheduler.address, **options) == expected


def test_workers_see_recent_changes_and_an_index_in_memory(client, sharded, whole, sample, queries):
    assert whole.match(queries, scheduler=client) == whole.match(queries)
    sharded.add(sample["train"].slice(600, 20))
    sharded.remove(sample["registry"]["id"].to_pylist()[:50])
    assert sharded.match(queries, scheduler=client) == sharded.match(queries) != whole.match(queries)
    assert len(sharded.match(queries.slice(0, 0), scheduler=client)) == 0


def test_the_command_builds_shards_and_matches_on_them(client, index, sample_folder, tmp_path):
    index.model.save(tmp_path / "model")
    for arguments in (
        ["build", sample_folder / "registry.csv", "-o", "people", "--shards", "2", "--model", "model"],
        [
            "match",
            "people",
            sample_folder / "queries.csv",
            "--scheduler",
            client.scheduler.address,
            "-oa.csv",
        ],
    ):
        subprocess.run([sys.executable, "-m", "fastid", *arguments], cwd=tmp_path, check=True)
    expected = index.match(sample_folder / "queries.csv")
    found = read_table(tmp_path / "a.csv")
    assert [float(p) for p in found["probability"].to_pylist()] == expected["probability"].to_pylist()
    assert [key or None for key in found["registry_id"].to_pylist()] == expected["registry_id"].to_pylist()


def test_a_file_that_a_worker_cannot_see_is_named(client, sharded, queries, tmp_path):
    len(sharded)
    next((tmp_path / "people").glob("*.segment")).unlink()
    with pytest.raises(fastid.StoreError, match=r"A worker cannot read .*segment"):
        sharded.match(queries, scheduler=client)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_worker_killed_half_way_changes_no_answer(client, sharded, whole, queries, monkeypatch):
    monkeypatch.setattr(distributed, "TASK_QUERIES", 20)
    monkeypatch.setattr(batch, "BATCH_ROWS", 400)
    before = client.run(os.getpid)
    victim, submit, turns = before[min(before)], distributed._DistributedRetriever._submit, itertools.count()

    def die_or_run(task, *arguments):
        if os.getpid() == victim:
            os.kill(victim, signal.SIGKILL)
        return task(*arguments)

    def submit_fatal_tasks_later(retriever, *arguments, **options):
        if next(turns) >= 60:
            arguments = die_or_run, *arguments
        return submit(retriever, *arguments, **options)

    monkeypatch.setattr(distributed._DistributedRetriever, "_submit", submit_fatal_tasks_later)
    found = sharded.match(queries, scheduler=client)
    assert found == whole.match(queries)
    deadline = time.monotonic() + 30
    while (min(before) in client.nthreads() or len(client.nthreads()) < 2) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert min(before) not in client.nthreads()


def test_bad_requests_are_refused(client, whole, registry, model, queries):
    import dask

    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(fastid.InputError, match="No Dask scheduler answers"):
            whole.match(queries, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(fastid.InputError, match="one machine"), fastid.listen(lambda _: None):
        whole.match(queries, scheduler=client, approximate=True)
    with pytest.raises(fastid.InputError, match="from 1 up"):
        fastid.Index.build(registry, model=model, shards=0)


WITHOUT_FASTID = """
import sys
from distributed import LocalCluster

sys.modules["fastid"] = None
quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


def test_a_scheduler_without_fastid_is_named(whole, queries):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", WITHOUT_FASTID], **pipes) as scheduler,
        pytest.raises(fastid.FastidError, match="scheduler has no fastid"),
    ):
        whole.match(queries, scheduler=scheduler.stdout.readline().strip())
