"""Whom the resolver keeps apart whatever else agrees, and what it leaves to a clerk."""

import numpy as np
import pytest

import fastid
from fastid.index.queue import waiting
from fastid.tables import read_table, write_table
from tests.command import run
from tests.resolve.kit import ANN, BOB, groups, persons, queue

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

HOME = {"street": "418 Quillon Road", "city": "Marlowfield", "postcode": "40317", "phone": "5024417726"}
NEWBORN = HOME | {"last_name": "Zeller", "birth_date": "2026-02-03"}
MAN = HOME | {"first_name": "Corwin", "sex": "M"}


@pytest.mark.parametrize(
    ("shared", "one", "other", "vague"),
    [
        (MAN, {"last_name": "Haldane Sr"}, {"last_name": "Haldane Jr"}, {"last_name": "Haldane"}),
        (MAN | {"last_name": "Haldane"}, {"suffix": "Sr"}, {"suffix": "Jr."}, {"suffix": ""}),
        (HOME | {"name": "Corwin Haldane"}, {"suffix": "II"}, {"suffix": "III"}, {"suffix": ""}),
        (NEWBORN, {"first_name": "Baby Boy"}, {"first_name": "Baby Girl"}, {"first_name": "Baby"}),
        (NEWBORN, {"first_name": "BabyGirlA"}, {"first_name": "BabyGirlB"}, {"first_name": "Linda"}),
        (NEWBORN, {"first_name": "Jessicasgirl1"}, {"first_name": "Jessicasgirl2"}, {"first_name": ""}),
    ],
)
def test_no_vague_record_bridges_a_constraint(model, shared, one, other, vague):
    rows = [shared | each for each in (one, one, other, other, vague)]
    a, a2, b, b2, _ = fastid.dedupe(rows, model=model)["cluster_id"].to_pylist()
    assert a == a2 != b == b2


def test_resolve_joins_what_is_90_percent_likely_and_queues_the_doubtful_on_both_sides(sample, model):
    index, events = fastid.Index.build([], model=model), []
    rows = sample["train"].select(["id", "first_name", "last_name", "street", "city"])
    with fastid.listen(events.append):
        result = index.resolve(rows).to_pydict()
    chances = np.array(result["probability"])[np.array(result["status"]) == "joined"]
    assert 0.9 <= chances.min() < 0.97
    assert any(event.text.startswith("Expected errors: about") for event in events)
    pairs, people = waiting(index._store, 20), persons(index)
    assert (
        pairs.joined
        == [people[a] == people[b] for a, b in zip(*pairs.ids, strict=True)]
        == [False, True] * 10
    )


def test_a_placeholder_is_no_entity_and_sources_may_number_their_own(sample, model):
    rows = [row | {"entity": entity} for row, entity in zip((ANN, BOB), ("UNKNOWN",) * 2, strict=True)]
    assert fastid.dedupe(rows, model=model)["cluster_id"].to_pylist() == ["1", "2"]
    everyone = sample["registry"].to_pylist()
    a, b = ([row | {"entity": n} for n, row in enumerate(everyone[at::40][:20], 1)] for at in (0, 20))
    assert len(set(fastid.dedupe({"a": a, "b": b}, model=model)["cluster_id"].to_pylist())) == 40
    index = fastid.Index.build([], model=model)
    index.resolve(a, "a")
    with pytest.raises(fastid.InputError, match="those of other people"):
        index.resolve(b, "b")
    index.resolve(a, "c")
    assert len(groups(persons(index))) == 20


def test_a_later_sources_identifier_becomes_a_field_and_parts_twins(sample):
    everyone = sample["registry"].to_pylist()
    index = fastid.Index.build(everyone[:100])
    later = [
        row | {"ssn": f"{412 + 3 * n}-{11 + n % 80}-{1000 + 37 * n}"}
        for n, row in enumerate(everyone[100:200])
    ]
    twins = [NEWBORN | {"id": ssn, "first_name": "Ann", "ssn": ssn} for ssn in ("231-55-9012", "705-18-3346")]
    people = index.resolve(later + twins, "lab")["person_id"].to_pylist()
    assert index.model.fields["ssn"] == "identifier" and people[-1] != people[-2]


def test_categories_alone_join_nobody_and_name_the_column_that_would_help():
    rows = [{"sex": "FM"[row % 2], "region": "NSEW"[row // 2 % 4]} for row in range(400)]
    with pytest.warns(
        UserWarning, match=r"no records are joined\. A column with the name or the date of birth"
    ):
        assert len(set(fastid.dedupe(rows)["cluster_id"].to_pylist())) == 400


def test_resolve_points_to_the_review_only_while_a_pair_waits(desk, sample):
    write_table(read_table([ANN | HOME | {"id": key} for key in "ab"]), "copies.csv")
    said = run("resolve", "index", "copies.csv", "--model", "model").stderr
    assert "1 joined" in said and "fastid review" not in said and not queue(fastid.Index.open("index"))
    write_table(sample["train"].select(["id", "first_name", "last_name", "city"])[:300], "vague.csv")
    assert "fastid review" in run("resolve", "index", "vague.csv").stderr and queue(
        fastid.Index.open("index")
    )
