"""Gives the stored records back as they were written."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fastid.store.packing import verify
from fastid.store.raw import column_or_nulls
from fastid.store.registry import Registry
from fastid.store.snapshot import Snapshot
from fastid.tables.lists import list_items, lists_in
from fastid.threads import spans

EXPORT_ROWS = 65_536


def export_batches(snapshot: Snapshot) -> Iterator[pa.Table]:
    """At least one table, all with the same columns.

    A column that was given any list holds lists.
    """
    for segment in snapshot.registry.segments:
        verify(segment)
    listed: set[str] = set()
    for table in _raw_batches(snapshot):
        unseen = set(table.column_names) - listed - {snapshot.id_column, snapshot.entity_column}
        listed |= {name for name in unseen if any(any(items) for _, items in lists_in(table[name]))}
    for table in _raw_batches(snapshot):
        columns = {name: column_or_nulls(table, name) for name in snapshot.columns}
        columns |= {name: _as_lists(columns[name]) for name in listed}
        yield pa.Table.from_arrays(list(columns.values()), list(columns))


def in_order(registry: Registry) -> np.ndarray:
    """The places of all the records, the oldest first."""
    places = registry.places()
    return places[np.argsort(registry.arrivals(places), kind="stable")]


def _raw_batches(snapshot: Snapshot) -> Iterator[pa.Table]:
    places = in_order(snapshot.registry)
    for rows in spans(len(places), EXPORT_ROWS) or [slice(0, 0)]:
        yield snapshot.registry.raw(places[rows])


def _as_lists(column: pa.ChunkedArray) -> pa.Array:
    lists = [list_items(cell) or [cell] if cell else None for cell in column.to_pylist()]
    return pa.array(lists, pa.list_(pa.string()))
