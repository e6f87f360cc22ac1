import numpy as np

from fastid_ext.compare.mahalanobis import Mahalanobis

N_STEPS: int
STRONG: float
STRONGEST: float
WEAK_RANK: float

class Reach:
    def __init__(self, surprises: np.ndarray, usual: float, shares: np.ndarray) -> None: ...
    def are_sparse(self, filled: np.ndarray) -> np.ndarray: ...

def spans_of(metric: Mahalanobis, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def ranks_of(risks: np.ndarray, filled: np.ndarray, strengths: np.ndarray) -> np.ndarray: ...
