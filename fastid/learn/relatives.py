"""Invents twins and juniors, so that a model is wary of them even if its registry holds none."""

import numpy as np

from fastid.fields.base import Field
from fastid.fields.name import swappable_names
from fastid.tables.columns import column_key
from fastid_ext.features import Style
from fastid_ext.records import Records

_GENERATION_YEARS = 18, 45
_HOUSEHOLD_WORDS = "post zip plz phon tel fon mobil street house home addr unit flat family".split()


def twins_of(
    records: Records, donors: Records, fields: tuple[Field, ...], rng: np.random.Generator
) -> Records:
    """Each record with the given names of the donor in its row."""
    names = [at for at, field in enumerate(fields) if field.style == Style.NAME]
    first, last = swappable_names(fields) or (names[0], None)
    columns = _with_other_codes(records, donors, fields, rng)
    for at in (at for at in names if at != last):
        # A middle name is another's, unknown, or shared.
        fates = rng.choice(3, len(records), p=(1, 0, 0) if at == first else (0.4, 0.4, 0.2)).tolist()
        columns[at] = [
            (b" ".join([other.split(b" ")[0], *name.split(b" ")[1:]]) if name else b"", b"", name)[fate]
            for name, other, fate in zip(columns[at], donors.column(at), fates, strict=True)
        ]
    return _joined(columns)


def juniors_of(
    records: Records, donors: Records, fields: tuple[Field, ...], rng: np.random.Generator
) -> Records:
    """Each record with its dates a generation away, and on the donor's days."""
    columns = _with_other_codes(records, donors, fields, rng)
    gaps = rng.integers(*_GENERATION_YEARS, len(records)) * rng.choice([-1, 1], len(records))
    for at in (at for at, field in enumerate(fields) if field.style == Style.DATE):
        columns[at] = [
            b"%04d" % ((int(date[:4]) + gap) % 10_000) + (other or date)[4:] if date[:4].isdigit() else date
            for date, other, gap in zip(columns[at], donors.column(at), gaps.tolist(), strict=True)
        ]
    return _joined(columns)


def _with_other_codes(
    records: Records, donors: Records, fields: tuple[Field, ...], rng: np.random.Generator
) -> list[list[bytes]]:
    """A code may be the household's, as a postcode is, or the person's own, as an email address is."""
    columns = [records.column(at) for at in range(records.width)]
    for at, field in enumerate(fields):
        title = column_key(field.name)
        if field.style != Style.CODE and "mail" not in title:
            continue
        chance = 0.25 if any(word in title for word in _HOUSEHOLD_WORDS) else 0.95
        choices = zip(columns[at], donors.column(at), rng.random(len(records)) < chance, strict=True)
        columns[at] = [other if change and code else code for code, other, change in choices]
    return columns


def _joined(columns: list[list[bytes]]) -> Records:
    return Records.from_columns([Records.from_cells(column, 1) for column in columns])
