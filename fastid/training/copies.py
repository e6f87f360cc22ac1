"""Makes altered copies of cleaned records, to stand in for the queries that the labels do not show."""

from collections.abc import Mapping
from dataclasses import replace
from random import Random

import numpy as np

from fastid.fields.records import ID, column_of
from fastid.fields.schema import Schema
from fastid.model.weights import differs
from fastid.training.pairs import LabelledPairs
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

_LEAST_MISTAKES = 0.004  # as a share of the pairs
_KEPT_SHARES = 0.1, 0.8  # Real queries show those that lack little, and lone fields are seldom matched.
_WITH_NAMES = 0.4  # the share of the copies that keep the given and family name, as most real queries do


def altered(records: Records, fields: Schema, columns: Mapping[int, list[bytes]]) -> Records:
    """The records with other cells in some fields."""
    return fields.assembled(
        columns[at] if at in columns else column_of(records, at) for at in range(records.width)
    )


def masked(pairs: LabelledPairs, fields: Schema, count: int, rng: np.random.Generator) -> LabelledPairs:
    """Up to `count` of the pairs, in each of which the query has lost some fields, but not all."""
    rows = np.arange(2 * count) % len(pairs)
    filled = pairs.queries.sizes()[rows, :ID] > 0
    kept = rng.random(filled.shape) < rng.uniform(*_KEPT_SHARES, (len(rows), 1))
    kept[:, list(fields.swappable or ())] |= rng.random((len(rows), 1)) < _WITH_NAMES
    if fields.derived is not None:
        filled[:, fields.derived] = False
    usable = np.flatnonzero((filled & kept).any(axis=1) & (filled & ~kept).any(axis=1))[:count]
    pairs, kept = pairs.take(rows[usable]), kept[usable]
    columns = {
        at: [cell if keep else b"" for cell, keep in zip(pairs.queries.column(at), keeps, strict=True)]
        for at, keeps in enumerate(kept.T.tolist())
    }
    return replace(pairs, queries=altered(pairs.queries, fields, columns))


def damaged_like(
    records: Records, pairs: LabelledPairs, outcomes: np.ndarray, fields: Schema, numbers: np.random.Generator
) -> LabelledPairs:
    """Each record beside a copy that differs from it as the query in its row does from its own record."""
    rng, unlike, columns = Random(int(numbers.integers(2**32))), differs(outcomes), {}
    for at, field in enumerate(fields):
        columns[at] = cells = records.column(at)
        for row, asked in enumerate(pairs.queries.column(at)):
            if not asked or not cells[row] or unlike[row, at]:
                cells[row] = asked
            elif outcomes[row, at] not in (Outcome.SAME, Outcome.MISSING):
                cells[row] = field.spoil_cell(cells[row], Outcome.SLIP, rng)
    return LabelledPairs.of(altered(records, fields, columns), records)


def with_rare_mistakes(
    pairs: LabelledPairs, outcomes: np.ndarray, fields: Schema, numbers: np.random.Generator
) -> LabelledPairs:
    """Adds a few mistakes in each field that has next to none, so that one is unlikely and not impossible."""
    rng, parts = Random(int(numbers.integers(2**32))), [pairs]
    for at, field in enumerate(fields):
        equal = np.flatnonzero(outcomes[:, at] == Outcome.SAME)
        n_wrong = (outcomes[:, at] != Outcome.MISSING).sum() - len(equal)
        count = round(_LEAST_MISTAKES * len(equal)) - n_wrong
        if count > 0:
            some, donors = (pairs.take(numbers.choice(equal, count)) for _ in range(2))
            cells = [
                rng.choice(
                    [
                        other,
                        *(field.spoil_cell(cell, slip, rng) for slip in (Outcome.SLIP, Outcome.TWO_SLIPS)),
                    ]
                )
                for cell, other in zip(some.queries.column(at), donors.queries.column(at), strict=True)
            ]
            parts.append(replace(some, queries=altered(some.queries, fields, {at: cells})))
    if len(parts) == 1:
        return pairs
    every = LabelledPairs.concatenate(parts)
    return every.take(numbers.permutation(len(every)))
