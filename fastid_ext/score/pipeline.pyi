from collections.abc import Callable
from typing import Any

import numpy as np

from fastid_ext.compare.mahalanobis import Mahalanobis
from fastid_ext.index.segment import Segments
from fastid_ext.score.features import PairDescriber
from fastid_ext.score.scoring import PairScorer
from fastid_ext.score.sparseness import Reach
from fastid_ext.text.records import Records

class Elsewhere:
    def __init__(self, query_counts: np.ndarray, found: Any, counts: np.ndarray) -> None: ...

class Pipeline:
    def __init__(
        self,
        metric: Mahalanobis,
        segments: Segments,
        describer: PairDescriber,
        *,
        engine: str,
        limits: tuple[int, float, float],
        scorers: tuple[PairScorer, PairScorer, PairScorer],
        reach: Reach | None,
        bands: tuple[np.ndarray, np.ndarray] | None,
        policy: tuple[Any, Any, Any],
        count_scale: float,
        n_records: int,
    ) -> None: ...
    def radii(self, queries: Records, hidden: Records | None, counts: np.ndarray) -> np.ndarray: ...
    def answer(
        self, queries: Records, hidden: Records | None, outer: Elsewhere | None, poll: Callable[[], None]
    ) -> tuple[Any, ...]: ...
    def look_up(
        self, cells: list[bytes], candidate: type, path: bytes | None = None, token: bytes = b""
    ) -> tuple[int, float, bytes, tuple[Any, ...]] | None: ...
