import numpy as np

from fastid_ext.mahalanobis import Mahalanobis
from fastid_ext.records import Records
from fastid_ext.segment import SegmentView

CODE_BITS: int

def compare_nearest(
    metric: Mahalanobis,
    view: SegmentView,
    codes: np.ndarray,
    queries: Records,
    query_codes: np.ndarray,
    wanted: int,
) -> tuple[np.ndarray, np.ndarray]: ...
