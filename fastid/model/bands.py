"""The calibration for each kind of query, from full and rare to sparse and common."""

from dataclasses import dataclass, replace

import numpy as np

from fastid.model.calibration import Calibration, HeldOut
from fastid.model.rivals import odds_of


@dataclass(frozen=True, eq=False)
class Bands:
    """`edges` cut the queries by falling strength, which is the log-odds of a perfect copy.

    `masked` holds the results of held-out queries with fields left out. By band, `sizes` counts the members
    and the strangers, masked or not, and `households` is the share of the false accepts that are relatives.
    `unseen` weighs a query's `traits_of` into the log-odds that a member like it is not among its candidates.
    """

    edges: np.ndarray
    masked: HeldOut
    sizes: np.ndarray
    households: np.ndarray
    unseen: np.ndarray

    def missed(self, filled: np.ndarray, sparse: np.ndarray, strengths: np.ndarray) -> np.ndarray:
        """For each query, the chance that a member like it is not among its candidates."""
        log_odds = np.full(len(filled), self.unseen[0])  # A full query has no other trait.
        log_odds[sparse] = traits_of(filled[sparse], sparse[sparse], strengths[sparse]) @ self.unseen
        return 1 / (1 + odds_of(-log_odds))

    def each(self, whole: Calibration) -> list[Calibration]:
        held_out = whole.held_out + self.masked
        return [
            replace(
                whole,
                held_out=held_out.take(held_out.bands == band),
                n_members=max(n_members, 1),
                n_strangers=max(n_strangers, 1),
                household=float(self.households[band]),
            )
            for band, (n_members, n_strangers) in enumerate(self.sizes.tolist())
        ]


def traits_of(filled: np.ndarray, sparse: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """A row for each query: what bears on whether the search finds its person."""
    few = filled.sum(axis=1, keepdims=True) == [1, 2, 3]
    weak = strengths[:, None] < [-5.0, -3.0, 0.0]
    of_sparse = np.hstack([filled, filled * few[:, :1], few, weak]) * sparse[:, None]
    return np.column_stack([np.ones(len(filled)), sparse, of_sparse])


def n_traits(n_fields: int) -> int:
    return 8 + 2 * n_fields
