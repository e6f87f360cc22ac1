"""A cleaned name's cell: its values, and then the marks of its script, generation and order of birth."""

from collections.abc import Sequence

import numpy as np

from fastid.fields.bytewise import first_from
from fastid.fields.several import BETWEEN, joined
from fastid_ext.text.records import Records

MARKS = b"\x1e"  # They follow a cell's values: see names.pxd.
NO_MARKS = b"A.."


def marked(value: bytes, marks: bytes) -> bytes:
    return value if marks == NO_MARKS or not (value or marks[1:3] != b"..") else value + MARKS + marks


def script_of(cell: bytes) -> bytes:
    return (cell.partition(MARKS)[2] or NO_MARKS)[:1]


def newborn_mark(order: int, *, is_girl: bool, is_boy: bool) -> str:
    """The order of birth, or 0, is in the low four bits and the sex in the high ones. Empty for neither."""
    sex = 0x30 if is_girl == is_boy else 0x40 if is_girl else 0x50
    return chr(sex | order) if order or is_girl != is_boy else ""


def telling_marks(cells: Records) -> Records:
    """Those of generation and of birth in each cell of a column, or nothing."""
    starts = first_from(cells, MARKS, cells.offsets[:-1])
    rows = np.flatnonzero(starts < cells.offsets[1:])
    marks = cells.data[starts[rows, None] + [2, 3]]
    kept = (marks != NO_MARKS[1]).any(axis=1)
    sizes = np.bincount(rows[kept] + 1, minlength=len(cells) + 1) * 2
    return Records(np.cumsum(sizes), marks[kept].ravel(), 1)


def with_order(marks: bytes, order: str) -> bytes:
    return marks[:2] + order.encode() + marks[3:] if order else marks


def one_cell(cells: Sequence[bytes]) -> bytes:
    """Several cleaned cells as one."""
    if len(cells) == 1:
        return cells[0]
    return marked(joined(cell.partition(MARKS)[0] for cell in cells), _marks_of(cells))


def whole_name(parts: Sequence[bytes]) -> bytes:
    """The cleaned parts in one cell. Of several values, the first ones go together, and so on."""
    whole = b" ".join(filter(None, parts))
    if MARKS not in whole and BETWEEN not in whole:
        return whole
    lists = [values.split(BETWEEN) for part in parts if (values := part.partition(MARKS)[0])]
    longest = max(map(len, lists), default=0)
    names = (b" ".join(values[min(at, len(values) - 1)] for values in lists) for at in range(longest))
    return marked(joined(names), _marks_of(parts))


def _marks_of(cells: Sequence[bytes]) -> bytes:
    marks = [cell.partition(MARKS)[2] or NO_MARKS for cell in cells] or [NO_MARKS]
    return bytes(max(each[at] for each in marks) for at in range(3)) + b"".join(each[3:] for each in marks)
