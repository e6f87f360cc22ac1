"""What was derived under other rules is derived again from the raw records, wholly or not at all."""

import itertools
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import anyascii
import pytest

import fastid
from fastid import StoreError
from fastid.fields import folding as cleaning
from fastid.store import faults, stamp
from tests.store.kit import (
    build,
    copy_of,
    facts,
    failing_write,
    forks_with_threads,
    ids_in,
    in_child,
    needs_fork,
    people,
    shrink_tiers,
    unpack_once,
    unused_files,
)

pytestmark = forks_with_threads

FIXTURES = Path(__file__).parents[1] / "fixtures"


@contextmanager
def other_tables(letter):
    """As if another version of anyascii spelled one letter differently."""
    real = anyascii.anyascii
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(anyascii, "anyascii", lambda char: "qq" if char == letter else real(char))
        cleaning._latin.cache_clear()
        try:
            yield
        finally:
            cleaning._latin.cache_clear()


@contextmanager
def other_derivation():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stamp, "DERIVATION", stamp.DERIVATION + 1)
        yield


def opened(path):
    """The index, and whether opening it derived anything again."""
    events = []
    with fastid.listen(events.append):
        index = fastid.Index.open(path)
    return index, any("indexed again in memory" in event.text for event in events)


def files_of(path):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in path.iterdir()}


def format_of(path):
    with closing(sqlite3.connect(path / "index.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def records():
    records = people(0, 62)
    records[3]["last_name"] = records[61]["last_name"] = "Ménéstrel"
    return records


@pytest.fixture(params=["index1_model1", "index2_model2"])
def old(tmp_path, request):
    return shutil.copytree(FIXTURES / request.param / "tiny.fastid", tmp_path / "index")


@pytest.mark.parametrize("other_rules", [lambda: other_tables("é"), other_derivation])
def test_a_reader_derives_a_stale_segment_in_memory_and_a_writer_saves_it(
    records, tmp_path, monkeypatch, other_rules
):
    shrink_tiers(monkeypatch)
    with other_rules():
        writer = build(records[:60], path := tmp_path / "index")
        writer.add(records[60:])
        writer.remove("r5")
        assert not opened(path)[1]
    before, fresh = files_of(path), build(records[:5] + records[6:])

    def assert_as_fresh(index):
        index.check()
        assert facts(index) == facts(fresh)
        assert [index.neighbors(record) for record in records] == list(map(fresh.neighbors, records))

    reader, derived = opened(path)
    assert_as_fresh(reader)
    assert derived and files_of(path) == before
    for index in (reader, fresh):
        index.remove("r7")
    later, derived = opened(path)
    assert_as_fresh(later)
    assert not derived and not unused_files(path)


def test_a_change_to_letters_that_no_record_holds_costs_nothing(records, tmp_path):
    with other_tables("ж"):
        build(records, tmp_path)
    assert not opened(tmp_path)[1]


def test_reading_an_old_format_changes_no_file(old):
    before, (index, derived) = files_of(old), opened(old)
    index.check()
    index.match(index.export(), date_order="dmy")
    assert derived and files_of(old) == before and format_of(old) < faults.FORMAT
    index.compact()
    assert not opened(old)[1] and format_of(old) == faults.FORMAT


def remove_one(index):
    index.remove(ids_in(index)[0])


def failed(copy, number, after):
    with failing_write(number, after=after, lasting=not after) as struck:
        try:
            remove_one(fastid.Index.open(copy))
        except StoreError:
            assert struck
    return bool(struck)


def killed(copy, number, after):
    def write():
        with failing_write(number, after=after, kill=True):
            remove_one(fastid.Index.open(copy))

    (child := in_child(write)).join()
    assert child.exitcode in (0, -9)
    return bool(child.exitcode)


@pytest.mark.parametrize("stopped", [failed, pytest.param(killed, marks=needs_fork)])
def test_a_migration_stopped_at_any_write_leaves_the_old_format_or_the_new_one(old, monkeypatch, stopped):
    shrink_tiers(monkeypatch)
    unpack_once(monkeypatch)
    before = facts(fastid.Index.open(old))
    remove_one(fastid.Index.open(finished := copy_of(old)))
    states = [(format_of(old), before), (faults.FORMAT, facts(fastid.Index.open(finished)))]
    seen = set()
    for after in (False, True):
        for number in itertools.count():
            if not stopped(copy := copy_of(old), number, after):
                break
            with fastid.Index.open(copy) as index:
                index.check()
                seen.add(states.index((format_of(copy), facts(index))))
                remove_one(index)
            assert format_of(copy) == states[1][0] and not unused_files(copy)
        assert number >= 5
    assert seen == {0, 1}
