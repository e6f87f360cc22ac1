"""Whoever follows the feed, from any earlier state, ends with today's people."""

import random
from contextlib import suppress

import pytest

import fastid
from fastid import InputError
from tests.command import rows_of, run
from tests.resolve.kit import ANN, BOB, groups, persons, replayed
from tests.store.kit import people, small_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def any_change(rng, index):
    def record():
        base, other = rng.choice(people(0, 5)), rng.choice(people(0, 5))
        mixed = {key: rng.choice([other[key], ""]) for key in rng.sample(sorted(base), rng.randrange(4))}
        return base | mixed | {"id": f"k{rng.randrange(20)}", "entity": rng.choice(["e1", "e2", *[""] * 9])}

    ids = sorted(persons(index)) or ["none"]
    a, b = rng.choice(ids), rng.choice(ids)
    changes = [
        *[lambda: index.resolve([record() for _ in range(rng.choice([1, 3]))], replace=True)] * 5,
        lambda: index.add(record(), replace=True),
        lambda: index.link(a, b),
        lambda: index.unlink(a, rng.choice(index.person(a).record_ids)),
        lambda: index.split(index.person(a).record_ids[::2]),
        lambda: index.undo(rng.choice([0, *index.history(a)["event"].to_pylist()])),
        lambda: index.remove(a, person=rng.random() < 0.3),
        lambda: index.resolve(threshold=rng.choice([0.2, 0.9, 0.9999])),
    ]
    with suppress(InputError):
        rng.choice(changes)()


def check_replays(seed, n_steps):
    rng = random.Random(seed)
    index = fastid.Index.build(people(0, 4 * (seed % 2)), model=small_model())
    states = [(0, persons(index))]
    if seed % 4 == 3:
        index.remove(people(0, 1)[0]["id"])
        index.add(people(4, 5))
    for step in range(n_steps):
        any_change(rng, index)
        since, state = states[-1]
        states.append((max([since, *index.changes(since)["event"].to_pylist()]), now := persons(index)))
        assert replayed(index, since, state) == now
        if step % 15 == 14:
            for since, state in states:
                assert replayed(index, since, state, rng.choice([None, 1, 5])) == now


@pytest.mark.parametrize("seed", range(4))
def test_replaying_from_any_earlier_state_gives_todays_people(seed):
    check_replays(seed, 45)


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
