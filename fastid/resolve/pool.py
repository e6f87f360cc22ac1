"""The records that are being grouped, in an order that depends on nothing but their values."""

from functools import cached_property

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
from fastid_ext.index.encoding import row_hashes
from fastid_ext.index.segment import Segments
from fastid_ext.text.records import Records


def canonical_order(records: Records) -> np.ndarray:
    """The fullest first. Ids order only the records that are alike in all else."""
    n_fields = records.width + ID
    values, ids, entities = (
        row_hashes(records, *columns)
        for columns in ((0, n_fields), (n_fields, n_fields + 1), (n_fields + 1, n_fields + 2))
    )
    return np.lexsort((ids, entities, values, (records.sizes()[:, :ID] == 0).sum(axis=1)))


class Pool:
    """Row i is row order[i] of the records given. Its id is i, and its entity its tied cluster.

    So whatever depends on a row's number, such as a tie or a sample, is the same for any order of arrival.
    """

    def __init__(self, fields: Schema, records: Records, facts: Facts, threads: int | None) -> None:
        self.order, self.fields, self.threads = canonical_order(records), fields, threads
        self.facts, self.rows = facts.reordered(self.order), np.arange(len(records))
        self.records = with_keys(records.take(self.order), numbered(self.rows), numbered(self.facts.tied))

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
        values = first_equal(self.records.take(rows, range(len(self.fields))))
        firsts = first_equal(Records.from_columns([numbered(values), cells]), unique=unique)
        seconds = named_by_first(np.where(firsts == rows, len(rows), firsts))
        rest = np.flatnonzero((firsts != rows) & (seconds != rows))
        return rest, firsts[rest], seconds[rest]

    @cached_property
    def searched(self) -> np.ndarray:
        """The rows but for those copies and the idle ones."""
        return np.setdiff1d(np.flatnonzero(~self.facts.idle), self.copies[0], assume_unique=True)

    def neighbours(self, metric: Metric, limits: Limits, rows: np.ndarray) -> tuple[Links, np.ndarray]:
        """Each of `rows` beside its exact nearest searched rows that it is not tied to, and how far."""
        if len(self.searched) < 2 or not len(rows):
            return NO_LINKS, np.zeros(0)
        hidden = np.column_stack(np.divmod(np.delete(self.rows, self.searched), SEGMENT_ROWS))
        retriever = Retriever(metric, self.registry.without(hidden) if len(hidden) else self.registry)
        asking, places, distances = nearest(retriever, limits, self.records, rows, self.threads)
        return (asking, places[:, 0] * SEGMENT_ROWS + places[:, 1]), distances

    def count(self, clusters: np.ndarray) -> np.ndarray:
        """For each cell, and each word of a whole name, how many clusters hold it."""
        clusters = clusters.copy()
        clusters[self.copies[0]] = clusters[self.copies[2]]
        views = [
            segment.view.counting(clusters[at * SEGMENT_ROWS :][: segment.n_rows], len(clusters))
            for at, segment in enumerate(self.registry.segments)
        ]
        return Segments(views, [field.comparison for field in self.fields]).count(self.records, True)


def nearest(
    retriever: Retriever, limits: Limits, records: Records, rows: np.ndarray, threads: int | None
) -> tuple[np.ndarray, ...]:
    """For each hit: which of `rows` asked, the place, and the distance. Their own entities are hidden."""

    def work(span: slice) -> tuple[int, tuple[np.ndarray, ...]]:
        found = retriever.search(records.take(rows[span]), limits, hide_self=True)
        return span.stop, (rows[span][found.query_rows], found.places, found.distances)

    parts = []
    for n_done, hits in retriever.in_chunks(work, len(rows), threads):
        progress("Searching for duplicates", n_done, len(rows))
        parts.append(hits)
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
