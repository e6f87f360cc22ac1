import numpy as np

from fastid_ext.compare import Comparison
from fastid_ext.index.segment import SegmentView

def columns_to_print(view: SegmentView) -> list[int]: ...
def make_shortcuts(
    view: SegmentView, field: int, printed: list[int], comparison: Comparison
) -> dict[str, np.ndarray]: ...
def make_planes(dictionary: dict[str, np.ndarray], n_rows: int) -> dict[str, np.ndarray]: ...
