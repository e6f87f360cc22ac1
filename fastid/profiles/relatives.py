"""Invents twins and juniors, so that a model is wary of them even if its registry holds none."""

from random import Random

import numpy as np

from fastid.fields.names.marks import MARKS, whole_name
from fastid.fields.roles import Role, SharedBy
from fastid.fields.schema import Schema
from fastid.fields.several import BETWEEN
from fastid.profiles.profile import LookAlike
from fastid_ext.text.records import Records

GENERATION_YEARS = 18, 45
_OWN_CODE_CHANCES = {SharedBy.HOUSEHOLD: 0.25, SharedBy.NOBODY: 0.95}


def twins_of(records: Records, donors: Records, fields: Schema, rng: np.random.Generator) -> Records:
    """Each record with the given names of the donor in its row."""
    names = [at for at, field in enumerate(fields) if field.role.names and not field.derived]
    first, last = fields.swappable or (names[0], None)
    columns = with_other_codes(records, donors, fields, rng)
    for at in (at for at in names if at != last):
        # A middle name is another's, unknown, or shared.
        is_own = at == first or fields[at].role == Role.FULL_NAME
        fates = rng.choice(3, len(records), p=(1, 0, 0) if is_own else (0.4, 0.4, 0.2)).tolist()
        columns[at] = [
            (_renamed(name, other) if name else b"", b"", name)[fate]
            for name, other, fate in zip(columns[at], donors.column(at), fates, strict=True)
        ]
    return fields.assembled(columns)


def juniors_of(records: Records, donors: Records, fields: Schema, rng: np.random.Generator) -> Records:
    """Each record with its dates a generation away, and on the donor's days."""
    columns = with_other_codes(records, donors, fields, rng)
    gaps = rng.integers(*GENERATION_YEARS, len(records)) * rng.choice([-1, 1], len(records))
    for at in (at for at, field in enumerate(fields) if field.role == Role.BIRTH):
        columns[at] = [
            fields[at].years_away(date, other, gap)
            for date, other, gap in zip(columns[at], donors.column(at), gaps.tolist(), strict=True)
        ]
    return fields.assembled(columns)


def with_other_codes(
    records: Records, donors: Records, fields: Schema, rng: np.random.Generator
) -> list[list[bytes]]:
    """A code may be the household's, as a postcode is, or the person's own, as an email address is."""
    columns = [records.column(at) for at in range(records.width)]
    picks = Random(int(rng.integers(2**32)))
    for at, field in enumerate(fields):
        if field.role.names or not (chance := _OWN_CODE_CHANCES.get(field.role.shared_by)):
            continue
        choices = zip(columns[at], donors.column(at), rng.random(len(records)) < chance, strict=True)
        columns[at] = [
            field.relatives_code(code, other, picks) if change and code else code
            for code, other, change in choices
        ]
    return columns


def _renamed(name: bytes, other: bytes) -> bytes:
    values, mark, marks = other.partition(MARKS)
    first = values.split(BETWEEN)[0].split(b" ")[0]
    return whole_name([first + mark + marks, name.partition(b" ")[2]])


TWIN = LookAlike("twin", lambda role: role.names, twins_of)
JUNIOR = LookAlike("junior", lambda role: role == Role.BIRTH, juniors_of)
