"""Searches a table for its own records."""

from collections.abc import Callable

import numpy as np

from fastid.events import progress
from fastid.fields.records import with_keys
from fastid.fields.schema import Schema
from fastid.people.groups import Links, numbered
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid.store.segment import SEGMENT_ROWS
from fastid_ext.text.records import Records

Queries = Callable[[np.ndarray], Records]  # makes them from rows, a chunk at a time


class Grouped:
    """Records in clusters, each of which a search takes for one person."""

    def __init__(self, fields: Schema, records: Records, clusters: np.ndarray, threads: int | None) -> None:
        self.clusters, self.threads = clusters, threads
        self.records = with_keys(records, numbered(np.arange(len(records))), numbered(clusters))
        self.registry = Registry.build(fields, self.records, threads)

    def links(self, metric: Metric, limits: Limits, rows: np.ndarray) -> Links:
        """Each of `rows`, beside the nearest record of each of the nearest other clusters."""
        return self.search(metric, limits, rows, self.records.take)

    def search(self, metric: Metric, limits: Limits, rows: np.ndarray, queries: Queries) -> Links:
        asked, places = search(Retriever(metric, self.registry), limits, rows, queries, self.threads)
        return asked, places[:, 0] * SEGMENT_ROWS + places[:, 1]


def search(
    retriever: Retriever, limits: Limits, rows: np.ndarray, queries: Queries, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each hit, the row that asked and the place found. A query's own id and entity are hidden."""

    def work(span: slice) -> tuple[int, np.ndarray, np.ndarray]:
        found = retriever.search(queries(rows[span]), limits, hide_self=True)
        return span.stop, rows[span][found.query_rows], found.places

    left, right = [], []
    for n_done, asked, found in retriever.in_chunks(work, len(rows), threads):
        progress("Searching for duplicates", n_done, len(rows))
        left.append(asked)
        right.append(found)
    return np.concatenate(left), np.concatenate(right)
