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
        names: tuple[int, int] | None = None,
        lenders: tuple[int, int, int] = ...,
    ) -> None: ...
    def distances(
        self, a: Records, a_rows: np.ndarray, b: Records, b_rows: np.ndarray, *, variants: bool = True
    ) -> np.ndarray: ...
    def levels(
        self, a: Records, a_rows: np.ndarray, b: Records, b_rows: np.ndarray, swapped: np.ndarray
    ) -> np.ndarray: ...
