"""The approximate search: only the records whose hash codes are nearest to the query's are compared.

As in the kernel hashing of He, Liu & Chang, each bit is the sign of a linear combination of the distances to
some prototypes. Here the distances are taken field by field, and the combinations are those that differ most
between people and least between a record and a damaged copy of it.
"""

from dataclasses import replace
from numbers import Integral
from weakref import WeakKeyDictionary

import numpy as np

from fastid.errors import InputError
from fastid.events import notice, progress, warn
from fastid.fields.noise import damage
from fastid.fields.records import ID
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.threads import map_chunks, one_blas_thread, spans
from fastid_ext.compare import Level
from fastid_ext.search.hashing import CODE_BITS, nearest_rows
from fastid_ext.text.records import Records

DEFAULT_SHORTLIST = 200

_FEATURES = 320  # fields times prototypes
_MOST_PROTOTYPES = 256
_LEARNING_ROWS = 3000
_LEAST_ROWS = 1000  # A smaller segment gets no codes, and is searched exactly.
_CHUNK_ROWS = 1024
_STEPS_A_LEVEL = 16
_SHRINKAGE = 0.05
PROBES = 500
_POOR_RECALL = 0.95

_made: WeakKeyDictionary[Registry, dict[int, "HashedRetriever"]] = WeakKeyDictionary()


class HashedRetriever(Retriever):
    """Its candidates keep to the limits and have exact distances, but some may be missing."""

    is_exact = False

    def __init__(self, metric: Metric, registry: Registry, shortlist: int) -> None:
        super().__init__(metric, registry)
        self.shortlist, self.exact, segments = shortlist, Retriever(metric, registry), registry.segments
        self._plain = np.array([n for n, s in enumerate(segments) if "hashing.codes" not in s.arrays], int)
        self._unhashed = Retriever(metric, registry.with_segments([segments[n] for n in self._plain]))

    def search(self, queries: Records, limits: Limits, *, hide_self: bool = False) -> Candidates:
        rest = self._unhashed.search(queries, limits, hide_self=hide_self)
        hits = [(rest.query_rows, rest.distances, self._plain[rest.places[:, 0]], rest.places[:, 1])]
        n_visited, n_compared = rest.n_visited, rest.n_compared
        for number, segment in enumerate(self.registry.segments):
            if "hashing.codes" not in segment.arrays:
                continue
            prototypes = segment.take(segment.arrays["hashing.rows"])
            codes = _encode(self.metric, queries, prototypes, segment.arrays["hashing.weights"])
            wanted = min(max(self.shortlist, limits.k), segment.n_rows)
            nearest = nearest_rows(segment.view, segment.arrays["hashing.codes"], codes, wanted)
            asked, rows = np.nonzero(nearest >= 0)[0].copy(), nearest[nearest >= 0]
            distances = self.metric.kernel.distances(queries, asked, segment.take(rows), np.arange(len(rows)))
            within = distances <= np.broadcast_to(limits.radius, len(queries))[asked]
            hits.append((asked[within], distances[within], np.full(within.sum(), number), rows[within]))
            n_visited += len(queries) * segment.n_rows
            n_compared += len(queries) * len(prototypes) + len(rows)
        asked, distances, *columns = map(np.concatenate, zip(*hits, strict=True))
        places = np.column_stack(columns)
        records = self.registry.take(places)
        hidden = queries if hide_self else None
        found = Candidates.among(len(queries), asked, distances, places, records, limits, hidden)
        return replace(found, n_visited=n_visited, n_compared=n_compared)

    def recall(self, queries: Records, limits: Limits) -> tuple[int, int]:
        """For how many queries it finds the exact search's nearest candidate, and how many have one."""
        nearest = []
        for retriever in (self.exact, self):
            found = retriever.search(queries, limits._replace(k=1))
            nearest.append(set(zip(found.query_rows.tolist(), found.distances.tolist(), strict=True)))
        return len(nearest[0] & nearest[1]), len(nearest[0])

    def report_recall(self, probes: Records, limits: Limits, name: str) -> None:
        n_found, n_asked = self.recall(probes, limits)
        if not n_asked:
            return
        text = (
            f"The approximate search found the exact search's nearest candidate for {n_found / n_asked:.1%} "
            f"of {n_asked:,} {name}. The expected error rates leave out its misses."
        )
        if n_found >= _POOR_RECALL * n_asked:
            notice(text)
        else:
            warn(f"{text} Compare more than {self.shortlist:,} records a query, or search exactly.")


def approximately(
    metric: Metric,
    registry: Registry,
    limits: Limits,
    shortlist: int | bool = True,
    threads: int | None = None,
) -> HashedRetriever:
    """A retriever that compares `shortlist` records a segment. A new one reports its recall."""
    if not isinstance(shortlist, Integral) or shortlist < 1:
        raise InputError(f"approximate is {shortlist!r}. Pass True, or how many records to compare a query.")
    shortlist = DEFAULT_SHORTLIST if shortlist is True else int(shortlist)
    made = _made.setdefault(registry, {})
    if shortlist not in made:
        coded = next((earlier.registry for earlier in list(made.values())), registry).segments
        segments = [with_hash_codes(segment, metric, threads) for segment in coded]
        made[shortlist] = HashedRetriever(metric, registry.with_segments(segments), shortlist)
        rng = np.random.default_rng(1)
        probes = damage(registry.sample(PROBES, rng), metric.fields, rng)
        made[shortlist].report_recall(probes, limits, "damaged copies of the registry's records")
    return made[shortlist]


def with_hash_codes(segment: Segment, metric: Metric, threads: int | None = None) -> Segment:
    """The segment with a code for each record. The codes do not depend on the metric's weights."""
    if "hashing.codes" in segment.arrays or segment.n_rows < _LEAST_ROWS:
        return segment
    progress("Learning hash codes")
    rng = np.random.default_rng(0)
    drawn = rng.choice(segment.n_rows, min(_LEARNING_ROWS, segment.n_rows), replace=False)
    records = segment.take(drawn)
    n_missing = (records.sizes()[:, :ID] == 0).sum(axis=1)
    count = int(np.clip(_FEATURES // len(metric.fields), 4, _MOST_PROTOTYPES))
    rows = drawn[np.argsort(n_missing, kind="stable")[:count]]
    prototypes = segment.take(rows)
    hurt = _features(metric, damage(records, metric.fields, rng), prototypes)
    weights = _learn_weights(_features(metric, records, prototypes), hurt, rng)

    def encode(chunk: slice) -> np.ndarray:
        return _encode(metric, segment.take(np.arange(chunk.start, chunk.stop)), prototypes, weights)

    codes = np.concatenate(list(map_chunks(encode, spans(segment.n_rows, _CHUNK_ROWS), threads)))
    arrays = {"hashing.rows": rows, "hashing.weights": weights, "hashing.codes": codes.T.copy()}
    return Segment({**segment.arrays, **arrays}, segment.removed)


def _features(metric: Metric, records: Records, prototypes: Records) -> np.ndarray:
    """Each field's distance to each prototype in whole steps, or NaN where a value is missing."""
    row, prototype = np.divmod(np.arange(len(records) * len(prototypes)), len(prototypes))
    levels = metric.kernel.levels(records, row, prototypes, prototype)
    levels = levels.astype(np.float32).reshape(len(records), len(prototypes) * len(metric.fields))
    levels[levels == Level.TRANSPOSED] = 2
    levels[levels == Level.MISSING] = np.nan
    return np.rint(levels * _STEPS_A_LEVEL)


@one_blas_thread()
def _learn_weights(features: np.ndarray, damaged: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A row for each feature: its mean, then its weight in each bit. All are whole numbers."""
    means = np.rint(np.nansum(features, axis=0, dtype=float) / np.isfinite(features).sum(axis=0).clip(1))
    whole, hurt = np.nan_to_num(features - means), np.nan_to_num(damaged - means)
    between, within = whole.T @ whole, (whole - hurt).T @ (whole - hurt)
    spectrum, axes = np.linalg.eigh(within)
    whiten = axes / np.sqrt(spectrum.clip(0) + _SHRINKAGE * np.median(spectrum.clip(0)) + len(whole) / 12)
    directions = np.linalg.eigh(whiten.T @ between @ whiten)[1][:, -CODE_BITS:]
    # A random rotation shares the signal evenly among the bits.
    weights = whiten @ directions @ np.linalg.qr(rng.standard_normal((CODE_BITS, directions.shape[1])))[0].T
    # No sum can pass 2²⁴, so float32 adds exactly, and a code is the same in any batch and on any threads.
    room = 2**24 / (Level.TOP * _STEPS_A_LEVEL) - len(weights)
    weights = np.rint(weights * room / np.abs(weights).sum(axis=0).clip(1e-300))
    return np.column_stack([means, weights]).astype(np.float32)


def _encode(metric: Metric, records: Records, prototypes: Records, weights: np.ndarray) -> np.ndarray:
    centred = _features(metric, records, prototypes) - weights[:, 0]
    centred[np.isnan(centred)] = 0
    return np.packbits(centred @ weights[:, 1:] > 0, axis=1).view(np.uint64)
