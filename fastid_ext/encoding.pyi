import numpy as np

from fastid_ext.compare import Comparison
from fastid_ext.records import Records

def encode(
    records: Records, column: int, comparison: Comparison | None = None
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]: ...
