"""A profile gives fields their roles, and its look-alikes differ where it says that they do."""

import numpy as np
import pytest

from fastid.fields.kinds import KINDS
from fastid.fields.roles import SharedBy
from fastid.fields.schema import Schema
from fastid.profiles.person import PERSON
from tests.invented import packed

TITLES = dict(first_name="name", last_name="name", dob="date", phone="phone", mail="email", town="text")
FIELDS = Schema(PERSON.with_roles([KINDS[kind](title) for title, kind in TITLES.items()]))
ANN = [b"ann", b"quarrel", b"19840307", b"5024417726", b"ann@example.org", b"marlow"]
EVE = [b"eve", b"okafor", b"19611129", b"8593302184", b"eve@example.net", b"tilbury"]


def titles(flags):
    return [title for title, flag in zip(TITLES, flags, strict=True) if flag]


def test_roles_say_who_shares_a_value_and_what_tells_relatives_apart():
    assert titles(field.role.shared_by is SharedBy.HOUSEHOLD for field in FIELDS) == ["last_name", "phone"]
    assert titles(PERSON.telling(FIELDS)) == ["first_name", "dob"]


@pytest.mark.parametrize(("name", "own"), [("twin", "first_name"), ("junior", "dob")])
def test_a_look_alike_always_differs_in_one_telling_field_and_shares_the_rest(name, own):
    (look_alike,) = (each for each in PERSON.look_alikes if each.name == name)
    records, donors = packed([ANN] * 100, 6), packed([EVE] * 100, 6)
    invented = look_alike.invent(records, donors, FIELDS, np.random.default_rng(0))
    n_same = [invented.column(at).count(value) for at, value in enumerate(ANN)]
    assert n_same[FIELDS.names.index(own)] == 0
    assert own in titles(look_alike.telling(FIELDS))
    assert sorted(n_same[:3]) == [0, 100, 100] and n_same[4] < n_same[3] < n_same[5] == 100
