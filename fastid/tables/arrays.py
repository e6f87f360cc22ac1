"""Builds and inspects Arrow text columns through their buffers.

`pyarrow.array` and `to_numpy` import pandas when it is installed, which takes longer than most reads.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastid_ext.text.records import Records

_CHUNK_BYTES = 1 << 30


def text_column(cells: Sequence[str]) -> pa.ChunkedArray:
    joined = "".join(cells)
    if joined.isascii():
        data, sizes = joined.encode(), map(len, cells)
    else:
        encoded = [utf8(cell) for cell in cells]
        data, sizes = b"".join(encoded), map(len, encoded)
    offsets = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(np.fromiter(sizes, np.int64, len(cells)), out=offsets[1:])
    buffer = pa.py_buffer(data)
    cuts = [0, *np.searchsorted(offsets, range(_CHUNK_BYTES, len(data), _CHUNK_BYTES)).tolist(), len(cells)]
    chunks = [
        pa.StringArray.from_buffers(
            stop - start,
            pa.py_buffer((offsets[start : stop + 1] - offsets[start]).astype(np.int32)),
            buffer[int(offsets[start]) : int(offsets[stop])],
        )
        for start, stop in pairwise(cuts)
    ]
    return pa.chunked_array(chunks, pa.string())


def text_or_nulls(cells: Sequence[str | None]) -> pa.ChunkedArray:
    is_given, chunks = np.array([cell is not None for cell in cells], bool), []
    for chunk in text_column([cell or "" for cell in cells]).chunks:
        valid, is_given = as_arrow(is_given[: len(chunk)]).buffers()[1], is_given[len(chunk) :]
        chunks.append(pa.Array.from_buffers(pa.string(), len(chunk), [valid, *chunk.buffers()[1:]]))
    return pa.chunked_array(chunks, pa.string())


def utf8(cell: str) -> bytes:
    try:
        return cell.encode()
    except UnicodeEncodeError:  # Half of a surrogate pair is no character.
        return cell.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def text_table(names: Sequence[str], rows: Sequence[Sequence[str]]) -> pa.Table:
    columns = list(zip(*rows, strict=True)) if rows else [()] * len(names)
    return pa.Table.from_arrays([text_column(column) for column in columns], names=list(names))


def offsets_of(chunk: pa.StringArray) -> NDArray[np.int32]:
    """Where each cell starts in the chunk's data buffer, and where the last one ends."""
    if not len(chunk):
        return np.zeros(1, np.int32)
    return np.frombuffer(chunk.buffers()[1], np.int32, len(chunk) + 1, 4 * chunk.offset)


def bytes_of(chunk: pa.StringArray) -> NDArray[np.uint8]:
    return np.frombuffer(chunk.buffers()[2] or b"", np.uint8)


def cell_sizes(column: pa.ChunkedArray) -> NDArray[np.int32]:
    """The length of each cell in bytes."""
    return np.concatenate([np.empty(0, np.int32), *(np.diff(offsets_of(chunk)) for chunk in column.chunks)])


def may_be_blank(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    """Which cells are empty or start with a space or a control character."""
    masks = [np.empty(0, bool)]
    for chunk in column.chunks:
        offsets, data = offsets_of(chunk), bytes_of(chunk)
        mask = offsets[1:] == offsets[:-1]
        if len(data):
            mask |= data.take(offsets[:-1], mode="clip") <= ord(" ")
        masks.append(mask)
    return np.concatenate(masks)


def as_arrow(values: NDArray[np.generic]) -> pa.Array:
    """NumPy numbers or booleans as an Arrow array."""
    data = np.packbits(values.view(np.uint8), bitorder="little") if values.dtype == bool else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def from_cells(cells: Records) -> pa.Array:
    return pa.StringArray.from_buffers(
        len(cells), pa.py_buffer(cells.offsets.astype(np.int32)), pa.py_buffer(cells.data)
    )
