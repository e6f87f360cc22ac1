"""Damages records as clerks and time do, to stand in for labelled ones."""

from collections.abc import Sequence
from random import Random

import numpy as np

from fastid.fields.field import Field
from fastid.fields.schema import Schema
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

_MISSING_CHANCE = 0.06
_SWAP_CHANCE = 0.015


def _guess_outcomes(fields: Sequence[Field], n_records: int, rng: np.random.Generator) -> np.ndarray:
    """What to do to each field of each record."""
    columns = []
    for field in fields:
        chances = {**field.chances(), Outcome.MISSING: _MISSING_CHANCE}
        chances[Outcome.SAME] = 1 - sum(chances.values())
        columns.append(rng.choice(list(chances), n_records, p=list(chances.values())))
    return np.column_stack(columns)


def damage(records: Records, fields: Schema, numbers: np.random.Generator) -> Records:
    """The records with the mistakes that their kinds expect. Ids and entities stay."""
    outcomes = _guess_outcomes(fields, len(records), numbers)
    rng, names = Random(int(numbers.integers(2**32))), fields.swappable
    columns = [records.column(position) for position in range(records.width)]
    for position, field in enumerate(fields):
        column, others = columns[position], [value for value in columns[position] if value]
        for row in np.flatnonzero(outcomes[:, position] != Outcome.SAME).tolist():
            if column[row]:
                column[row] = _changed(column[row], outcomes[row, position], field, others, rng)
    if names:
        first, last = (columns[position] for position in names)
        for row in rng.sample(range(len(records)), round(_SWAP_CHANCE * len(records))):
            first[row], last[row] = last[row], first[row]
    return fields.assembled(columns)


def invent(fields: Schema, n_records: int, seed: int) -> Records:
    """Records of nobody, in which some values are common and most are rare."""
    rng, chances = Random(seed), [1 / (rank + 20) for rank in range(2 * n_records)]
    columns = [rng.choices([field.invent(rng) for _ in chances], chances, k=n_records) for field in fields]
    columns += [[b"\xfe%d" % row for row in range(n_records)], [b""] * n_records]  # No user's id starts so.
    return fields.assembled(columns)


def _changed(value: bytes, outcome: Outcome, field: Field, others: list[bytes], rng: Random) -> bytes:
    if outcome == Outcome.MISSING:
        return b""
    return rng.choice(others) if outcome == Outcome.DIFFERENT else field.spoil_cell(value, outcome, rng)
