"""Chooses a segment's prototypes and tabulates every record's distance to them."""

import math

import numpy as np
from fastid_ext.mahalanobis import Level

from fastid.search.metric import Metric
from fastid.search.segment import Segment
from fastid.threads import map_chunks, spans

DEFAULT_PROTOTYPES = 64

_POOL_ROWS = 2000
_CHUNK_ROWS = 4096


def with_prototypes(
    segment: Segment, metric: Metric, n_prototypes: int = DEFAULT_PROTOTYPES, threads: int | None = None
) -> Segment:
    """The segment with a table of one byte for each record and prototype."""
    chosen = _far_apart(segment, metric, min(n_prototypes, math.isqrt(segment.n_rows)))
    prototypes, farthest = segment.take(chosen), metric.tables[:, : Level.MISSING + 1].max(axis=1)
    step = math.sqrt((metric.matrix * np.outer(farthest, farthest)).sum()) / 255 or 1.0

    def tabulate(rows: slice) -> np.ndarray:
        records = segment.take(np.arange(rows.start, rows.stop))
        row, prototype = np.divmod(np.arange(len(records) * len(chosen)), max(len(chosen), 1))
        distances = metric.kernel.distances(records, row, prototypes, prototype, variants=False)
        return np.minimum(distances / step, 255).astype(np.uint8)

    parts = [np.zeros(0, np.uint8), *map_chunks(tabulate, spans(segment.n_rows, _CHUNK_ROWS), threads)]
    table = {
        "prototypes.rows": chosen.astype(np.uint32),
        "prototypes.table": np.concatenate(parts),
        "prototypes.step": np.array([step]),
    }
    return Segment({**segment.arrays, **table}, segment.removed)


def _far_apart(segment: Segment, metric: Metric, count: int) -> np.ndarray:
    """Rows from an even sample, each the farthest from those chosen before it."""
    pool = np.arange(0, segment.n_rows, segment.n_rows // _POOL_ROWS + 1)
    records, everyone = segment.take(pool), np.arange(len(pool))
    nearest, chosen = np.full(len(pool), np.inf), []
    for _ in range(min(count, len(pool))):
        chosen.append(int(nearest.argmax()))
        newest = np.full(len(pool), chosen[-1])
        nearest = np.minimum(
            nearest, metric.kernel.distances(records, everyone, records, newest, variants=False)
        )
        nearest[chosen[-1]] = -1
    return pool[chosen]
