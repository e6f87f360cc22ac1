"""Scores any subset of the fields, and says how much a query could prove.

One set of weights cannot serve every subset: an address proves much against a passer-by, and nothing
against a sister. So each kind of stranger has its set, and the odds against a candidate are summed over them.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fastid.model.evidence import Evidence
from fastid.model.weights import Weights
from fastid_ext.score.scoring import Either, PairScorer
from fastid_ext.score.sparseness import Reach


@dataclass(frozen=True, eq=False)
class SparseScorer:
    """A query is sparse if the `surprises` of the fields that it lacks sum to more than `usual`.

    Such a query is scored by `kinds`, and searched as far as `reach` says: see `Reach`.
    """

    kinds: tuple[Weights, ...]
    surprises: np.ndarray
    usual: float
    reach: np.ndarray

    @cached_property
    def kernel(self) -> PairScorer:
        return reduce(Either, list[PairScorer](kind.kernel for kind in self.kinds))

    @property
    def reach_kernel(self) -> Reach:
        return Reach(self.surprises, self.usual, self.reach)

    def is_sparse(self, filled: np.ndarray) -> np.ndarray:
        return self.reach_kernel.are_sparse(filled)

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        return self.kernel.log_odds(evidence)
