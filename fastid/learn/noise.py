"""Damages records as clerks and time do, to stand in for labelled ones."""

from collections.abc import Sequence
from random import Random

import numpy as np

from fastid.fields.base import Field
from fastid.fields.name import nickname_families, swappable_names
from fastid.fields.number import NumberField
from fastid_ext.features import Outcome, Style
from fastid_ext.records import Records

# A first guess at how one person's records differ. Real pairs replace it as soon as there are any.
_CHANCES = {
    Style.NAME: {
        "SLIP": 0.09,
        "TWO_SLIPS": 0.02,
        "WORDS_WITHIN": 0.04,
        "NICKNAME": 0.04,
        "INITIAL": 0.02,
        "DIFFERENT": 0.03,
    },
    Style.TEXT: {"SLIP": 0.09, "TWO_SLIPS": 0.03, "WORDS_WITHIN": 0.02, "DIFFERENT": 0.12},
    Style.CODE: {"SLIP": 0.06, "TWO_SLIPS": 0.01, "DIFFERENT": 0.12},
    Style.DATE: {"SLIP": 0.07, "TWO_SLIPS": 0.02, "DIFFERENT": 0.02},
    Style.CATEGORY: {"DIFFERENT": 0.1},
    Style.NUMBER: {"SLIP": 0.06, "TWO_SLIPS": 0.02, "DIFFERENT": 0.02},
    Style.VECTOR: {"SLIP": 0.9},
}
_MEASURED_SLIPS = 0.6
_MISSING_CHANCE = 0.06
_SWAP_CHANCE = 0.015


def guess_outcomes(fields: Sequence[Field], n_records: int, rng: np.random.Generator) -> np.ndarray:
    """What to do to each field of each record."""
    columns = []
    for field in fields:
        chances = {Outcome[name]: chance for name, chance in _CHANCES[field.style].items()}
        if isinstance(field, NumberField) and field.measured:
            chances[Outcome.SLIP] = _MEASURED_SLIPS
        chances[Outcome.MISSING] = _MISSING_CHANCE
        chances[Outcome.SAME] = 1 - sum(chances.values())
        columns.append(rng.choice(list(chances), n_records, p=list(chances.values())))
    return np.column_stack(columns)


def damage(records: Records, fields: Sequence[Field], outcomes: np.ndarray, seed: int) -> Records:
    """The records with each field changed as `outcomes` says. Ids and entities stay."""
    rng, names = Random(seed), swappable_names(tuple(fields))
    nicknames = nickname_families() if any(field.style == Style.NAME for field in fields) else {}
    columns = [records.column(position) for position in range(records.width)]
    for position, field in enumerate(fields):
        column, others = columns[position], [value for value in columns[position] if value]
        for row in np.flatnonzero(outcomes[:, position] != Outcome.SAME).tolist():
            if column[row]:
                column[row] = _changed(column[row], outcomes[row, position], field, others, nicknames, rng)
    if names:
        first, last = (columns[position] for position in names)
        for row in rng.sample(range(len(records)), round(_SWAP_CHANCE * len(records))):
            first[row], last[row] = last[row], first[row]
    return Records.from_columns([Records.from_cells(column, 1) for column in columns])


def invent(fields: Sequence[Field], n_records: int, seed: int) -> Records:
    """Records of nobody, in which some values are common and most are rare."""
    rng, chances = Random(seed), [1 / (rank + 20) for rank in range(2 * n_records)]
    columns = [rng.choices([field.invent(rng) for _ in chances], chances, k=n_records) for field in fields]
    columns += [[b"\xfe%d" % row for row in range(n_records)], [b""] * n_records]  # No user's id starts so.
    return Records.from_columns([Records.from_cells(column, 1) for column in columns])


def _changed(
    value: bytes,
    outcome: int,
    field: Field,
    others: list[bytes],
    nicknames: dict[bytes, list[bytes]],
    rng: Random,
) -> bytes:
    if outcome == Outcome.MISSING:
        return b""
    if outcome == Outcome.DIFFERENT:
        return rng.choice(others)
    if outcome == Outcome.INITIAL:
        return value[:1]
    if outcome == Outcome.NICKNAME:
        return rng.choice(nicknames.get(value) or [value])
    if outcome == Outcome.WORDS_WITHIN:
        return value.rsplit(b" ", 1)[0]
    value = field.slip(value, rng)
    return field.slip(value, rng) if outcome == Outcome.TWO_SLIPS and value else value
