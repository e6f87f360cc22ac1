"""Real habits of naming, and a person's several records, from a query to the answer."""

import pytest

import fastid
from fastid.sample import make_sample

HOME = {"birth_date": "1981-06-23", "sex": "F", "street": "418 Quillon Road", "phone": "5024417726"}
MOVED = {"street": "7 Tarn Lane", "phone": "8593302184"}


def named(first, middle, last, **more):
    return {"first_name": first, "middle_name": middle, "last_name": last} | HOME | more


@pytest.fixture(scope="module")
def index():
    sample = make_sample(people=2000, queries=10, train=1200)
    index = fastid.Index.build(sample["registry"], train=sample["train"], trees=8)
    index.add(
        [
            named("Rosalind", "Joy", "Thackeray", id="old", entity="ros"),
            named("Rosalind", "Joy", "Wexcombe", id="new", entity="ros", **MOVED),
            named("Дарья", "", "Лескина", id="ru", birth_date="1964-02-11", street="", phone=""),
            named("Corwin", "", "Haldane Sr", id="sr", birth_date="1950-09-04", sex="M", phone=""),
        ]
    )
    return index


@pytest.mark.parametrize(
    ("name", "born", "expected"),
    [
        ("Thackeray Rosalind Joy", "1981-06-23", "old"),
        ("Mrs Joy Thackeray", "1981-06-23", "old"),
        ("Rosalind Joy Thackeray Ortega", "1981-06-23", "old"),
        ("Daria Leskina", "1964-02-11", "ru"),
        ("Corwin Haldane", "1950-09-04", "sr"),
        ("Corwin Haldane Jr", "", None),
    ],
)
def test_a_name_is_found_as_it_is_written(index, name, born, expected):
    assert index.identify({"full_name": name, "birth_date": born}).id == expected


def test_a_shared_home_does_not_make_junior_senior(index):
    assert index.identify(named("Corwin", "", "Haldane Jr", birth_date="", sex="M")).id is None
    assert index.identify(named("Corwin", "", "Haldane Jr", birth_date="1950-09-04", sex="M")).id == "sr"


def test_a_new_surname_with_the_old_address_is_judged_on_both_records(index):
    match = index.identify(named("Rosalind", "Joy", "Wexcombe"))
    assert match.person_id == "ros"
    assert "the same in another of their records" in match.explain()
    assert "against" not in match.explain()
