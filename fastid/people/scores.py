"""Scores pairs of a table's own rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastid.fields.schema import Schema
from fastid.model.evidence import COMMON, Evidence
from fastid.model.searcher import Searcher
from fastid.people.groups import distinct, pair_keys
from fastid.threads import map_chunks, spans
from fastid_ext.compare import Outcome
from fastid_ext.index import encoding
from fastid_ext.text.records import Records

_MARKS = 0x1E  # In a cleaned cell this byte starts the marks, and the next one parts two values.
_PAIRS_AT_ONCE = 4096


def pair_features(
    records: Records,
    searcher: Searcher,
    clusters: np.ndarray,
    threads: int | None,
    elsewhere: np.ndarray | int = 0,
) -> Callable[[np.ndarray, np.ndarray], Evidence]:
    """Gives the evidence on pairs of rows. A value's count is the clusters that hold it.

    `elsewhere` holds, for each cell, how many people beyond these records hold its value.
    """
    fields = searcher.retriever.metric.fields
    counts = holders(fields, records, clusters, threads) + elsewhere
    if searcher.describer.n_extras:  # The words of a whole name are counted by record.
        counts = np.hstack([counts, searcher.retriever.count(records, words=True)[:, len(fields) :]])
    return partial(evidence_within, searcher, records, counts)


def evidence_within(
    searcher: Searcher, records: Records, counts: np.ndarray, left: np.ndarray, right: np.ndarray
) -> Evidence:
    """Unlike a query, the left record is among those that `counts` counted."""
    ours, theirs = counts[left].astype(np.int64) - 1, counts[right].astype(np.int64)
    evidence = searcher.describe(records, left, records.take(right), counts=(ours, theirs))
    same = evidence.outcomes == Outcome.SAME
    others = np.maximum(theirs[:, : same.shape[1]][same] - 2, 0) * searcher.count_scale
    evidence.measures[same, COMMON:] = np.log1p(others)[:, None]
    return evidence


def holders(
    fields: Schema, records: Records, clusters: np.ndarray, threads: int | None, start: int = 0
) -> np.ndarray:
    """For each cell, how many clusters hold its commonest value, by their rows from `start` on."""
    rows, packed = np.arange(len(clusters)), np.array([field.comparison.has_axes for field in fields])

    def count(some: np.ndarray) -> np.ndarray:
        cells = records.take(rows, some)
        owners, values = _values_in(Records(cells.offsets, cells.data, 1), np.tile(packed[some], len(rows)))
        codes = encoding.distinct(values, 0)[0].astype(np.int64)
        row_of, field_of = np.divmod(owners, len(some))
        keys = codes * len(some) + field_of
        held = distinct((keys << 32 | clusters[row_of])[(row_of >= start) & (codes > 0)]) >> 32
        counts = np.zeros(len(rows) * len(some), np.int32)
        np.maximum.at(
            counts, owners, np.bincount(held, minlength=keys.max(initial=0) + 1).astype(np.int32)[keys]
        )
        return counts.reshape(len(rows), len(some))

    numbers = np.arange(len(fields))
    if len(rows) < _PAIRS_AT_ONCE:
        return count(numbers)
    return np.hstack(list(map_chunks(count, numbers[:, None], threads)))


def _values_in(cells: Records, packed: np.ndarray) -> tuple[np.ndarray, Records]:
    """Each value's cell, and the values. A cell of `packed` numbers is one value, and marks are none."""
    data, offsets = cells.data[: cells.offsets[-1]], cells.offsets
    cuts = np.flatnonzero(data >> 1 == _MARKS >> 1)
    cuts = cuts[~packed[np.searchsorted(offsets, cuts, "right") - 1]]
    if not len(cuts):
        return np.arange(len(cells)), cells
    ends = distinct(np.concatenate([offsets, cuts, cuts + 1]))
    owners = np.searchsorted(offsets, ends[:-1], "right") - 1
    marks_at, marked = offsets[1:].copy(), cuts[data[cuts] == _MARKS]
    np.minimum.at(marks_at, np.searchsorted(offsets, marked, "right") - 1, marked)
    kept = np.flatnonzero((ends[:-1] < marks_at[owners]) & ~np.isin(ends[:-1], cuts))
    return owners[kept], Records(ends, cells.data, 1).take(kept)


class CachedScores:
    """The log-odds of pairs of rows, each worked out once."""

    def __init__(self, log_odds: Callable[[np.ndarray, np.ndarray], np.ndarray], threads: int | None) -> None:
        self._log_odds, self._threads = log_odds, threads
        self._keys, self._scores = np.array([np.iinfo(np.int64).max]), np.zeros(1)

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        keys = pair_keys(left, right)
        places = np.searchsorted(self._keys, keys) if len(keys) < _PAIRS_AT_ONCE else None
        if places is not None and (self._keys[places] == keys).all():
            return self._scores[places]
        keys, back = np.unique(keys, return_inverse=True)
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
