"""Turns the tables of one source, or a lone record, into cleaned records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastid import tables
from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.bytewise import positions_of, rows_at
from fastid.fields.cells import as_records, distinct_cells
from fastid.fields.dates.kind import DateField
from fastid.fields.dates.parsing import is_whole
from fastid.fields.field import Field
from fastid.fields.placeholders import says_nothing
from fastid.fields.records import lone_record
from fastid.fields.schema import Schema
from fastid.fields.several import BETWEEN
from fastid.mapping.pairing import align
from fastid.tables.columns import find_column, listed
from fastid.tables.options import MAX_CELL_BYTES, cell_too_long
from fastid.tables.source import Reading
from fastid.threads import spread
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import PlainCells, clean_plain

if TYPE_CHECKING:
    import pyarrow as pa

_THREADED_ROWS = 5000


def key_columns(columns: Sequence[str], reading: Reading) -> tuple[str | None, str | None]:
    """The columns that hold the id and the entity, where there are any."""
    id_column, entity_column = (find_column(columns, reading.get(key) or key) for key in ("id", "entity"))  # type: ignore[arg-type]
    return id_column, entity_column


class Reader:
    """Reads one source. It learns the source's date order from its first batch, and counts its rows."""

    def __init__(
        self,
        fields: Schema,
        columns: Sequence[str],
        reading: Reading,
        name: str,
        *,
        quiet: bool = False,
        chosen: bool = False,
        stored: bool = True,
    ) -> None:
        """`quiet` gives no notices. `chosen` says that the fields were just chosen from these columns.

        Records that are `stored` keep their own codes, whatever the mapping says.
        """
        self.fields, self.name, self.n_rows = fields, name, 0
        self._asked_id = reading.get("id")
        self.id_column, self.entity_column = key_columns(columns, reading)
        keys = [column for column in (self.id_column, self.entity_column) if column is not None]
        self.alignment = align(fields, columns, reading.get("mapping"), name, keys)
        if columns and not any(self.alignment.used):
            raise InputError(
                f"No column of {name} is one of the fields {listed(self.alignment.fields)}; it has "
                f"{listed(list(columns))}. Pair them with --map THEIRS=OURS."
            )
        self._quiet = quiet
        if not quiet and not chosen:
            self.alignment.announce()
        if not stored:
            self.alignment = self.alignment.with_codes(reading.get("mapping") or {})
        self._open_orders = [at for at, field in enumerate(fields) if isinstance(field, DateField)]
        if order := reading.get("date_order"):
            for at in self._open_orders:
                self._set_order(at, order)
            self._open_orders = []
        self._doubts: Counter[str] = Counter()

    def cells(self, record: Mapping[str, Any]) -> list[str]:
        """A lone record's text for each field."""
        return self.alignment.record(record)

    def cleaned(self, texts: list[str]) -> list[bytes]:
        """What `cells` gave, cleaned."""
        cells, all_plain = clean_plain(self.plain_cells, texts)
        if all_plain and not self.fields.completes_plain:
            return cells
        for at, field in enumerate(self.fields):
            if cells[at] is not None:
                continue
            if len(texts[at]) > MAX_CELL_BYTES:
                raise cell_too_long(f"the field {field.name!r}")
            try:
                cells[at] = field.read(texts[at])
            except InputError as error:
                raise InputError(f"In the field {field.name!r}: {error}") from None
        self.fields.complete(cells)
        return cells

    @cached_property
    def plain_cells(self) -> tuple[PlainCells | None, ...]:
        return tuple(None if field.synonyms else field.plain_cells() for field in self.fields)

    def one(self, texts: list[str]) -> Records:
        return lone_record(self.cleaned(texts))

    def ids(self, table: pa.Table) -> pa.Array:
        """The ids of the table that comes next."""
        return tables.row_ids(table, self.id_column or self._asked_id, first_row=self.n_rows, name=self.name)

    def records(self, table: pa.Table, ids: pa.Array | None = None, threads: int | None = None) -> Records:
        """The next table of the source. Without `ids`, the records have none."""
        columns = self.alignment.table(table)
        self._infer_orders(columns)
        threads = threads if len(table) > _THREADED_ROWS else 1
        work, cleaned = partial(_cleaned, self.name, self.n_rows, self._quiet), []
        for values, doubts in spread(work, zip(self.fields, columns, strict=True), threads):
            cleaned.append(values)
            self._doubts.update(doubts)
        nothing = Records(np.zeros(len(table) + 1, np.int64), np.zeros(0, np.uint8), 1)
        entities = nothing if self.entity_column is None else entities_in(table[self.entity_column])
        self.n_rows += len(table)
        return Records.from_columns(
            [*self.fields.completed(cleaned), nothing if ids is None else as_records(ids), entities]
        )

    def finish(self) -> None:
        """Say how many cells could be read only in part, or not at all."""
        for doubt, count in self._doubts.items():
            if count:
                notice(doubt.format(f"{count:,}"))
        self._doubts.clear()

    def _set_order(self, position: int, order: str) -> None:
        field = self.fields[position]
        assert isinstance(field, DateField)
        self.fields = self.fields.with_fields(field.in_order(order) if f is field else f for f in self.fields)

    def _infer_orders(self, columns: list[pa.ChunkedArray]) -> None:
        for at in [at for at in self._open_orders if len(columns[at]) > 1]:  # A lone row shows too little.
            field = self.fields[at]
            assert isinstance(field, DateField)
            try:
                order = field.order_shown(field.cells_to_parse(columns[at]))
            except InputError as error:
                raise InputError(f"In {self.name}: {error}") from None
            if order:
                self._set_order(at, order)
                self._open_orders.remove(at)
                if not self._quiet:
                    shown = "day/month" if order == "dmy" else "month/day"
                    notice(f"Reading {field.name!r} in {self.name} as {shown}.")


def _cleaned(
    name: str, first_row: int, quiet: bool, job: tuple[Field, pa.ChunkedArray]
) -> tuple[Records, dict[str, int]]:
    field, column = job
    try:
        values = field.read_column(column)
    except InputError:
        for row, text in enumerate(column.to_pylist(), first_row + 1):
            try:
                field.clean(text or "")
            except InputError as error:
                raise InputError(f"In row {row:,}, column {field.name!r} of {name}: {error}") from None
        raise
    return values, {} if quiet else _doubts_of(name, field, column, values)


def _doubts_of(name: str, field: Field, column: pa.ChunkedArray, values: Records) -> dict[str, int]:
    """Each notice, with the count that goes into it."""
    if field.is_words or field.comparison.top_level == 1:  # Any text is a value.
        return {}
    place = f"Column {field.name!r} of {name}".replace("{", "{{").replace("}", "}}")
    raw, sizes = as_records(column), values.sizes()[:, 0]
    lost = Counter(raw.take(np.flatnonzero((sizes == 0) & (raw.sizes()[:, 0] > 0))).column(0))
    n_lost = sum(count for cell, count in lost.items() if not says_nothing(cell.decode()))
    doubts = {f"{place}: {{}} cells hold a placeholder or no {field.kind}, and count as missing.": n_lost}
    if isinstance(field, DateField):
        data = values.data[: sizes.sum()]
        doubt = f"{place}: {{}} dates are partial or impossible; their known parts count."
        doubts[doubt] = _n_partial(data[data != BETWEEN[0]].reshape(-1, 8))
    return doubts


def _n_partial(dates: np.ndarray) -> int:
    """Of cleaned dates, a row of bytes each."""
    digits = dates - np.uint8(ord("0"))
    month, day = (digits[:, at] * np.uint8(10) + digits[:, at + 1] for at in (4, 6))
    sure = (digits < 10).all(axis=1) & (digits[:, 0] > 0) & (month - 1 < 12) & (day - 1 < 28)
    others, counts = np.unique(dates[~sure].view(np.uint64), return_counts=True)
    return int(counts[[not is_whole(date.decode()) for date in others.view("S8").tolist()]].sum())


def entities_in(column: pa.ChunkedArray) -> Records:
    """As given, except that a placeholder groups nobody."""
    cells = as_records(column)
    if not cells.data.size:
        return cells
    blank = (cells.sizes()[:, 0] > 0) & ~rows_at(cells, positions_of(cells, b"123456789"))
    texts, which = distinct_cells(cells.take(np.flatnonzero(blank)))
    blank[blank] = np.array(list(map(says_nothing, texts)), bool)[which]
    both = Records.concatenate([cells, Records.from_cells([b""], 1)])
    return both.take(np.where(blank, len(cells), np.arange(len(cells))))
