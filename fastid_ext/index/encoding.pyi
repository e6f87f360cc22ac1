import numpy as np

from fastid_ext.compare import Comparison
from fastid_ext.text.records import Records

def encode(
    records: Records, column: int, comparison: Comparison | None = None
) -> tuple[np.ndarray, dict[str, np.ndarray]]: ...
def listed_under(codes: np.ndarray, several: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
def distinct(records: Records, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
