"""The records that are being grouped, in an order that depends on nothing but their values."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fastid.events import progress
from fastid.fields.records import ID, with_keys
from fastid.fields.schema import Schema
from fastid.resolve.constraints import Facts
from fastid.resolve.groups import NO_LINKS, Links, first_equal, named_by_first, numbered
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid.store.segment import SEGMENT_ROWS
from fastid.threads import map_chunks, spans, spread
from fastid_ext.index.encoding import row_hashes
from fastid_ext.index.segment import Segments
from fastid_ext.text.records import Records

_ROWS_AT_ONCE, _QUERIES_AT_ONCE = 65_536, 2048


class Neighbours(NamedTuple):
    """Pairs of rows in 32 bits, the earlier first. A later row's lie together, the nearest first."""

    pairs: Links
    distances: np.ndarray


def canonical_order(records: Records) -> np.ndarray:
    """The fullest first. Ids order only the records that are alike in all else."""
    n_fields = records.width + ID
    values, ids, entities = (
        row_hashes(records, *columns)
        for columns in ((0, n_fields), (n_fields, n_fields + 1), (n_fields + 1, n_fields + 2))
    )
    lacking = [
        (records.span(rows).sizes()[:, :ID] == 0).sum(axis=1, dtype=np.uint8) for rows in _runs(len(records))
    ]
    order = np.lexsort((values, np.concatenate(lacking)))
    is_same = np.diff(values[order]) == 0  # Few are, so only these are sorted by their keys.
    alike = np.flatnonzero(np.append(is_same, False) | np.append(False, is_same))
    runs, rows = np.cumsum(np.append(True, ~is_same))[alike], order[alike]
    order[alike] = rows[np.lexsort((ids[rows], entities[rows], runs))]
    return order


class Pool:
    """Row i is row order[i] of the records given. Its id is i, and its entity its tied cluster, if any.

    So whatever depends on a row's number, such as a tie or a sample, is the same for any order of arrival.
    """

    def __init__(self, fields: Schema, records: Records, facts: Facts, threads: int | None) -> None:
        self.order, self.fields, self.threads = canonical_order(records), fields, threads
        self.facts, self.rows = facts.reordered(self.order), np.arange(len(records))
        self.records = _renamed(records, self.order, self.facts.tied, threads)

    @cached_property
    def registry(self) -> Registry:
        return Registry.build(self.fields, self.records, self.threads)

    @cached_property
    def copies(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Many copies of a record would each find all the others. So two are searched, and the rest follow.

        These are the rest, and for each the first and the second.
        """
        rows, tied, (bounds, apart, _) = self.rows, self.facts.tied, self.facts.for_the_model
        if len(rows) < 3:
            return rows[:0], rows[:0], rows[:0]
        unique = (
            (np.bincount(tied)[tied] > 1) | self.facts.idle | bounds.crossed(rows, bounds, rows).any(axis=1)
        )
        unique[np.concatenate(apart)] = True
        limits = np.ascontiguousarray(np.hstack(bounds))
        cells = Records(np.arange(len(rows) + 1) * limits[0].nbytes, limits.ravel().view(np.uint8), 1)
        values = _first_copies(self.records)
        firsts = first_equal(Records.from_columns([numbered(values), cells]), unique=unique)
        seconds = named_by_first(np.where(firsts == rows, len(rows), firsts))
        rest = np.flatnonzero((firsts != rows) & (seconds != rows))
        return rest, firsts[rest], seconds[rest]

    @cached_property
    def searched(self) -> np.ndarray:
        """The rows but for those copies and the idle ones."""
        return np.setdiff1d(np.flatnonzero(~self.facts.idle), self.copies[0], assume_unique=True)

    def neighbours(self, metric: Metric, limits: Limits) -> Neighbours:
        """Each searched row beside its exact nearest among those before it, but for those it is tied to."""
        if len(self.searched) < 2:
            return Neighbours(NO_LINKS, np.zeros(0))
        hidden = np.column_stack(np.divmod(np.delete(self.rows, self.searched), SEGMENT_ROWS))
        registry = self.registry.without(hidden) if len(hidden) else self.registry
        # Rows that share a value read the same lists. Asked in turn, a million take a third less time.
        weightiest = metric.matrix.sum(axis=1).argmax()
        codes = np.concatenate([segment.arrays["codes"][:, weightiest] for segment in registry.segments])
        asking = self.searched[np.argsort(codes[self.searched], kind="stable")]
        work = partial(_earlier_neighbours, Retriever(metric, registry), limits, self.records)
        chunks, parts = spans(len(asking), _QUERIES_AT_ONCE), []
        for span, hits in zip(
            chunks, spread(work, [asking[span] for span in chunks], self.threads), strict=True
        ):
            progress("Searching for duplicates", span.stop, len(asking))
            parts.append(hits)
        earlier, later, distances = map(np.concatenate, zip(*parts, strict=True))
        return Neighbours((earlier, later), distances)

    def count(self, clusters: np.ndarray) -> np.ndarray:
        """For each cell, and each word of a whole name, how many clusters hold it."""
        clusters = clusters.copy()
        clusters[self.copies[0]] = clusters[self.copies[2]]
        views = [
            segment.view.counting(clusters[at * SEGMENT_ROWS :][: segment.n_rows], len(clusters))
            for at, segment in enumerate(self.registry.segments)
        ]
        counting = Segments(views, [field.comparison for field in self.fields])

        def some(rows: slice) -> np.ndarray:
            codes = self.registry.segments[0].arrays["codes"][rows] if len(views) == 1 else None
            return counting.count(self.records.span(rows), True, codes).astype(np.int32)

        return np.concatenate(list(map_chunks(some, _runs(len(clusters)), self.threads)))


def _runs(n_rows: int) -> list[slice]:
    return spans(n_rows, _ROWS_AT_ONCE) or [slice(0, 0)]


def _renamed(records: Records, order: np.ndarray, tied: np.ndarray, threads: int | None) -> Records:
    is_tied = np.bincount(tied)[tied] > 1

    def some(rows: slice) -> Records:
        keys = numbered(tied[rows][is_tied[rows]])
        entities = Records(np.append(0, 4 * np.cumsum(is_tied[rows])), keys.data, 1)
        return with_keys(records.take(order[rows]), numbered(np.arange(rows.start, rows.stop)), entities)

    return Records.concatenate(list(map_chunks(some, _runs(len(order)), threads)))


def _first_copies(records: Records) -> np.ndarray:
    """For each row, the first with the same values. The canonical order has them side by side."""
    n_fields, firsts = records.width + ID, np.arange(len(records))
    is_same = np.diff(row_hashes(records, 0, n_fields)) == 0
    rows = np.flatnonzero(np.append(is_same, False) | np.append(False, is_same))
    firsts[rows] = rows[first_equal(records.take(rows, range(n_fields)))]
    return firsts


def _earlier_neighbours(
    retriever: Retriever, limits: Limits, records: Records, rows: np.ndarray
) -> tuple[np.ndarray, ...]:
    found = retriever.search_before(records.take(rows), rows, limits)
    earlier = found.places[:, 0] * SEGMENT_ROWS + found.places[:, 1]
    return (
        earlier.astype(np.int32),
        rows[found.query_rows].astype(np.int32),
        found.distances.astype(np.float32),
    )
