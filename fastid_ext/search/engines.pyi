from collections.abc import Callable

import numpy as np

from fastid_ext.compare.mahalanobis import Mahalanobis
from fastid_ext.index.segment import Segments
from fastid_ext.text.records import Records

ENGINES: tuple[str, ...]

def search(
    metric: Mahalanobis,
    segments: Segments,
    queries: Records,
    k: int,
    radius: float | np.ndarray,
    margin: float,
    engine: str,
    hide_self: bool = False,
    poll: Callable[[], None] | None = None,
    before: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Records, int, int]: ...
def nearest_of(
    starts: np.ndarray,
    distances: np.ndarray,
    records: Records,
    k: int,
    radius: float | np.ndarray,
    margin: float,
    hidden: Records | None = None,
) -> tuple[np.ndarray, np.ndarray]: ...
