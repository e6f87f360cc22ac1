"""What phones, e-mail addresses, identifiers and street addresses find, in a clerk's words."""

import random

import numpy as np
import pytest

from fastid.fields.kinds import KINDS
from fastid_ext.compare import Outcome
from fastid_ext.score.features import PairDescriber
from fastid_ext.text.records import Records


def outcome_of(field, a, b):
    describer = PairDescriber([field.comparison], [False], np.zeros(0, np.uint32))
    rows, counts = np.arange(2), np.ones((2, 1), np.int64)
    ours, theirs = Records.from_cells([a, b], 1), Records.from_cells([b, a], 1)
    outcomes = describer.describe(ours, rows, theirs, rows, counts, counts, 1.0)[0]
    assert outcomes[0, 0] == outcomes[1, 0]
    return Outcome(outcomes[0, 0])


@pytest.mark.parametrize(
    ("kind", "a", "b", "finding"),
    [
        ("phone", "502-441-7726", "441-7726", "one is part of the other, as without an area code"),
        ("email", "tovaberg@fernhill.org", "tovberg@fernhil.org", "two or three slips apart"),
        ("email", "tovaberg@fernhill.org", "tovaber@gfernhil.org", "two or three slips apart"),
        ("email", "ann@a-very-long-domain.example", "joe@a-very-long-domain.example", "different"),
        ("email", "ann.roe@example.org", "annroe+x@example.org", "the same but for dots or a tag"),
        ("email", "ann.roe@example.org", "ann.roe@example.com", "the same name at another provider"),
        ("email", "ann.roe@example.org", "ann.roe@exampel.org", "two characters swapped"),
        ("email", "ann.roe@example.org", "ann.rowe@example.org", "one slip apart"),
        *(
            ("identifier", "417-26-3958", masked, "the part that is shown is the same")
            for masked in ("XXX-XX-3958", "417-XX-XXXX", "41*****58", "3958")
        ),
        ("identifier", "417-26-3958", "XXX-XX-3959", "different"),
        ("identifier", "***3958", "***3959", "different"),
        *(
            ("identifier", "417263959", other, "consecutive numbers, as relatives often have")
            for other in ("417263958", "417263960", "417263964")
        ),
        ("identifier", "417263958", "417863958", "one slip apart"),
        ("identifier", "417263958", "417263985", "two characters swapped"),
        ("address", "418 Oak Rd", "418 Oak Road Apt 12", "the same building, and only one gives a flat"),
        ("address", "418 Oak Rd #12", "418 Oak Rd #13", "another flat in the same building"),
        ("address", "418 Oak Rd", "416 Oak Rd", "the same street, and one digit of the house differs"),
        ("address", "418 Oak Rd", "Oak Road 7", "another house in the same street"),
        ("address", "418 Oak Rd", "418 Oek Rd #12", "one slip apart"),
    ],
)
def test_a_pair_is_described(kind, a, b, finding):
    field = KINDS[kind]("f")
    assert field.finding(outcome_of(field, field.clean(a), field.clean(b)), 0) == finding


@pytest.mark.parametrize("kind", ["phone", "email", "identifier", "address"])
def test_a_simulated_mistake_is_mostly_found_as_what_it_is(kind):
    field, rng = KINDS[kind]("f"), random.Random(0)
    for mistake in field.mistakes.keys() - {Outcome.DIFFERENT}:
        values = [field.invent(rng) for _ in range(60)]
        found = [outcome_of(field, value, field.spoil_cell(value, mistake, rng)) for value in values]
        assert max(found, key=found.count) == mistake
