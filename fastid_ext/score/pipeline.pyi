from typing import Any

import numpy as np

from fastid_ext.compare.mahalanobis import Mahalanobis
from fastid_ext.index.segment import Segments
from fastid_ext.score.features import PairDescriber
from fastid_ext.score.reach import Radii
from fastid_ext.score.scoring import PairScorer
from fastid_ext.score.weighing import Weigher
from fastid_ext.text.records import Records

class Pipeline(Weigher):
    def __init__(
        self,
        metric: Mahalanobis,
        segments: Segments,
        describer: PairDescriber,
        scorer: PairScorer,
        reach: Radii,
        *,
        engine: str,
        limits: tuple[int, float, float],
        edges: np.ndarray,
        policy: tuple[Any, Any, Any],
        count_scale: float,
        n_records: int,
        copy_odds: float,
    ) -> None: ...
    def radii(self, queries: Records, hidden: Records | None) -> np.ndarray: ...
    def decide(self, queries: Records, hidden: Records | None, nearest: Any) -> tuple[Any, ...]: ...
    def score(
        self, queries: Records, query_rows: np.ndarray, records: Records
    ) -> tuple[tuple[np.ndarray, ...], np.ndarray]: ...
    def look_up(
        self, cells: list[bytes], candidate: type, path: bytes | None = None, token: bytes = b""
    ) -> tuple[int, float, bytes, tuple[Any, ...]] | None: ...
