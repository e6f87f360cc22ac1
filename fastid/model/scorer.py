"""Turns the evidence on a pair into the log-odds that it is one person."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastid.estimators.forest import Forest
from fastid.model.evidence import Evidence
from fastid.model.weights import Weights
from fastid_ext.score.scoring import Blend

DEFAULT_TREES = 40


@dataclass(frozen=True, eq=False)
class Scorer:
    """The odds are those of a registry of the size learned on, asked as often for strangers as for members.

    `blend` weighs a constant, the distance, the summed weights and the forest's score. With no forest, the
    distance alone decides, and the weights only explain.
    """

    weights: Weights
    forest: Forest | None
    blend: np.ndarray

    @cached_property
    def kernel(self) -> Blend:
        return Blend(self.weights.kernel, self.forest.kernel if self.forest else None, self.blend)

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        return self.kernel.log_odds(evidence)
