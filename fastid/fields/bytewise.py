"""Array operations on a column of cells: a batch of width 1."""

from collections.abc import Sequence

import numpy as np

from fastid_ext.text.records import Records


def rows_at(cells: Records, positions: np.ndarray) -> np.ndarray:
    """Which cells hold any of these positions of the data."""
    found = np.zeros(len(cells), bool)
    found[np.searchsorted(cells.offsets, positions, side="right") - 1] = True
    return found


def positions_of(cells: Records, symbols: bytes) -> np.ndarray:
    table = bytes(symbol in symbols for symbol in range(256))
    return np.flatnonzero(np.frombuffer(_data(cells).tobytes().translate(table), bool))


def holding(cells: Records, phrase: bytes) -> np.ndarray:
    """Which cells hold `phrase`. It is quickest if the first symbol is rare."""
    data = _data(cells)
    at = np.flatnonzero(data[: max(len(data) - len(phrase) + 1, 0)] == phrase[0])
    for step, symbol in enumerate(phrase[1:], 1):
        at = at[data[at + step] == symbol]
    ends = cells.offsets[np.searchsorted(cells.offsets, at, side="right")]
    return rows_at(cells, at[at + len(phrase) <= ends])


def symbols_at(cells: Records, position: int) -> np.ndarray:
    """Each cell's byte at `position`, which counts from the end if it is negative. Zero beyond the cell."""
    starts, ends = cells.offsets[:-1], cells.offsets[1:]
    at = (starts if position >= 0 else ends) + position
    return np.where(
        (starts <= at) & (at < ends), cells.data.take(at, mode="clip") if len(cells.data) else 0, 0
    )


def first_from(cells: Records, symbols: bytes, starts: np.ndarray) -> np.ndarray:
    """Each cell's first position from its `starts` on that holds one of `symbols`, or else its end."""
    at = np.append(positions_of(cells, symbols), cells.offsets[-1])
    return np.minimum(at[np.searchsorted(at, starts)], cells.offsets[1:])


def rearranged(cells: Records, cuts: Sequence[np.ndarray], order: Sequence[int]) -> Records:
    """Cuts each cell at these rising positions of the data, and joins the pieces that `order` names."""
    offsets = np.append(np.column_stack([cells.offsets[:-1], *cuts]).ravel(), cells.offsets[-1])
    pieces = Records(offsets, cells.data, len(cuts) + 1).take(np.arange(len(cells)), order)
    return Records(pieces.offsets[:: len(order)].copy(), pieces.data, 1)


def without(cells: Records, symbol: bytes, rows: np.ndarray) -> Records:
    """Drops `symbol` from the cells for which `rows` is true."""
    at = np.flatnonzero(_data(cells) == symbol[0])
    at = at[rows[np.searchsorted(cells.offsets, at, side="right") - 1]]
    return Records(cells.offsets - np.searchsorted(at, cells.offsets), np.delete(_data(cells), at), 1)


def _data(cells: Records) -> np.ndarray:
    return cells.data[: cells.offsets[-1]]
