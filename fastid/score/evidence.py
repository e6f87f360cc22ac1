"""What is known about pairs of records before they are scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastid.schema.schema import Schema
from fastid_ext.compare import Outcome
from fastid_ext.features import PairDescriber

N_OUTCOMES = len(Outcome)
LIKENESS, OVERLAP, GAP, COMMON, RARE = range(5)  # the measures of a field


class Evidence(NamedTuple):
    """One entry a pair in each array."""

    outcomes: np.ndarray  # by field
    measures: np.ndarray  # by field, then measure
    swapped: np.ndarray  # whether first and last name changed places
    distances: np.ndarray

    def take(self, pairs: np.ndarray | slice) -> "Evidence":
        return Evidence(*(array[pairs] for array in self))

    def log_look_alikes(self, n_records: int) -> np.ndarray:
        """The log of how many of `n_records` would share the pair's equal values by chance."""
        shares = (self.outcomes == Outcome.SAME) * (self.measures[:, :, COMMON] - np.log(n_records + 1))
        return shares.sum(axis=1) + np.log(n_records + 1)

    @classmethod
    def concatenate(cls, parts: Sequence["Evidence"]) -> "Evidence":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def describer_for(fields: Schema, nicknames: np.ndarray) -> PairDescriber:
    return PairDescriber([field.comparison for field in fields], fields.is_name, fields.swappable, nicknames)
