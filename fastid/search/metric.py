"""The distance between two records: a table for each field, and the matrix that combines them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastid.fields.schema import Schema
from fastid_ext.compare import Comparison, Level
from fastid_ext.compare.mahalanobis import Mahalanobis

_CAPS = (1, 2, 3, 4, 6, 9, 14)


class Limits(NamedTuple):
    """The candidates are the first `k` people with D ≤ min(radius, the least D + margin).

    A search also takes an array for `radius`, with an entry for each query.
    """

    k: int
    radius: float
    margin: float


@dataclass(frozen=True, eq=False)
class Metric:
    """D = sqrt(dᵀ · matrix · d), where d[f] = tables[f, the level at which field f differs]."""

    fields: Schema
    tables: np.ndarray
    matrix: np.ndarray

    @classmethod
    def untrained(cls, fields: Schema) -> "Metric":
        """Every field counts alike."""
        tables = np.array([bases(field.comparison).mean(axis=0) for field in fields])
        return cls(fields, tables, np.full((len(fields), len(fields)), 1 / len(fields) ** 2))

    @cached_property
    def kernel(self) -> Mahalanobis:
        comparisons = [field.comparison for field in self.fields]
        return Mahalanobis(comparisons, self.tables, self.matrix, self.fields.name_parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Metric, (self.fields, self.tables, self.matrix)


def bases(comparison: Comparison, *, provable: bool = False) -> np.ndarray:
    """Rows of distances by level, each a metric, so that any mixture of them is one.

    A missing value lies at half of the cap or more: any less would break the triangle inequality.
    `provable` keeps to what the search can prove from its lists. These show that a record is two slips away
    or lacks the value, so nothing may be further than two slips, and a missing value is as far.
    A graded comparison is exempt.
    """
    levels = np.append(np.arange(Level.TOP + 1.0), 2)  # Swapped neighbours are two edits.
    caps = [cap for cap in _CAPS if cap <= comparison.top_level]
    provable = provable and not comparison.graded
    if provable:
        caps = caps[:2]
    shapes = [np.minimum(levels, cap) / cap for cap in caps]
    if comparison.transposes:  # Damerau's distance, capped at two
        shapes.append(np.where(np.arange(len(levels)) == Level.TRANSPOSED, 0.5, shapes[1]))
    missing_at = (1.0,) if provable else (0.5, 1.0)
    return np.array([np.append(shape, missing) for shape in shapes for missing in missing_at])
