"""Lets a cell hold several values, as every kind but the vector does."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fastid.fields.bytewise import positions_of, rows_at
from fastid.fields.cells import as_records, replaced
from fastid.fields.field import Field
from fastid.fields.placeholders import says_nothing
from fastid.fields.samples import ColumnSample
from fastid.tables.lists import MOST_VALUES, items_in
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

BETWEEN = b"\x1f"  # the values of a cleaned cell
OR = r"\s(?i:or|oder|ou|o|and|und|&)\s"

_WIDE = str.maketrans("；｜，、", ";|,,")
_BEYOND_ASCII = bytes(range(128, 256))


class SeveralValues(Field):
    """A cell is a list, or has `separators` between its values. Either needs one of the `hints` in it."""

    separators: ClassVar[re.Pattern[str]] = re.compile(r"[;|]")
    hints: ClassVar[re.Pattern[str]] = re.compile(r"[\[;|；｜]")

    def values_in(self, text: str) -> list[str]:
        return [
            value
            for item in items_in(text)
            for value in self.split(item if item.isascii() else item.translate(_WIDE))
        ]

    def split(self, text: str) -> list[str]:
        return self.separators.split(text)

    def clean(self, text: str) -> bytes:
        if not self.hints.search(text):
            return self.clean_value(text)
        return joined(map(self.clean_value, self.values_in(text)))

    def clean_value(self, text: str) -> bytes:
        raise NotImplementedError

    def spoil_cell(self, cell: bytes, mistake: Outcome, rng: Random) -> bytes:
        """Another record of the person seldom lists all their values again."""
        return self.spoil(rng.choice(cell.split(BETWEEN)) if BETWEEN in cell else cell, mistake, rng)


class TidiedValues(SeveralValues):
    """Cleans a column with array operations. Only a cell with an `unusual` symbol goes through `clean`."""

    unusual: ClassVar[bytes] = b"[;|"

    def clean_column(self, column: pa.ChunkedArray) -> Records:
        cells = as_records(column)
        tidied, unsure = self.clean_usual(cells)
        rows = np.flatnonzero(rows_at(cells, positions_of(cells, self.unusual + _BEYOND_ASCII)) | unsure)
        return replaced(tidied, rows, cells, self.clean)

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        """The cells cleaned, and which of them need `clean` though they have no unusual symbol."""
        raise NotImplementedError


def joined(values: Iterable[bytes]) -> bytes:
    return BETWEEN.join(list(dict.fromkeys(filter(None, values)))[:MOST_VALUES])


def values_for(kind: type[Field], sample: ColumnSample) -> ColumnSample:
    """A sample of cells as one of values, in the way that `kind` would part them."""
    hints = getattr(kind, "hints", SeveralValues.hints)
    if not hints.search("\0".join(sample.values)):
        return sample
    values_in = kind(sample.column).values_in
    parted = {
        cell: [value.strip() for value in values_in(cell) if not says_nothing(value)]
        for cell in set(sample.values)
        if hints.search(cell)
    }
    return replace(sample, values=[value for cell in sample.values for value in parted.get(cell, (cell,))])
