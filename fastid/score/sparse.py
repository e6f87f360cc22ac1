"""Scores any subset of the fields, and says how much a query could prove.

One set of weights cannot serve every subset: an address proves much against a passer-by, and nothing
against a sister. So each kind of stranger has its set, and the odds against a candidate are summed over them.
"""

from dataclasses import dataclass

import numpy as np

from fastid.score.evidence import Evidence
from fastid.score.weights import Weights


@dataclass(frozen=True, eq=False)
class SparseScorer:
    """A query is sparse if the `surprises` of the fields that it lacks sum to more than `usual`.

    Such a query is scored by `kinds`, and searched as far as `reach` says: see `radii_of`.
    """

    kinds: tuple[Weights, ...]
    surprises: np.ndarray
    usual: float
    reach: np.ndarray

    def is_sparse(self, filled: np.ndarray) -> np.ndarray:
        return (~filled * self.surprises).sum(axis=1) > self.usual

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        return -np.logaddexp.reduce([-kind.log_odds(evidence) for kind in self.kinds])
