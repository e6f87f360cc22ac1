"""Keeps records as the user wrote them, in compressed Arrow blocks that can be read one at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastid.store.faults import damaged_records

if TYPE_CHECKING:
    import pyarrow as pa

BLOCK_ROWS = 4096


def pack_raw(table: pa.Table) -> dict[str, np.ndarray]:
    import pyarrow as pa

    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    sink, offsets = pa.BufferOutputStream(), [0]
    for start in range(0, len(table) or 1, BLOCK_ROWS):
        # A fresh copy: a slice would carry along bytes of its neighbours, who may have been removed.
        block = table.slice(start, BLOCK_ROWS)
        columns = [pa.concat_arrays(column.chunks or [pa.nulls(0, column.type)]) for column in block.columns]
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_batch(pa.record_batch(columns, schema=table.schema))
        offsets.append(sink.tell())
    return {
        "given.offsets": np.array(offsets, np.int64),
        "given.data": np.frombuffer(sink.getvalue(), np.uint8),
    }


def unpack_raw(arrays: Mapping[str, np.ndarray], rows: np.ndarray) -> pa.Table:
    """These `rows`, in their order."""
    import pyarrow as pa

    from fastid.tables.arrays import as_arrow

    offsets, data = arrays["given.offsets"], arrays["given.data"]
    order = np.argsort(rows, kind="stable")
    blocks, starts = np.unique(rows[order] // BLOCK_ROWS, return_index=True)
    options, parts = pa.ipc.IpcReadOptions(use_threads=False), []
    for block, inside in zip(
        blocks.tolist() or [0], np.split(rows[order] % BLOCK_ROWS, starts[1:]), strict=True
    ):
        stream = pa.py_buffer(data[offsets[block] : offsets[block + 1]])
        try:
            table = pa.ipc.open_stream(stream, options=options).read_all()
            table.validate(full=True)
            whole = np.array_equal(inside, np.arange(len(table)))
            parts.append(table if whole else table.take(as_arrow(inside)))
        except (pa.ArrowException, OSError, ValueError):
            raise damaged_records() from None
    table = pa.concat_tables(parts)
    return table if (rows[:-1] <= rows[1:]).all() else table.take(as_arrow(np.argsort(order)))


def stack_raw(tables: Sequence[pa.Table]) -> pa.Table:
    """One table with every column that any of `tables` has."""
    import pyarrow as pa

    return pa.concat_tables(tables, promote_options="default")


def column_or_nulls(table: pa.Table, name: str) -> pa.ChunkedArray:
    """A column that these records' own table lacked is missing in each."""
    import pyarrow as pa

    return (
        table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(table), pa.string())])
    )
