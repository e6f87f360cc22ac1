from collections.abc import Mapping, Sequence

import numpy as np

from fastid_ext.compare import Comparison
from fastid_ext.text.records import Records

class SegmentView:
    def __init__(
        self,
        codes: np.ndarray,
        sketches: np.ndarray,
        dictionaries: Sequence[Mapping[str, np.ndarray]],
        removed: tuple[np.ndarray, Sequence[np.ndarray]] | None = None,
        prototypes: tuple[np.ndarray, np.ndarray, float] | None = None,
    ) -> None: ...
    def take(self, rows: np.ndarray) -> Records: ...
    def counting(self, clusters: np.ndarray, n_clusters: int) -> SegmentView: ...

class Segments:
    def __init__(
        self, views: Sequence[SegmentView], comparisons: Sequence[Comparison], roster: Segments | None = None
    ) -> None: ...
    def take(self, places: np.ndarray, as_given: bool = False) -> Records: ...
    def find(self, column: int, values: Records) -> tuple[np.ndarray, np.ndarray]: ...
    def count(self, records: Records, words: bool = False, codes: np.ndarray | None = None) -> np.ndarray: ...

def make_sketches(comparisons: Sequence[Comparison], records: Records) -> np.ndarray: ...
