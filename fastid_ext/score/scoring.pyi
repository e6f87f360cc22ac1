from collections.abc import Sequence
from typing import Any

import numpy as np

from fastid_ext.score.forest import Trees

HOPELESS: float
N_STATES: int
COUPLED_FIELDS: int

class PairScorer:
    def log_odds(self, evidence: Any) -> np.ndarray: ...

class Sum(PairScorer):
    def __init__(self, *arrays: np.ndarray) -> None: ...
    def by_field(self, evidence: Any) -> np.ndarray: ...
    def forest_features(self, evidence: Any, totals: np.ndarray) -> np.ndarray: ...

class Blend(PairScorer):
    def __init__(self, weights: Sum, trees: Trees | None, blend: np.ndarray, /) -> None: ...

class Either(PairScorer):
    def __init__(self, first: PairScorer, second: PairScorer, /) -> None: ...

class HeldDown(PairScorer):
    def __init__(self, inner: PairScorer, confirming: Sequence[bool], /) -> None: ...

def n_forest_features(n_fields: int, n_extras: int) -> int: ...
