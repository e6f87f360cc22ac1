import numpy as np

from fastid_ext.records import Records

def encode(records: Records, column: int, comparison: int) -> tuple[np.ndarray, tuple[np.ndarray, ...]]: ...
