"""After a kill, a failed write or damage, an index holds the old state or the new one, or says why not."""

import itertools
import os
import random
import sqlite3
import time
from contextlib import closing, suppress

import pytest

import fastid
from fastid import StoreError
from fastid.store import faults, lock, packing
from tests.store.kit import (
    build,
    contents,
    copy_of,
    facts,
    failing_write,
    forks_with_threads,
    ids_in,
    in_child,
    needs_fork,
    people,
    queries,
    shrink_tiers,
    small_model,
    unpack_once,
    unused_files,
)

pytestmark = forks_with_threads

CHANGES = {
    "add one": lambda index: index.add(people(90, 91)),
    "add and merge": lambda index: index.add(people(40, 120), replace=True),
    "remove": lambda index: index.remove(["r1", "r61"]),
    "compact": lambda index: index.compact(),
    "use a model": lambda index: index.use_model(small_model("phone")),
    "overwrite": lambda index: build(people(100, 160), index._store.path, overwrite=True),
    "begin a ledger": lambda index: index.resolve(people(3, 4)[0] | {"id": "copy"}),
    "people: unlink": lambda index: index.unlink("r3", "copy"),
    "people: remove": lambda index: index.remove("r3"),
    "people: scrub": lambda index: index.compact(),
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    """An index with a file, a blob and a removal."""
    shrink_tiers(monkeypatch)
    unpack_once(monkeypatch)
    index = build(people(0, 60), tmp_path / "index")
    index.add(people(60, 62))
    index.remove("r5")
    return tmp_path / "index"


def step(index, number):
    """Changes the index, if there is one, and returns the ids that come and that go."""
    cycle, kind = divmod(number, 4)
    come = [f"{number}.{n}" for n in range((40, 1, 0, 0)[kind])]
    go = [f"{4 * cycle - 4}.{n}" for n in range(40)] + [f"{4 * cycle - 3}.0"] if kind == 2 and cycle else []
    if index is not None and come:
        records = [{**record, "id": key} for record, key in zip(people(0, len(come)), come, strict=True)]
        (index.resolve if kind else index.add)(records)
    elif index is not None:
        index.remove(go) if kind == 2 else index.compact()
    return set(come), set(go)


@needs_fork
def test_a_killed_writer_loses_nothing_acknowledged(path):
    rng, index, n_journals = random.Random(0), fastid.Index.open(path), 0
    start = time.perf_counter()
    for number in range(8):
        step(index, number)
    step_seconds, done, held = (time.perf_counter() - start) / 8, 8, set(ids_in(index))

    def write():
        os.write(said, b"!")
        for number in itertools.count(done):
            step(index, number)
            os.write(said, b".")

    for kill in range(200):
        heard, said = os.pipe()
        child = in_child(write)
        os.close(said)
        with open(heard, "rb", buffering=0) as pipe:
            pipe.read(1)
            if kill % 4 == 0:  # Chance alone would seldom strike inside a commit.
                deadline = time.perf_counter() + 5 * step_seconds
                while not (path / "index.sqlite-journal").exists() and time.perf_counter() < deadline:
                    time.sleep(0)
            time.sleep(rng.uniform(0, step_seconds * (2.5 if kill % 4 else 0.1)))
            child.kill()
            child.join()
            assert child.exitcode == -9
            acknowledged = len(pipe.read())
        n_journals += (path / "index.sqlite-journal").exists()
        for number in range(done, done := done + acknowledged):
            come, go = step(None, number)
            held = (held | come) - go
        reopened = fastid.Index.open(path)
        reopened.check()
        if (found := set(ids_in(reopened))) != held:
            come, go = step(None, done)
            held, done = (held | come) - go, done + 1
        assert found == held and len(index) == len(held)
        with reopened._store.reading() as (snapshot, ledger):  # The last step left both or neither.
            keys = sorted(set.union(*step(None, done - 1), *step(None, done)))
            last = {move.record: move.person for move in ledger.moves_of(keys)}
            assert {key for key, person in last.items() if person} == held.intersection(keys)
            assert not ledger.moves_in(snapshot.head.n_events + 1)
    assert n_journals and done > 8
    index.compact()
    assert not unused_files(path)


@pytest.mark.parametrize("name", CHANGES)
def test_a_failure_at_each_write_leaves_the_old_state_or_the_new(path, name):
    if name.startswith("people"):
        CHANGES["begin a ledger"](index := fastid.Index.open(path))
        index.remove("r4")
    change, old = CHANGES[name], facts(fastid.Index.open(path))
    change(finished := fastid.Index.open(copy_of(path)))
    new = facts(finished)
    finished.close()
    for after in (False, True):
        for number in itertools.count():
            with fastid.Index.open(copy := copy_of(path)) as index:
                allowed = [new]
                with failing_write(number, after=after, lasting=not after) as struck:
                    try:
                        change(index)
                    except StoreError as error:
                        assert struck and "free space" in str(error)
                        allowed = [old, new] if after or "scrub" in name else [old]  # It vacuums last.
                index.check()
                assert facts(index) == facts(fastid.Index.open(copy)) and facts(index) in allowed
                assert not unused_files(copy)
                index.remove(ids_in(index)[0])
            if not struck:
                break
        assert number >= 5


def test_a_failure_at_each_write_of_a_build_leaves_nothing(tmp_path, monkeypatch):
    shrink_tiers(monkeypatch)
    for number in itertools.count():
        with failing_write(number, after=False, lasting=True) as struck, suppress(StoreError):
            build(people(0, 60), tmp_path / "index")
        if not struck:
            break
        assert not list(tmp_path.iterdir())
    assert number > 10 and len(fastid.Index.open(tmp_path / "index")) == 60


@needs_fork
@pytest.mark.parametrize("name", ["add one", "add and merge"])
def test_writes_cut_short_by_the_system_change_nothing(path, name):
    """A limit on the size of files stops real writes half-way, SQLite's among them."""
    import resource

    def write():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        try:
            CHANGES[name](fastid.Index.open(copy))
        except StoreError:
            os._exit(3)

    old, outcomes = facts(fastid.Index.open(path)), set()
    for limit in (0, 100, 5000, 20_000, 45_000, 70_000, 10_000_000):  # noqa: B007
        copy = copy_of(path)
        (child := in_child(write)).join()
        outcomes.add(child.exitcode)
        index = fastid.Index.open(copy)
        index.check()
        assert (facts(index) == old) == (child.exitcode == 3)
    assert outcomes == {0, 3}


def test_a_file_that_cannot_be_deleted_keeps_compaction_from_succeeding(path, monkeypatch):
    def in_use(name):
        raise PermissionError

    index = fastid.Index.open(path)
    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", in_use)
        with pytest.raises(StoreError, match="may hold removed records"):
            index.compact()
        index.add(people(90, 91))
    index.compact()
    assert not unused_files(path)


def with_content(path):
    return sorted(file for file in path.iterdir() if file.name not in lock.FILES)


def test_a_lock_file_that_was_deleted_is_made_again(path):
    for name in lock.FILES:
        (path / name).unlink()
    index = fastid.Index.open(path)
    assert index.remove(ids_in(index)[0]) == 1


def test_a_cut_or_missing_file_is_an_error_and_can_be_built_over(path):
    for file, share in itertools.product(with_content(path), (None, 0, 0.5, 0.9)):
        victim = copy_of(path) / file.name
        victim.unlink() if share is None else os.truncate(victim, int(share * victim.stat().st_size))
        with pytest.raises(StoreError, match="damaged"):
            fastid.Index.open(victim.parent).check()
        build(people(0, 2), victim.parent, overwrite=True).check()
        assert not unused_files(victim.parent)


def test_an_altered_byte_is_an_error_unless_nothing_uses_it(path):
    rng, old, copy = random.Random(0), facts(fastid.Index.open(path)), copy_of(path)
    for file in with_content(copy):
        sound = file.read_bytes()
        for at in {*rng.sample(range(min(len(sound), 110)), 25), *rng.sample(range(len(sound)), 30)}:
            file.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :])
            with suppress(StoreError), fastid.Index.open(copy) as index:
                index.check()
                assert file.name == "index.sqlite" and facts(index) == old
        file.write_bytes(sound)


def test_damage_is_never_copied_into_a_new_segment(path):
    (file,) = path.glob("*.segment")
    sound = file.read_bytes()
    stamp_at = sound.rindex(b'{"derivation"')
    file.write_bytes(sound[:-70] + bytes([1]) * 70)
    with pytest.raises(StoreError, match="checksum"):  # A damaged stamp has the segment derived on opening.
        fastid.Index.open(path)
    file.write_bytes(sound[: stamp_at - 70] + bytes([1]) * 70 + sound[stamp_at:])
    index = fastid.Index.open(path)
    for change in (CHANGES["compact"], CHANGES["add and merge"], CHANGES["use a model"], contents):
        with pytest.raises(StoreError, match="checksum"):
            change(index)


@needs_fork
def test_searching_an_altered_segment_never_crashes(path):
    (file,) = path.glob("*.segment")
    sound, rng = file.read_bytes(), random.Random(0)

    def search():
        n_searched = 0
        for _ in range(150):
            altered = bytearray(sound)
            for _ in range(rng.choice((1, 30, 1000))):
                altered[rng.randrange(4096, len(sound))] = rng.choice((0, 127, 255, rng.randrange(256)))
            file.write_bytes(altered)
            with suppress(StoreError), fastid.Index.open(path) as index:
                for query, engine in zip(
                    queries(), ("auto", "auto", "exhaustive", "prototypes"), strict=False
                ):
                    with suppress(UnicodeDecodeError, StoreError):  # An id may be no text now.
                        n_searched += 1
                        index.neighbors(query, engine=engine)
                        index.identify(query, engine=engine).explain()
        assert n_searched > 300

    (child := in_child(search)).join()
    assert child.exitcode == 0


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with closing(sqlite3.connect(copy_of(path) / "index.sqlite")) as connection:
        connection.execute(f"PRAGMA user_version = {faults.FORMAT + 1}")
    with pytest.raises(StoreError, match="Upgrade fastid"):
        fastid.Index.open(path.parent / "copy")
    monkeypatch.setattr(packing, "FORMAT", faults.FORMAT + 1)
    with pytest.raises(StoreError, match="Upgrade fastid"):
        build(people(0, 60), path.parent / "newer")


def test_opening_what_is_no_index_creates_nothing(tmp_path):
    (tmp_path / "table.csv").touch()
    for name in ("", "absent", "table.csv"):
        with pytest.raises(StoreError, match="no fastid index"):
            fastid.Index.open(tmp_path / name)
    assert os.listdir(tmp_path) == ["table.csv"]
