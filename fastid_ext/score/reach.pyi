import numpy as np

from fastid_ext.compare.mahalanobis import Mahalanobis

N_STEPS: int

class Radii:
    def __init__(self, surprises: np.ndarray, usual: float, shares: np.ndarray) -> None: ...
    def are_sparse(self, filled: np.ndarray) -> np.ndarray: ...

def spans_of(metric: Mahalanobis, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
