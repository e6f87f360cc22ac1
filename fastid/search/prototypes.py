"""Chooses a segment's prototypes and tabulates every record's distance to them."""

import math
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from fastid.search.exact import Retriever, check_engine
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.threads import map_chunks, spans
from fastid_ext.search.prototypes import PROTOTYPE_LIMIT, SLAB_PROTOTYPES, distances_to, tabulate_axes
from fastid_ext.text.records import Records

_DEFAULT_PROTOTYPES = 64

_POOL_ROWS = 1000
_CHOOSING_PAIRS = 4000
_SAMPLE_ROWS = 4096  # A smaller segment is scanned quickly whatever the filter.
_PROBES = 32
_THREADED_ROWS = 20_000
# About what a distance and a row of the table cost, in rows of the sketches' scan.
_DISTANCE_COST = 60
_TABLE_COST = 2

_tabulated: WeakKeyDictionary[Registry, dict[Metric, Registry]] = WeakKeyDictionary()


def retriever_for(metric: Metric, registry: Registry, engine: str, threads: int | None = None) -> Retriever:
    """The prototype filter first needs its tables, which last as long as the registry."""
    check_engine(engine)
    if engine != "prototypes":
        return Retriever(metric, registry, engine)
    if metric not in (made := _tabulated.setdefault(registry, {})):
        segments = [
            part if "prototypes.rows" in part.arrays else with_prototypes(part, metric, threads=threads)
            for part in registry.segments
        ]
        made[metric] = registry.with_segments(segments)
    return Retriever(metric, made[metric], engine)


def with_prototypes(
    segment: Segment, metric: Metric, n_prototypes: int = _DEFAULT_PROTOTYPES, threads: int | None = None
) -> Segment:
    """The segment with a table of one byte for each record and prototype.

    A vector field's axes serve instead of `n_prototypes` records. Their table holds whatever the metric's
    weights; any other holds under this metric only.
    """
    if (field := _vector_field(metric)) is not None:
        return _with_axes(segment, field)
    count = min(n_prototypes, math.isqrt(segment.n_rows), PROTOTYPE_LIMIT)
    chosen, step = choose_prototypes(segment, metric, count)
    tabulate = partial(steps_to, segment, metric, step)
    threads = threads if segment.n_rows > _THREADED_ROWS else 1
    slabs = [
        np.array(list(map_chunks(tabulate, chosen[slab].tolist(), threads))).T.ravel()
        for slab in spans(len(chosen), SLAB_PROTOTYPES)
    ]
    return _with_table(segment, chosen, slabs, step)


def steps_to(segment: Segment, metric: Metric, step: float, row: int) -> np.ndarray:
    """A prototype's column of the table. Whatever lies beyond 255 steps is cut, which only narrows a gap."""
    return np.minimum(distances_to(metric.kernel, segment.view, row) / step, 255).astype(np.uint8)


def with_prototypes_if_they_pay(
    segment: Segment, metric: Metric, limits: Limits | None = None, threads: int | None = None
) -> Segment:
    """The segment, with a table if that makes the `auto` engine quicker.

    The work is counted and not timed, so one segment always gets the same verdict. Without `limits` the
    metric is still being learned, and only the table that outlives it is added: that of a vector field,
    which no list or sketch can search.
    """
    if "prototypes.rows" in segment.arrays:
        return segment
    if _vector_field(metric) is not None or (limits is not None and _pays(segment, metric, limits)):
        return with_prototypes(segment, metric, threads=threads)
    return segment


def _pays(segment: Segment, metric: Metric, limits: Limits) -> bool:
    if segment.n_rows < _SAMPLE_ROWS:
        return False
    probes = segment.take(_evenly(segment, _PROBES))
    n_visited, n_compared = _work(segment, metric, probes, limits, "auto")
    # The table stands in for scans only, so it cannot help where the lists prove the answer.
    if n_visited < 0.5 * segment.n_rows:
        return False
    sample = with_prototypes(
        Segment.build(metric.fields, segment.take(_evenly(segment, _SAMPLE_ROWS))), metric
    )
    n_prototypes = len(sample.arrays["prototypes.rows"])
    unfiltered = (_work(sample, metric, probes, limits, "prototypes")[1] - n_prototypes) / sample.n_rows
    with_table = segment.n_rows * (_TABLE_COST + _DISTANCE_COST * unfiltered) + _DISTANCE_COST * n_prototypes
    return with_table < 0.7 * (n_visited + _DISTANCE_COST * n_compared)


def _work(segment: Segment, metric: Metric, probes: Records, limits: Limits, engine: str) -> np.ndarray:
    """The rows visited and the distances computed for each probe, with its own record hidden."""
    found = Retriever(metric, Registry(metric.fields, [segment]), engine).search(
        probes, limits, hide_self=True
    )
    return np.array([found.n_visited, found.n_compared]) / len(probes)


def choose_prototypes(segment: Segment, metric: Metric, count: int) -> tuple[np.ndarray, float]:
    """Rows from an even sample, and the step at which a byte spans the distances met there.

    Each row is the one that most raises the mean bound on some pairs, as in Bustos, Navarro & Chávez.
    """
    if not count:
        return np.zeros(0, np.int64), 1.0
    pool = _evenly(segment, max(_POOL_ROWS, count))
    sample, rng = Segment.build(metric.fields, segment.take(pool)), np.random.default_rng(0)
    offered = np.sort(rng.permutation(len(pool))[: 2 * count + 128])
    distances = np.array([distances_to(metric.kernel, sample.view, row) for row in offered], np.float32)
    left, right = rng.integers(len(pool), size=(2, min(_CHOOSING_PAIRS, 8 * len(pool))))
    gaps, chosen = np.abs(distances[:, left] - distances[:, right], order="C"), list[int]()
    for _ in range(count):
        gains = gaps.sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        np.maximum(gaps, gaps[chosen[-1]].copy(), out=gaps)
    return pool[offered[chosen]], float(distances.max()) / 255 or 1.0


def _with_axes(segment: Segment, field: int) -> Segment:
    cells = segment.take(_evenly(segment, _POOL_ROWS)).column(field)
    cells = [cell for cell in cells if cell]
    if not cells:
        return _with_table(segment, np.zeros(0), [], 1.0)
    vectors = np.frombuffer(b"".join(cells), "<f4").reshape(len(cells), -1)[:, :PROTOTYPE_LIMIT]
    # Half of a byte's range spans nearly every gap between two records on the widest axis.
    low, high = np.quantile(vectors.astype(float), [0.02, 0.98], axis=0)
    step = max(float((high - low).max()), 1.0) / 127
    table = tabulate_axes(segment.view, field, vectors.shape[1], step)
    slabs = [table[:, slab].ravel() for slab in spans(table.shape[1], SLAB_PROTOTYPES)]
    return _with_table(segment, np.zeros(table.shape[1]), slabs, step)


def _with_table(segment: Segment, rows: np.ndarray, slabs: list[np.ndarray], step: float) -> Segment:
    table = {
        "prototypes.rows": rows.astype(np.uint32),
        "prototypes.table": np.concatenate([np.zeros(0, np.uint8), *slabs]),
        "prototypes.step": np.array([step]),
    }
    return Segment({**segment.arrays, **table}, segment.removed)


def _vector_field(metric: Metric) -> int | None:
    return next((at for at, field in enumerate(metric.fields) if field.comparison.has_axes), None)


def _evenly(segment: Segment, count: int) -> np.ndarray:
    count = min(count, segment.n_rows)
    return np.arange(count) * segment.n_rows // max(count, 1)
