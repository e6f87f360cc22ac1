"""Gives the stored records back as they were written."""

from collections.abc import Iterator

import pyarrow as pa

from fastid.store.packing import verify
from fastid.store.snapshot import Snapshot
from fastid.threads import spans

EXPORT_ROWS = 65_536


def export_batches(snapshot: Snapshot) -> Iterator[pa.Table]:
    """At least one table, all with the same columns."""
    for segment in snapshot.registry.segments:
        verify(segment)
    for segment in snapshot.registry.segments:
        live = segment.live_rows()
        for rows in spans(len(live), EXPORT_ROWS) or [slice(0, 0)]:
            table = segment.raw(live[rows])
            present, nothing = set(table.column_names), pa.nulls(len(table), pa.string())
            columns = [table[name] if name in present else nothing for name in snapshot.columns]
            yield pa.Table.from_arrays(columns, list(snapshot.columns))
