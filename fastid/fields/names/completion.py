"""Finishes cleaned names where one part cannot be judged alone: John Doe is nobody, and Mary Doe someone."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fastid.fields.names.marks import MARKS, NO_MARKS, marked, one_cell, whole_name, with_order
from fastid.fields.names.standins import StandIns
from fastid.fields.several import BETWEEN
from fastid_ext.index.encoding import distinct
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import Tidier


@lru_cache(maxsize=4)
def _without(words: frozenset[str]) -> Tidier:
    return Tidier(b" " * 33 + bytes(range(33, 256)), words=[(word, "") for word in words])


def is_suspect(stand_ins: StandIns, cell: bytes, at: int) -> bool:
    """Of the given, middle or family name: 0, 1 or 2. `real_parts` changes nothing unless one is."""
    name = cell.decode()  # `str.split` takes MARKS and BETWEEN for spaces.
    return stand_ins.may_be_placeholder(name) and not (at == 1 and name in stand_ins.middle_initials)


def real_parts(stand_ins: StandIns, parts: Sequence[bytes]) -> list[bytes]:
    """The given, middle and family name without placeholders. A newborn's letter becomes a mark."""
    (given, middle, family), marks = zip(*(part.partition(MARKS)[::2] for part in parts), strict=True)
    givens, middles, families = (part.decode().split(BETWEEN.decode()) for part in (given, middle, family))
    if len(givens) == len(middles) == len(families) == 1:  # A placeholder may run across the parts.
        whole = " ".join(filter(None, (givens[0], middles[0], families[0])))
        left, order = stand_ins.real_full_name(whole)
        if middle and left != whole and left in ("", families[0]):
            givens, middles, families = [""], [""], [left]
            marks = (with_order(marks[0] or NO_MARKS, order), *marks[1:])
    pairs = [stand_ins.real_name(name, families[0]) for name in givens]
    families = [stand_ins.real_name(givens[0], name).family for name in families]
    order = next((pair.birth_order for pair in pairs if pair.birth_order), "")
    kept = (
        [pair.given for pair in pairs],
        [stand_ins.real_name(name, "x y").given for name in middles],
        families,
    )
    return [
        marked(one_cell([value.encode() for value in values]), with_order(own or NO_MARKS, order * (not at)))
        for at, (values, own) in enumerate(zip(kept, marks, strict=True))
    ]


def real_columns(stand_ins: StandIns, columns: Sequence[Records]) -> list[Records]:
    """`real_parts` for the three columns of a table."""
    suspect = np.zeros(len(columns[0]), bool)
    for at, column in enumerate(columns):
        codes, offsets, data = distinct(column, 0)
        cells = Records(offsets.astype(np.int64), data, 1)
        flags = np.diff(_without(stand_ins.hints).column(cells).offsets) < np.diff(cells.offsets)
        flags[flags] = [
            is_suspect(stand_ins, cell, at) for cell in cells.take(np.flatnonzero(flags)).column(0)
        ]
        suspect |= flags[codes]
    if not len(rows := np.flatnonzero(suspect)):
        return list(columns)
    order = np.arange(len(suspect))
    order[rows] = len(order) + np.arange(len(rows))
    suspects = zip(*(column.take(rows).column(0) for column in columns), strict=True)
    real = zip(*(real_parts(stand_ins, parts) for parts in suspects), strict=True)
    return [
        Records.concatenate([column, Records.from_cells(list(cells), 1)]).take(order)
        for column, cells in zip(columns, real, strict=True)
    ]


def whole_column(columns: Sequence[Records]) -> Records:
    return Records.from_cells(list(map(whole_name, zip(*(c.column(0) for c in columns), strict=True))), 1)
