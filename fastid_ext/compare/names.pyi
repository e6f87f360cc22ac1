import numpy as np

from fastid_ext.text.records import Records

def expected_edits(a: Records, b: Records, tables: np.ndarray) -> np.ndarray: ...
