import numpy as np

from fastid_ext.index.segment import SegmentView

CODE_BITS: int

def nearest_rows(
    view: SegmentView, codes: np.ndarray, query_codes: np.ndarray, wanted: int
) -> np.ndarray: ...
