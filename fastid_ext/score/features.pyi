from collections.abc import Sequence

import numpy as np

from fastid_ext.compare import Comparison
from fastid_ext.text.records import Records

TEXT_LIMIT: int

class PairDescriber:
    n_counts: int
    n_extras: int
    def __init__(
        self,
        comparisons: Sequence[Comparison],
        is_name: Sequence[bool],
        nicknames: np.ndarray,
        parts: tuple[int, int, int] = ...,
        letters: np.ndarray | None = None,
    ) -> None: ...
    def describe(
        self,
        queries: Records,
        query_rows: np.ndarray,
        records: Records,
        rows: np.ndarray,
        query_counts: np.ndarray,
        counts: np.ndarray,
        count_scale: float,
        is_counted: bool = False,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...

def nickname_keys(families: dict[bytes, list[bytes]]) -> np.ndarray: ...
