"""Finishes cleaned names where one part cannot be judged alone: John Doe is nobody, and Mary Doe someone."""

from collections.abc import Sequence

import numpy as np

from fastid.fields.names.kind import MARKS, NO_MARKS, marked, one_cell, whole_name, with_order
from fastid.fields.placeholders import HINTS, MIDDLE_INITIALS, may_be_placeholder, real_full_name, real_name
from fastid.fields.several import BETWEEN
from fastid_ext.index.encoding import distinct
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import Tidier

_WITHOUT_HINTS = Tidier(b" " * 33 + bytes(range(33, 256)), words=[(hint, "") for hint in HINTS])


def is_suspect(cell: bytes, at: int) -> bool:
    """Of the given, middle or family name: 0, 1 or 2. `real_parts` changes nothing unless one is."""
    name = cell.decode()  # `str.split` takes MARKS and BETWEEN for spaces.
    return may_be_placeholder(name) and not (at == 1 and name in MIDDLE_INITIALS)


def real_parts(parts: Sequence[bytes]) -> list[bytes]:
    """The given, middle and family name without placeholders. A newborn's letter becomes a mark."""
    (given, middle, family), marks = zip(*(part.partition(MARKS)[::2] for part in parts), strict=True)
    givens, middles, families = (part.decode().split(BETWEEN.decode()) for part in (given, middle, family))
    if len(givens) == len(middles) == len(families) == 1:  # A placeholder may run across the parts.
        whole = " ".join(filter(None, (givens[0], middles[0], families[0])))
        left, order = real_full_name(whole)
        if middle and left != whole and left in ("", families[0]):
            givens, middles, families = [""], [""], [left]
            marks = (with_order(marks[0] or NO_MARKS, order), *marks[1:])
    pairs = [real_name(name, families[0]) for name in givens]
    families = [real_name(givens[0], name).family for name in families]
    order = next((pair.birth_order for pair in pairs if pair.birth_order), "")
    kept = [pair.given for pair in pairs], [real_name(name, "x y").given for name in middles], families
    return [
        marked(one_cell([value.encode() for value in values]), with_order(own or NO_MARKS, order * (not at)))
        for at, (values, own) in enumerate(zip(kept, marks, strict=True))
    ]


def real_columns(columns: Sequence[Records]) -> list[Records]:
    """`real_parts` for the three columns of a table."""
    suspect = np.zeros(len(columns[0]), bool)
    for at, column in enumerate(columns):
        codes, offsets, data = distinct(column, 0)
        cells = Records(offsets.astype(np.int64), data, 1)
        flags = np.diff(_WITHOUT_HINTS.column(cells).offsets) < np.diff(cells.offsets)
        flags[flags] = [is_suspect(cell, at) for cell in cells.take(np.flatnonzero(flags)).column(0)]
        suspect |= flags[codes]
    if not len(rows := np.flatnonzero(suspect)):
        return list(columns)
    order = np.arange(len(suspect))
    order[rows] = len(order) + np.arange(len(rows))
    real = zip(
        *map(real_parts, zip(*(column.take(rows).column(0) for column in columns), strict=True)), strict=True
    )
    return [
        Records.concatenate([column, Records.from_cells(list(cells), 1)]).take(order)
        for column, cells in zip(columns, real, strict=True)
    ]


def whole_column(columns: Sequence[Records]) -> Records:
    return Records.from_cells(list(map(whole_name, zip(*(c.column(0) for c in columns), strict=True))), 1)
