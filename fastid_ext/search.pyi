from collections.abc import Callable

import numpy as np

from fastid_ext.mahalanobis import Mahalanobis
from fastid_ext.records import Records
from fastid_ext.segment import Segments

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
