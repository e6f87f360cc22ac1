"""Keeps records as the user wrote them, in compressed blocks that can be read one at a time.

A block holds its rows' cells one after another. Each ends in a byte that UTF-8 never uses.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from fastid.fields.cells import as_records
from fastid.store.faults import damaged_records
from fastid.threads import spans
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

BLOCK_ROWS = 128  # One record costs a block's unpacking, and smaller blocks compress less well.

_END_OF_NULL, _END_OF_TEXT = 0xFE, 0xFF
_BLOCKS_AT_ONCE = 64


def pack_raw(table: pa.Table) -> dict[str, np.ndarray]:
    import pyarrow as pa

    codec, blocks, sizes = pa.Codec("zstd"), [], []
    for rows in spans(len(table), _BLOCKS_AT_ONCE * BLOCK_ROWS):
        cells = Records.from_columns([part for column in table[rows].columns for part in _ended(column)])
        for start, stop in pairwise([*cells.offsets[: -1 : BLOCK_ROWS * cells.width], cells.offsets[-1]]):
            blocks.append(codec.compress(cells.data[start:stop], asbytes=True))
            sizes.append(stop - start)
    return {
        "given.titles": np.frombuffer(json.dumps(table.column_names).encode(), np.uint8),
        "given.sizes": np.array(sizes, np.int64),
        "given.offsets": np.cumsum([0, *map(len, blocks)], dtype=np.int64),
        "given.data": np.frombuffer(b"".join(blocks), np.uint8),
    }


def _ended(column: pa.ChunkedArray) -> tuple[Records, Records]:
    ends = np.full(len(column), _END_OF_TEXT, np.uint8)
    if column.null_count:
        flags = column.is_null().combine_chunks()
        bits = np.unpackbits(np.frombuffer(flags.buffers()[1], np.uint8), bitorder="little")
        ends -= bits[flags.offset :][: len(ends)]
    return as_records(column), Records(np.arange(len(ends) + 1), ends, 1)


def unpack_raw(arrays: Mapping[str, np.ndarray], rows: np.ndarray) -> pa.Table:
    """These `rows`, in their order."""
    import pyarrow as pa

    from fastid.tables.arrays import as_arrow

    titles, order = _titles(arrays["given.titles"].tobytes()), np.argsort(rows, kind="stable")
    parts = [pa.Table.from_arrays([pa.nulls(0, pa.string())] * len(titles), list(titles))] * (not len(rows))
    for cells, inside in _in_runs(arrays, rows[order], len(titles)):
        columns = []
        for at in range(len(titles)):
            texts, ends = cells.take(inside, [2 * at]), cells.offsets[2 * at + 1 :: cells.width][inside]
            valid = np.packbits(cells.data[ends] == _END_OF_TEXT, bitorder="little")
            buffers = map(pa.py_buffer, (valid, texts.offsets.astype(np.int32), texts.data))
            columns.append(pa.Array.from_buffers(pa.string(), len(inside), list(buffers)))
        parts.append(pa.Table.from_arrays(columns, list(titles)))
    try:
        (table := pa.concat_tables(parts)).validate(full=True)
    except pa.ArrowException:
        raise damaged_records() from None
    return table if (rows[:-1] <= rows[1:]).all() else table.take(as_arrow(np.argsort(order)))


def unpack_row(arrays: Mapping[str, np.ndarray], row: int) -> dict[str, str | None]:
    """What `unpack_raw` gives for one row, in a tenth of the time."""
    titles, (number, inside) = _titles(arrays["given.titles"].tobytes()), divmod(row, BLOCK_ROWS)
    block, first = _block(arrays, number), inside * len(titles)
    ends = (np.frombuffer(block, np.uint8) >= _END_OF_NULL).nonzero()[0]
    bounds = [int(ends[first - 1]) if 0 < first <= len(ends) else -1, *ends[first:][: len(titles)].tolist()]
    try:
        cells = [block[a + 1 : b].decode() if block[b] == _END_OF_TEXT else None for a, b in pairwise(bounds)]
        return dict(zip(titles, cells, strict=True))
    except ValueError:
        raise damaged_records() from None


def _in_runs(
    arrays: Mapping[str, np.ndarray], rows: np.ndarray, width: int
) -> Iterator[tuple[Records, np.ndarray]]:
    """Some blocks' cells, each followed by its end, and where the ascending `rows` lie in them."""
    numbers, which = np.unique(rows // BLOCK_ROWS, return_inverse=True)
    for run in spans(len(numbers), _BLOCKS_AT_ONCE):
        data = np.frombuffer(b"".join([_block(arrays, number) for number in numbers[run].tolist()]), np.uint8)
        ends, own = (
            np.flatnonzero(data >= _END_OF_NULL),
            slice(*np.searchsorted(which, [run.start, run.stop])),
        )
        inside = (which[own] - run.start) * BLOCK_ROWS + rows[own] % BLOCK_ROWS
        if len(ends) % width or len(ends) <= inside[-1] * width:
            raise damaged_records()
        offsets = np.zeros(2 * len(ends) + 1, np.int64)
        offsets[1::2], offsets[2::2] = ends, ends + 1
        yield Records(offsets, data, 2 * width), inside


def _block(arrays: Mapping[str, np.ndarray], number: int) -> bytes:
    import pyarrow as pa

    start, stop = arrays["given.offsets"][number : number + 2].tolist()
    if not 0 < (size := int(arrays["given.sizes"][number])) < 2**31:
        raise damaged_records()
    try:
        return pa.Codec("zstd").decompress(arrays["given.data"][start:stop], size, asbytes=True)
    except (pa.ArrowException, OSError):
        raise damaged_records() from None


@lru_cache(maxsize=256)
def _titles(text: bytes) -> tuple[str, ...]:
    try:
        return tuple(json.loads(text))
    except ValueError:
        raise damaged_records() from None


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
