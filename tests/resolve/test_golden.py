"""A golden record holds nothing that no record gave, and prefers what is whole and late."""

import pytest

import fastid
from tests.resolve.kit import ANN

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

HOME = {"street": "4 Quillon Road", "city": "Dunmere", "postcode": "40317"}
AWAY = {"street": "7 Elm Way", "city": "Saint Brannock", "postcode": "71902"}


@pytest.fixture
def golden(model):
    def of(rows, names, **options):
        index = fastid.Index.build([], model=model)
        for at, row in enumerate(rows):
            index.resolve(row | {"id": at, "entity": "one"}, "ab"[at % 2])
        person, (listed,) = index.person("a:0", **options), index.people(**options).to_pylist()
        assert {name: listed[name] for name in person.values} == person.values
        assert {name: listed[f"{name}_source"] for name in person.sources} == person.sources
        return {name: person.values[name] for name in names}

    return of


def test_the_latest_address_wins_whole_however_many_have_the_old_one(golden):
    assert golden([ANN | HOME] * 3 + [ANN | AWAY], HOME) == AWAY
    assert golden([ANN | HOME, ANN | AWAY | {"postcode": ""}], HOME) == AWAY | {"postcode": None}
    assert golden([ANN | HOME, ANN | HOME | {"postcode": ""}, ANN | {"city": "Harwick"}], HOME) == HOME


def test_a_column_of_dates_and_a_rank_of_sources_outrank_arrival(golden):
    rows = [ANN | HOME | {"seen": "3 May 2026"}, ANN | AWAY | {"seen": "2025-12-24"}]
    assert golden(rows, HOME) == AWAY == golden(rows, HOME, latest_by="seen", prefer=["b", "a"])
    assert golden(rows, HOME, latest_by="Seen") == HOME == golden(rows, HOME, prefer="a")
    for wrong in ({"latest_by": "updated"}, {"prefer": "c"}):
        with pytest.raises(fastid.InputError):
            golden(rows, HOME, **wrong)


@pytest.mark.parametrize(
    ("name", "whole", "lesser"),
    [
        ("birth_date", "1971-04-19", "1971"),
        ("sex", "F", "U"),
        ("first_name", "Annika", "A."),
        ("middle_name", "Joy", "J"),
        ("last_name", "Müller", "MÃ¼ller"),
        ("phone", "5024417726", "***-***-7726"),
        ("note", "Calls on Mondays", "unknown"),
    ],
)
def test_a_whole_value_beats_any_number_of_later_lesser_ones(golden, name, whole, lesser):
    assert golden([ANN | {name: whole}, *[ANN | {name: lesser}] * 2], [name]) == {name: whole}


def test_a_name_comes_from_one_record_even_a_whole_one(golden):
    rows = [ANN | {"middle_name": "Joy"}, {"Name": "Anni Holm", "birth_date": ANN["birth_date"]}]
    assert golden(rows, ["first_name", "middle_name", "last_name"]) == {
        "first_name": "Anni",
        "middle_name": None,
        "last_name": "Holm",
    }
