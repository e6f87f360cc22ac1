import numpy as np

from fastid_ext.compare.mahalanobis import Mahalanobis
from fastid_ext.index.segment import SegmentView

PROTOTYPE_LIMIT: int
SLAB_PROTOTYPES: int

def tabulate_axes(view: SegmentView, field: int, n_axes: int, step: float) -> np.ndarray: ...
def distances_to(metric: Mahalanobis, view: SegmentView, prototype: int) -> np.ndarray: ...
