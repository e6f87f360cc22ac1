"""Takes the ids from a table, unchanged, and checks that each names one row."""

import re
import shlex

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastid.errors import InputError
from fastid.events import notice
from fastid.tables.arrays import as_arrow, bytes_of, may_be_blank, offsets_of
from fastid.tables.columns import find_column, listed

NUMBERED = "#"  # in the place of a column of ids

_STEP_ROWS = 65_536
_ROWS_TO_SUGGEST = 1000
_MIX = np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([(1 << 8 * n_bytes) - 1 for n_bytes in range(9)], np.uint64)


def row_ids(table: pa.Table, column: str | None, *, first_row: int = 0, name: str = "the table") -> pa.Array:
    """The text of `column`; for None, of a column called id, or else the rows' numbers from 1.

    `first_row` is the number of rows that came before this table in a stream.
    """
    found = find_column(table.column_names, column or "id")
    if found is None and column not in (None, NUMBERED):
        raise InputError(
            f"There is no column {column!r} in {name}. Its columns are {listed(table.column_names)}. "
            "Name the one that holds the ids with --id."
        )
    if found is None:
        if not first_row and column is None:
            likely = _likely_ids(table)
            advice = f"{likely!r} looks like its ids. To use it" if likely else "To use one"
            flag = f"--id {shlex.quote(likely)}" if likely else "--id."
            notice(
                f"There is no column 'id' in {name}, so its rows are numbered from 1. {advice}, pass {flag}"
            )
        return as_arrow(np.arange(first_row + 1, first_row + table.num_rows + 1)).cast(pa.string())
    ids = table[found].fill_null("") if table[found].null_count else table[found]
    if (suspects := may_be_blank(ids)).any():
        cells = zip(
            np.flatnonzero(suspects).tolist(), ids.filter(as_arrow(suspects)).to_pylist(), strict=True
        )
        if empty := [first_row + row + 1 for row, cell in cells if not cell.strip()]:
            raise InputError(
                f"Column {found!r} of {name} is empty in {_rows(empty)}. Give every record an id, or "
                f"number the rows with id={NUMBERED!r} (--id '{NUMBERED}')."
            )
    return ids.chunk(0) if ids.num_chunks == 1 else ids.combine_chunks()


def _likely_ids(table: pa.Table) -> str | None:
    """The first column whose cells all differ, and are numbers with the same letters around them."""
    for title, column in zip(table.column_names, table.columns, strict=True):
        cells = column[:_ROWS_TO_SUGGEST].to_pylist()
        if len(set(cells)) == len(cells) >= 5 and all(cells):
            forms = {re.sub(r"\d+", "0", cell) for cell in cells}
            if len(forms) == 1 and forms.pop().count("0") == 1:
                return title
    return None


def check_unique(ids: pa.Array | pa.ChunkedArray, *, first_row: int = 0, name: str = "the table") -> None:
    """Raise an error that names the rows if two of them share an id."""
    ids = ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids
    hashes = np.empty(len(ids), np.uint64)
    for start in range(0, len(ids), _STEP_ROWS):
        hashes[start : start + _STEP_ROWS] = _hashes(ids.slice(start, _STEP_ROWS))
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return
    suspects = repeated.take(np.searchsorted(repeated, hashes), mode="clip") == hashes
    codes = np.asarray(ids.filter(as_arrow(suspects)).dictionary_encode().indices)
    shared = np.flatnonzero(np.bincount(codes) > 1)
    if len(shared):
        rows = np.flatnonzero(suspects)[codes == shared[0]] + first_row + 1
        others = f" {len(shared):,} ids are repeated in all." if len(shared) > 1 else ""
        raise InputError(
            f"The same id is in {_rows(rows.tolist())} of {name}.{others} Give each record an id of its "
            "own; records of one person can share a value in the column 'entity'."
        )


def _hashes(ids: pa.Array) -> NDArray[np.uint64]:
    """A hash of each id, eight bytes at a time. Sorting these takes far less memory than a hash table."""
    if ids.type != pa.string():
        ids = pa.concat_arrays([ids]).cast(pa.string())
    offsets = offsets_of(ids).astype(np.int64)
    data = np.concatenate([bytes_of(ids)[offsets[0] : offsets[-1]], np.zeros(8, np.uint8)])
    words: NDArray[np.uint64] = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    at, left = offsets[:-1] - offsets[0], np.diff(offsets)
    hashes = left.astype(np.uint64) * _MIX
    rows: slice | NDArray[np.intp] = slice(None)
    while len(at):
        mixed = (hashes[rows] ^ (words[at] & _MASKS[np.minimum(left, 8)])) * _MIX
        hashes[rows] = mixed ^ (mixed >> np.uint64(29))
        longer = np.flatnonzero(left > 8)
        rows = longer if isinstance(rows, slice) else rows[longer]
        at, left = at[longer] + 8, left[longer] - 8
    return hashes


def _rows(numbers: list[int]) -> str:
    shown = [str(number) for number in numbers[:5]]
    if len(numbers) > 5:
        shown.append(f"{len(numbers) - 5:,} more")
    return f"row {shown[0]}" if len(shown) == 1 else f"rows {', '.join(shown[:-1])} and {shown[-1]}"
