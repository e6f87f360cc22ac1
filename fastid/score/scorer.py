"""Turns the evidence on a pair into the log-odds that it is one person."""

from dataclasses import dataclass

import numpy as np

from fastid.estimators.forest import Forest
from fastid.score.evidence import Evidence
from fastid.score.weights import Weights
from fastid_ext.compare import N_MEASURES

DEFAULT_TREES = 40
HOPELESS = -9.0  # No forest rescues a pair whose weights sum to less, so it is not asked.


@dataclass(frozen=True, eq=False)
class Scorer:
    """The odds are those of a registry of the size learned on, asked as often for strangers as for members.

    `blend` weighs a constant, the distance, the summed weights and the forest's score. With no forest, the
    distance alone decides, and the weights only explain.
    """

    weights: Weights
    forest: Forest | None
    blend: np.ndarray

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        constant, by_distance, by_total, by_rank = self.blend.tolist()
        if self.forest is None:
            return constant + by_distance * evidence.distances
        by_field = self.weights.by_field(evidence)
        log_odds = self.weights.total(evidence, by_field)
        hopeful = (log_odds > HOPELESS).nonzero()[0]
        if len(hopeful):
            total = log_odds[hopeful]
            ranked = self.forest.score(forest_features(evidence.take(hopeful), by_field[hopeful], total))
            log_odds[hopeful] = constant + by_total * total + by_rank * ranked
        return log_odds


def forest_features(evidence: Evidence, by_field: np.ndarray, total: np.ndarray) -> np.ndarray:
    n_pairs, n_fields = by_field.shape
    features = np.empty((n_pairs, n_forest_features(n_fields, evidence.extras.shape[1])), np.float32)
    features[:, 0], features[:, 1], features[:, 2] = total, evidence.distances, evidence.swapped
    features[:, 3 : 3 + n_fields] = by_field
    end = n_forest_features(n_fields, 0)
    features[:, 3 + n_fields : end] = evidence.measures.reshape(n_pairs, n_fields * N_MEASURES)
    features[:, end:] = evidence.extras
    return features


def n_forest_features(n_fields: int, n_extras: int) -> int:
    return 3 + n_fields * (1 + N_MEASURES) + n_extras
