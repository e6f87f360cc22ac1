"""A backup is a committed state, damage is found before it is acted on, and a repair names what it loses."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import fastid
from bench import drills
from fastid import StoreError
from fastid.store import folder
from tests.command import rows_of, run
from tests.resolve.kit import ANN, BOB, persons
from tests.store.kit import build, forks_with_threads, needs_fork, people, shrink_tiers, small_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Two records that the model would join were unlinked."""
    shrink_tiers(monkeypatch)
    index = build([], tmp_path / "index")
    index.resolve([*people(0, 300), ANN | {"id": "a"}, ANN | {"id": "b"}])
    index.unlink("a", "b")
    return tmp_path / "index"


def execute(path, sql):
    with closing(sqlite3.connect(path / "index.sqlite")) as connection, connection:
        connection.execute(sql)


def overwrite(file, at, content):
    with file.open("r+b") as opened:
        opened.seek(at)
        opened.write(content)


def largest(path):
    return max(path.glob("*.segment"), key=lambda file: file.stat().st_size)


@needs_fork
@forks_with_threads
def test_a_backup_during_writes_is_a_state_that_was_committed(tmp_path):
    assert drills.back_up(tmp_path, 5)["backups"] == 5


def test_one_flipped_bit_is_harmless_or_found(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "BLOB_BYTES", 12_000)
    assert drills.damage(tmp_path, 12, 150)["repaired_whole"]


def test_a_backup_is_private_and_replaces_nothing(path, tmp_path):
    assert "Copied 302 records" in run("backup", path, copy := tmp_path / "copy").stderr
    assert drills.state_of(fastid.Index.open(copy)) == drills.state_of(fastid.Index.open(path))
    assert {file.stat().st_mode & 0o077 for file in (copy, *copy.iterdir())} == {0}
    assert "new folder" in run("backup", path, copy, status=1).stderr
    (held := build([])).resolve(ANN | {"id": "a"})
    held.backup(tmp_path / "saved")
    assert fastid.Index.open(tmp_path / "saved").history("a") == held.history("a")
    overwrite(largest(path), 9000, b"damage")
    assert "damaged" in run("backup", path, tmp_path / "none", status=1).stderr
    assert not (tmp_path / "none").exists()


def test_copies_give_one_id_only_to_one_person(path, tmp_path):
    copies = [fastid.Index.open(shutil.copytree(path, tmp_path / name)) for name in "xyz"]
    arrivals = [BOB | {"id": "n"}, people(300, 301)[0] | {"id": "n"}, BOB | {"id": "n"}]
    x, y, z = (index.resolve(record)["person_id"] for index, record in zip(copies, arrivals, strict=True))
    assert x == z != y


@pytest.mark.parametrize("sql", ["UPDATE judgements SET same = 1", "DELETE FROM judgements"])
def test_an_unlink_is_not_altered_unnoticed(path, sql):
    before = persons(fastid.Index.open(path))
    execute(path, sql)
    for call in (fastid.Index.check, fastid.Index.resolve, lambda index: index.resolve(ANN | {"id": "c"})):
        with pytest.raises(StoreError, match="fastid repair"):
            call(fastid.Index.open(path))
    assert "The decision of event 303, on" in run("repair", path).stderr
    assert persons(fastid.Index.open(path)) == before


def test_an_altered_person_id_is_found_before_anyone_joins_it(path):
    before = persons(reader := fastid.Index.open(path))
    (file,) = (file for file in path.glob("*.segment") if before["r7"].encode() in file.read_bytes())
    overwrite(file, file.read_bytes().index(before["r7"].encode()), b"Q")
    for call in (
        lambda index: index.resolve(people(7, 8)[0] | {"id": "c"}),
        lambda index: index.person("r7"),
    ):
        with pytest.raises(StoreError, match="checksum"):
            call(fastid.Index.open(path))
    assert not fastid.Index.open(path).repair().losses and persons(reader) == before


@pytest.mark.parametrize("harm", ["derived", "roster", "beacon", "header", "schema"])
def test_what_can_be_derived_is_not_lost(path, harm):
    before, database = drills.state_of(index := fastid.Index.open(path)), path / "index.sqlite"
    if harm == "derived":
        arrays = index._now().registry.segments[0].arrays
        overwrite(largest(path), arrays["sketches"].ctypes.data - arrays.content.ctypes.data, bytes(9000))
    elif harm == "roster":
        (path / index._now().registry.roster.segments[0].arrays.part.name).unlink()
    elif harm == "beacon":
        (path / "beacon").unlink()
    else:
        overwrite(
            database,
            0 if harm == "header" else database.read_bytes().index(b"TABLE moves"),
            bytes(100 if harm == "header" else 9),
        )
    report = fastid.Index.repair(path)
    assert not report.losses and drills.state_of(fastid.Index.open(path)) == before
    assert "Nothing needed" in run("repair", path).stderr


def test_lost_records_are_named_and_the_feed_tells_of_them(tmp_path, monkeypatch):
    shrink_tiers(monkeypatch)
    for module in ("packing", "mending"):
        monkeypatch.setattr(f"fastid.store.{module}.PIECE_BYTES", 1024)
    (index := build([], path := tmp_path / "index")).resolve(people(0, 400))
    before, arrays = persons(index), index._now().registry.segments[0].arrays
    overwrite(
        path / arrays.part.name, arrays["given.data"].ctypes.data - arrays.content.ctypes.data + 50, bytes(50)
    )
    assert "Lost: 128 records" in run("repair", path, "-o", tmp_path / "lost.csv").stderr
    lost = [row["id"] for row in rows_of(tmp_path / "lost.csv")]
    assert sorted(lost) == sorted(record["id"] for record in people(0, 128))
    now = persons(index)
    assert (
        now == {key: before[key] for key in before if key not in lost} == drills.replayed(index, 400, before)
    )
    assert len(index.resolve(people(0, 400))) == len(index)


def test_a_lost_model_can_be_given_and_a_lost_manifest_changes_nothing(path):
    before = persons(fastid.Index.open(path))
    execute(path, "DELETE FROM blobs WHERE name LIKE '%.model'")
    with pytest.raises(StoreError, match="--model"):
        fastid.Index.repair(path)
    assert len(fastid.Index.repair(path, model=small_model()).losses) == 1
    assert persons(fastid.Index.open(path)) == before
    execute(path, "DELETE FROM manifest")
    files = {file: file.read_bytes() for file in path.iterdir()}
    assert "Restore a backup" in run("repair", path, status=1).stderr
    assert files == {file: file.read_bytes() for file in path.iterdir()}


def test_decisions_are_not_built_over_unasked(path):
    with pytest.raises(
        StoreError, match=rf"1 decisions .* {len(fastid.Index.open(path).people())} people.*--force"
    ):
        build(people(0, 2), path, overwrite=True)
    assert len(fastid.Index.open(path)) == 302
    assert len(build(people(0, 2), path, overwrite=True, force=True)) == 2
