"""Real habits of naming, and a person's several records, from a query to the answer."""

import numpy as np
import pytest

import fastid
from fastid.index.searching import searcher_for
from fastid.model.explain import reasons
from fastid.sample import make_sample
from fastid.training.neighbours import log_look_alikes
from fastid_ext.compare import Outcome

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


@pytest.fixture(scope="module")
def by_name():
    """The snapshot of an index with so few fields that the whole name is one."""
    sample, dropped = make_sample(people=600, queries=10, train=400), ["street", "phone", "birth_date"]
    registry, train = (sample[name].drop_columns(dropped) for name in ("registry", "train"))
    with fastid.listen(lambda event: None):
        return fastid.Index.build(registry, train=train, trees=2)._now()


def test_a_name_counts_once_towards_the_chance_of_a_look_alike(by_name):
    registry = by_name.registry
    stored, whole = registry.sample(50, np.random.default_rng(0)), registry.fields.derived
    evidence = searcher_for(by_name).describe(stored, np.arange(50), stored)
    assert (evidence.outcomes[:, whole] == Outcome.SAME).any()
    counted = log_look_alikes(evidence, registry)
    evidence.outcomes[:, whole] = Outcome.MISSING
    assert log_look_alikes(evidence, registry) == pytest.approx(counted)


def test_the_reason_for_the_whole_name_holds_all_that_its_words_weigh(by_name):
    stored, weights = by_name.registry.sample(50, np.random.default_rng(0)), by_name.learned.scorer.weights
    evidence = searcher_for(by_name).describe(stored, np.arange(50), stored)
    sides = evidence, evidence._replace(extras=evidence.extras / 2)
    told, moved = ([sum(r.weight for r in pair) for pair in reasons(by_name.learned, side)] for side in sides)
    change = weights.log_odds(sides[0]) - weights.log_odds(sides[1])
    assert np.abs(change).max() > 0.1 and np.subtract(told, moved) == pytest.approx(change, abs=1e-4)
