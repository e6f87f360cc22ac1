"""Which queries are sparse, and how far they are searched."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastid_ext.score.reach import N_STEPS, Radii


@dataclass(frozen=True, eq=False)
class Reach:
    """A query is sparse if the `surprises` of the fields that it lacks sum to more than `usual`.

    Each of those adds the same to every record's distance. So `shares` says, by step of sparseness, how much
    of the way from the least distance to the greatest is searched.
    """

    surprises: np.ndarray
    usual: float
    shares: np.ndarray

    @classmethod
    def even(cls, n_fields: int) -> Reach:
        """No query is sparse."""
        return cls(np.zeros(n_fields), 0.0, np.zeros(N_STEPS))

    @property
    def kernel(self) -> Radii:
        return Radii(self.surprises, self.usual, self.shares)

    def is_sparse(self, filled: np.ndarray) -> np.ndarray:
        return self.kernel.are_sparse(filled)
