"""What a metric measured on pairs would cost and find in a population of any size."""

from dataclasses import dataclass

import numpy as np

from fastid.training.budget import Plan, plan


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """One metric measured on pairs, which tells how it would fare in a population of any size.

    At each of the rising `radii`: the share of one person's pairs beyond it, the share of two people's pairs
    within it, and the share of the records that `n_prototypes` leave unfiltered.
    """

    radii: np.ndarray
    frr: np.ndarray
    false_matches: np.ndarray
    unfiltered: np.ndarray
    n_prototypes: int

    def far(self, n_records: int) -> np.ndarray:
        """Holds for unrelated people."""
        return 1 - (1 - self.false_matches) ** n_records

    def plan(self, n_records: int, budget: float) -> Plan:
        affordable = self.radii[self.n_prototypes + n_records * self.unfiltered <= budget]
        max_radius = float(affordable[-1]) if len(affordable) else np.nan
        return plan(self.radii, self.frr, self.far(n_records), max_radius)
