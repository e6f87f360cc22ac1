import numpy as np

HISTOGRAM_SIZE: int

def bin_values(features: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None: ...
def split_rows(
    bins: np.ndarray,
    n_bins: np.ndarray,
    same: np.ndarray,
    weights: np.ndarray,
    features: np.ndarray,
    rows: np.ndarray,
    different_scale: float,
    same_scale: float,
    min_leaf: float,
    last: bool,
    max_cuts: int,
    seed: int,
    histograms: np.ndarray,
    spare: np.ndarray,
) -> tuple[int, int, int, tuple[float, float], tuple[float, float]] | None: ...
