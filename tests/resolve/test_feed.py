"""Whoever follows the feed, from any earlier state, ends with today's people."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

import fastid
from bench import drills
from fastid import InputError, StoreError
from tests.command import COMMAND, rows_of, run
from tests.resolve.kit import ANN, BOB, groups, persons

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("seed", range(4))
def test_replaying_from_any_earlier_state_gives_todays_people(seed):
    assert drills.follow(seed, 30)["replays"] > 60


def test_the_command_pages_and_says_where_to_go_on(desk):
    index = fastid.Index.build([], model="model", path="index")
    ids = index.resolve([ANN | {"id": "a"}, BOB | {"id": "b"}, ANN | {"id": "c"}])["person_id"].to_pylist()
    index.remove("b")
    assert "2 changes. For more, pass --since 2" in run("changes", "index", "-n", 2).stderr
    assert "Next time, pass --since 4" in run("changes", "index", "--since", 2, "-o", "out.csv").stderr
    assert [list(row.values()) for row in rows_of("out.csv")] == [
        ["3", "c", ids[0], ""],
        ["4", "b", "", ids[1]],
    ]
    assert "only 4 events" in run("changes", "index", "--since", 5, status=1).stderr
    for wrong in ({"since": -1}, {"since": "3"}, {"limit": 0}):
        with pytest.raises(InputError, match="whole number"):
            index.changes(**wrong)


def test_a_person_is_split_by_chosen_records_in_one_event(desk):
    index = fastid.Index.build([], model="model", path="index")
    index.resolve([ANN | {"id": key} for key in "abcdef"] + [BOB | {"id": "z"}])
    before = persons(index)
    for ids, cause in ((["a", "z"], "not all of one"), (list("abcdef"), "all the records"), ([], "Give the")):
        with pytest.raises(InputError, match=cause):
            index.split(ids)
    assert "Event 8" in run("split", "index", "b", "d", "e", "--by", "Ott").stderr
    assert "was split from" in run("history", "index", "e").stdout
    for _ in range(2):
        assert groups(persons(index)) == set(map(frozenset, ("acf", "bde", "z")))
        index.resolve()
    assert index.changes(7)["record_id"].to_pylist() == ["b", "d", "e"]
    index.undo(8)
    assert persons(index) == before


def test_the_command_loads_neither_a_model_nor_pandas(desk):
    fastid.Index.build([], model="model", path="index").resolve([ANN | {"id": "a"}, BOB | {"id": "b"}])
    words = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "changes", "index", "--since", "1"]
    ran = subprocess.run(words, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "\n2,b,P2-" in ran.stdout and "fastid.store.ledger" in loaded
    assert not loaded & {"pandas", "fastid.model"}


def test_a_lost_gap_stops_the_feed(desk):
    index = fastid.Index.build([], model="model", path="index")
    index.resolve([ANN | {"id": "a"}, BOB | {"id": "b"}])
    index.remove("a")
    index.compact()
    with closing(sqlite3.connect("index/index.sqlite")) as database, database:
        assert database.execute("DELETE FROM gaps").rowcount
    with pytest.raises(StoreError, match="some of its gaps are missing"):
        index.changes(2)
