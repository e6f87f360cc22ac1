from collections.abc import Sequence
from typing import Any

import numpy as np

from fastid_ext.score.forest import Trees

HOPELESS: float
N_STATES: int
COUPLED_FIELDS: int
MEASURES: tuple[str, ...]
EXTRAS: tuple[str, ...]

class Sum:
    def __init__(self, *arrays: np.ndarray) -> None: ...
    def sums(self, evidence: Any) -> tuple[np.ndarray, np.ndarray]: ...
    def inputs(self, evidence: Any, totals: np.ndarray) -> np.ndarray: ...

class PairScorer:
    def __init__(
        self,
        weights: Sum,
        trees: Trees | None,
        blend: np.ndarray,
        confirming: Sequence[bool],
        few: np.ndarray | None = None,
    ) -> None: ...
    def conflicts(self, outcomes: np.ndarray) -> np.ndarray: ...
    def log_odds(self, evidence: Any) -> np.ndarray: ...

def forest_inputs(n_fields: int, extras: list[str]) -> list[str]: ...
