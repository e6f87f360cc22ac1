import numpy as np

def mean_leaves(
    nodes: np.ndarray, values: np.ndarray, roots: np.ndarray, features: np.ndarray, out: np.ndarray
) -> None: ...
