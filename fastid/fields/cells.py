"""Brings a column of text into the kernels' form, and works on each distinct cell once."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from fastid_ext.index.encoding import distinct
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    import pyarrow as pa


def as_records(column: pa.ChunkedArray | pa.Array) -> Records:
    """The UTF-8 of a column of text as a batch of width 1, in which a null is empty."""
    from fastid.tables.arrays import bytes_of, offsets_of

    parts = []
    for chunk in getattr(column, "chunks", [column]):
        offsets = offsets_of(chunk).astype(np.int64)
        if chunk.null_count:  # Arrow lets a null keep bytes of its own.
            valid = np.unpackbits(np.frombuffer(chunk.buffers()[0], np.uint8), bitorder="little")
            if np.diff(offsets)[valid[chunk.offset : chunk.offset + len(chunk)] == 0].any():
                parts.append(as_records(chunk.fill_null("")))
                continue
        parts.append(Records(offsets - offsets[0], bytes_of(chunk)[offsets[0] : offsets[-1]], 1))
    return Records.concatenate(parts or [Records.from_cells([], 1)])


def distinct_cells(cells: Records) -> tuple[list[str], np.ndarray]:
    """The distinct cells, and the position among them of each row's."""
    codes, offsets, data = distinct(cells, 0)
    return [cell.decode() for cell in Records(offsets.astype(np.int64), data, 1).column(0)], codes


def replaced(cells: Records, rows: np.ndarray, raw: Records, make: Callable[[str], bytes]) -> Records:
    """`cells`, with these `rows` made anew from those of `raw`, once for each distinct text."""
    if not len(rows):
        return cells
    texts, positions = distinct_cells(raw.take(rows))
    order = np.arange(len(cells))
    order[rows] = len(cells) + positions.astype(np.int64)
    new = Records.from_cells([make(text) for text in texts], 1)
    return Records.concatenate([cells, new]).take(order)
