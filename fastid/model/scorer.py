"""Turns the evidence on a pair into the log-odds that it is one person."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fastid.estimators.forest import Forest
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.model.evidence import Evidence
from fastid.model.weights import Weights
from fastid_ext.score.scoring import PairScorer

DEFAULT_TREES = 40


@dataclass(frozen=True, eq=False)
class Scorer:
    """The odds are those of a registry of the size learned on, asked as often for strangers as for members.

    `blend` weighs a constant, the distance, the summed weights and the forest's score. With no forest, a
    sparse query is left to the weights: its distances show little but what it lacks.
    `few` corrects a sparse pair with few fields to compare, which is too rare for the forest to set apart: by
    their number, by field, and by outcome.
    A pair that breaks a constraint is unlikely, unless a `confirming` field excuses it: see constraints.pxd.
    """

    weights: Weights
    forest: Forest | None
    blend: np.ndarray
    confirming: tuple[bool, ...]
    few: np.ndarray | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, weights: Weights, fields: Schema) -> Scorer:
        """The weights alone."""
        confirming = fields.having({Role.BIRTH, Role.IDENTIFIER, Role.CONTACT})
        return cls(weights, None, np.array([0.0, 0, 1, 0]), tuple(confirming))

    @cached_property
    def kernel(self) -> PairScorer:
        trees = self.forest.kernel if self.forest else None
        return PairScorer(self.weights.kernel, trees, self.blend, self.confirming, self.few)

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        return self.kernel.log_odds(evidence)

    def saved(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "forest": self.forest and self.forest.arrays(),
            "blend": self.blend,
            "few": self.few,
        }
