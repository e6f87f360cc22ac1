from collections.abc import Sequence

import numpy as np

from fastid_ext.compare import Comparison
from fastid_ext.text.records import Records

FIELD_LIMIT: int
SKETCHED_FIELDS: int

class Mahalanobis:
    def __init__(
        self,
        comparisons: Sequence[Comparison],
        tables: np.ndarray,
        matrix: np.ndarray,
        lenders: tuple[int, int, int] = ...,
    ) -> None: ...
    def distances(self, a: Records, a_rows: np.ndarray, b: Records, b_rows: np.ndarray) -> np.ndarray: ...
    def levels(self, a: Records, a_rows: np.ndarray, b: Records, b_rows: np.ndarray) -> np.ndarray: ...
