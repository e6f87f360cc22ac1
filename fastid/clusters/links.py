"""Searches a table for its own records, and scores pairs of its rows."""

from collections.abc import Callable

import numpy as np

from fastid.clusters.merging import pair_keys
from fastid.decide.evidence import COMMON, Evidence
from fastid.events import progress
from fastid.fields.reader import ID
from fastid.search.metric import Limits, Metric
from fastid.search.registry import Registry
from fastid.search.segment import SEGMENT_ROWS, Segment
from fastid.threads import map_chunks, spans
from fastid_ext.features import Describer, Outcome
from fastid_ext.records import Records

_PAIRS_AT_ONCE = 4096


class Grouped:
    """Records in clusters, each of which a search takes for one person."""

    def __init__(self, metric: Metric, records: Records, clusters: np.ndarray, threads: int | None) -> None:
        rows = np.arange(len(records))
        columns = [records.take(rows, [column]) for column in range(records.width + ID)]
        self.clusters, self.threads = clusters, threads
        self.records = Records.from_columns([*columns, _numbered(rows), _numbered(clusters)])
        del columns
        segments = [
            Segment.build(metric, self.records.span(span), threads=threads)
            for span in spans(len(records), SEGMENT_ROWS)
        ]
        self.registry = Registry(metric, segments)

    def links(self, metric: Metric, limits: Limits, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each of `rows`, beside the nearest record of each of the nearest other clusters."""
        registry = Registry(metric, self.registry.segments)

        def search(span: slice) -> tuple[np.ndarray, np.ndarray]:
            found = registry.search(self.records.take(rows[span]), limits, hide_self=True)
            return rows[span][found.query_rows], found.places[:, 0] * SEGMENT_ROWS + found.places[:, 1]

        chunks, left, right = spans(len(rows), registry.chunk_rows()), [rows[:0]], [rows[:0]]
        for span, (asked, found) in zip(chunks, map_chunks(search, chunks, self.threads), strict=True):
            progress("Searching for duplicates", span.stop, len(rows))
            left.append(asked)
            right.append(found)
        return np.concatenate(left), np.concatenate(right)


class Witness:
    """Gives the evidence on pairs of rows. `scale` multiplies the counts of values."""

    def __init__(self, grouped: Grouped, describer: Describer, scale: float = 1.0) -> None:
        self._records, self._describer, self._scale = grouped.records, describer, scale

        def count(span: slice) -> np.ndarray:
            return grouped.registry.count(grouped.records.span(span)).astype(np.int32)

        chunks = spans(len(grouped.records), _PAIRS_AT_ONCE)
        self._counts = np.concatenate(list(map_chunks(count, chunks, grouped.threads)))

    def __call__(self, left: np.ndarray, right: np.ndarray, metric: Metric | None = None) -> Evidence:
        """With no `metric`, the distances are left at zero."""
        records = self._records
        ours, theirs = self._counts[left].astype(np.int64) - 1, self._counts[right].astype(np.int64)
        outcomes, measures, swapped = self._describer.describe(
            records, left, records, right, ours, theirs, self._scale
        )
        same = outcomes == Outcome.SAME  # Unlike a query, the left record is among those counted.
        measures[same, COMMON:] = np.log1p(np.maximum(theirs[same] - 2, 0) * self._scale)[:, None]
        distances = metric.kernel.distances(records, left, records, right) if metric else np.zeros(len(left))
        return Evidence(outcomes, measures, swapped, distances)


class Pairs:
    """The log-odds of pairs of rows, each worked out once."""

    def __init__(self, log_odds: Callable[[np.ndarray, np.ndarray], np.ndarray], threads: int | None) -> None:
        self._log_odds, self._threads = log_odds, threads
        self._keys, self._scores = np.array([np.iinfo(np.int64).max]), np.zeros(1)

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        keys, back = np.unique(pair_keys(left, right), return_inverse=True)
        places = np.searchsorted(self._keys, keys)
        scores, new = self._scores[places], np.flatnonzero(self._keys[places] != keys)
        if len(new):
            chunks = (keys[new[span]] for span in spans(len(new), _PAIRS_AT_ONCE))
            scores[new] = np.concatenate(list(map_chunks(self._score, chunks, self._threads)))
            self._keys = np.insert(self._keys, places[new], keys[new])
            self._scores = np.insert(self._scores, places[new], scores[new])
        return scores[back]

    def _score(self, keys: np.ndarray) -> np.ndarray:
        return self._log_odds(keys >> 32, keys & (2**32 - 1))


def _numbered(numbers: np.ndarray) -> Records:
    """A column of keys that sort as the numbers do."""
    data = numbers.astype(">u4").view(np.uint8)
    return Records(np.arange(0, len(data) + 1, 4, dtype=np.int64), data, 1)
