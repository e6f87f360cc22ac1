"""Damages records as clerks and time do, to stand in for labelled ones."""

from collections.abc import Sequence
from random import Random

import numpy as np

from fastid.fields.field import Field
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

_MISSING_CHANCE = 0.06
_SWAP_CHANCE = 0.015


def _drawn_outcomes(fields: Sequence[Field], fates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What to do to each field of each record."""
    columns = []
    for field, (kept, replaced) in zip(fields, fates.T.transpose(1, 0, 2), strict=True):
        slips = {outcome: p for outcome, p in field.chances().items() if outcome != Outcome.DIFFERENT}
        slips = slips or {Outcome.SAME: 1.0}
        draws = rng.random(len(fates))
        column = rng.choice(list(slips), len(fates), p=np.array(list(slips.values())) / sum(slips.values()))
        column[draws < kept + replaced], column[draws < kept] = Outcome.DIFFERENT, Outcome.SAME
        columns.append(np.where(rng.random(len(fates)) < _MISSING_CHANCE, Outcome.MISSING, column))
    return np.column_stack(columns)


def damage(
    records: Records, fields: Schema, numbers: np.random.Generator, fates: np.ndarray | None = None
) -> Records:
    """The records with the mistakes that their kinds expect. Ids and entities stay.

    `fates` holds by record and field the chances that a value is kept, and that it is replaced by another.
    """
    if fates is None:
        chances = [field.chances() for field in fields]
        usual = [(1 - sum(each.values()), each.get(Outcome.DIFFERENT, 0)) for each in chances]
        fates = np.broadcast_to(usual, (len(records), len(fields), 2))
    outcomes = _drawn_outcomes(fields, fates, numbers)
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
    columns = [
        [field.invent(rng) for _ in range(n_records)]
        if field.role is Role.TITLE  # which is chosen so as to be unlike the others
        else rng.choices([field.invent(rng) for _ in chances], chances, k=n_records)
        for field in fields
    ]
    columns += [[b"\xfe%d" % row for row in range(n_records)], [b""] * n_records]  # No user's id starts so.
    return fields.assembled(columns)


def _changed(value: bytes, outcome: Outcome, field: Field, others: list[bytes], rng: Random) -> bytes:
    if outcome == Outcome.MISSING:
        return b""
    return rng.choice(others) if outcome == Outcome.DIFFERENT else field.spoil_cell(value, outcome, rng)
