"""Searches a table for its own records, and scores pairs of its rows."""

from collections.abc import Callable

import numpy as np

from fastid.clusters.merging import distinct_pairs, pair_keys
from fastid.decide.evidence import Evidence
from fastid.events import progress
from fastid.fields.reader import ID
from fastid.search.metric import Limits, Metric
from fastid.search.registry import Registry
from fastid.search.segment import SEGMENT_ROWS, Segment
from fastid.threads import map_chunks, spans
from fastid_ext.records import Records

_PAIRS_AT_ONCE = 8192


def numbered(numbers: np.ndarray) -> Records:
    """A column of keys that sort as the numbers do."""
    data = numbers.astype(">u4").view(np.uint8)
    return Records(np.arange(0, len(data) + 1, 4, dtype=np.int64), data, 1)


def with_keys(records: Records, ids: np.ndarray, entities: np.ndarray) -> Records:
    rows = np.arange(len(records))
    columns = [records.take(rows, [column]) for column in range(records.width + ID)]
    return Records.from_columns([*columns, numbered(ids), numbered(entities)])


class Grouped:
    """Records in clusters, each of which a search takes for one person."""

    def __init__(self, metric: Metric, records: Records, clusters: np.ndarray, threads: int | None) -> None:
        self.clusters, self.threads = clusters, threads
        self.records = with_keys(records, np.arange(len(records)), clusters)
        self.segments = [
            Segment.build(metric, self.records.span(rows), threads=threads)
            for rows in spans(len(records), SEGMENT_ROWS)
        ]

    def links(self, metric: Metric, limits: Limits, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct pairs of one of `rows` and the nearest record of each of the nearest other clusters."""
        registry = Registry(metric, self.segments)

        def search(span: slice) -> tuple[np.ndarray, np.ndarray]:
            found = registry.search(self.records.take(rows[span]), limits, hide_self=True)
            return rows[span][found.query_rows], found.places[:, 0] * SEGMENT_ROWS + found.places[:, 1]

        chunks, parts = spans(len(rows), registry.chunk_rows()), [(rows[:0], rows[:0])]
        for span, part in zip(chunks, map_chunks(search, chunks, self.threads), strict=True):
            progress("Searching for duplicates", span.stop, len(rows))
            parts.append(part)
        return distinct_pairs(*map(np.concatenate, zip(*parts, strict=True)))


class Pairs:
    """The log-odds of pairs of rows, each worked out once."""

    def __init__(
        self,
        describe: Callable[[np.ndarray, np.ndarray], Evidence],
        log_odds: Callable[[Evidence], np.ndarray],
        threads: int | None,
    ) -> None:
        self._describe, self._log_odds, self._threads = describe, log_odds, threads
        self._keys, self._scores = np.array([np.iinfo(np.int64).max]), np.zeros(1)

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        keys, back = np.unique(pair_keys(left, right), return_inverse=True)
        places = np.searchsorted(self._keys, keys)
        scores, new = self._scores[places], self._keys[places] != keys
        if new.any():
            chunks = (keys[new_rows] for new_rows in _in_chunks(np.flatnonzero(new)))
            scores[new] = np.concatenate(list(map_chunks(self._score, chunks, self._threads)))
            self._keys = np.insert(self._keys, places[new], keys[new])
            self._scores = np.insert(self._scores, places[new], scores[new])
        return scores[back]

    def _score(self, keys: np.ndarray) -> np.ndarray:
        return self._log_odds(self._describe(keys >> 32, keys & (2**32 - 1)))


def _in_chunks(values: np.ndarray) -> list[np.ndarray]:
    return [values[span] for span in spans(len(values), _PAIRS_AT_ONCE)]
