from collections.abc import Callable, Iterable

import numpy as np

from fastid_ext.mahalanobis import Mahalanobis
from fastid_ext.records import Records
from fastid_ext.segment import SegmentView

ENGINES: tuple[str, ...]

class Searcher:
    def __init__(self, metric: Mahalanobis, views: Iterable[SegmentView]) -> None: ...
    def search(
        self,
        queries: Records,
        k: int,
        radius: float,
        margin: float,
        engine: str,
        hide_self: bool = False,
        poll: Callable[[], None] | None = None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, Records, int, int]: ...
    def count(self, records: Records) -> np.ndarray: ...
