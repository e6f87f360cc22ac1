"""Fits a table that joins an index to the columns that are stored there."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fastid.errors import InputError
from fastid.fields.dates.kind import DateField
from fastid.fields.dates.titles import birth_part
from fastid.fields.field import Field
from fastid.mapping.alignment import codes_for
from fastid.mapping.reader import Reader, key_columns
from fastid.store.origins import ColumnMap, Origin, unused_name, usable
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import column_key, find_column, listed
from fastid.tables.ids import NUMBERED
from fastid.tables.source import Input, Reading


@dataclass(frozen=True)
class Naming:
    """The names under which a table's columns are stored. `sources` has the column of each field, if any."""

    columns: tuple[str, ...]
    id_column: str
    entity_column: str | None
    mapping: ColumnMap
    sources: tuple[str | None, ...]
    date_order: str | None
    codes: ColumnMap = ()

    @classmethod
    def of(cls, reader: Reader, columns: Sequence[str], reading: Reading) -> Naming:
        """The table's own names. A table without ids gains them as its first column."""
        free = [column for column in columns if column not in (reader.id_column, reader.entity_column)]
        asked = ((find_column(free, theirs), ours) for theirs, ours in (reading.get("mapping") or {}).items())
        mapping = {column: ours for column, ours in asked if column is not None}
        return cls(
            tuple(columns) if reader.id_column else (unused_name("id", columns), *columns),
            reader.id_column or unused_name("id", columns),
            reader.entity_column,
            tuple(mapping.items()),
            reader.alignment.sources,
            reading.get("date_order"),
        )

    def within(self, snapshot: Snapshot, reading: Reading) -> Naming:
        """With the index's name for every column that it already has in some spelling, and with its codes."""
        fields = snapshot.learned.fields
        names = {self.id_column: snapshot.id_column}
        if self.entity_column:
            names[self.entity_column] = snapshot.entity_column or unused_name(
                self.entity_column, [snapshot.id_column]
            )
        mapping = dict(self.mapping)
        for field, own, stored in zip(fields, self.sources, snapshot.alignment(fields).sources, strict=True):
            if own and stored and own not in names and stored not in names.values():
                names[own] = stored
                if column_key(own) != column_key(stored) or column_key(stored) != column_key(field.name):
                    mapping[own] = field.name
        for column in self.columns:
            if column not in names:
                wanted = find_column(snapshot.columns, column) or column
                names[column] = unused_name(wanted, [*names.values(), snapshot.entity_column])
        return replace(
            self,
            columns=tuple(names[column] for column in self.columns),
            id_column=snapshot.id_column,
            entity_column=self.entity_column and names[self.entity_column],
            mapping=tuple((names[column], ours) for column, ours in mapping.items()),
            sources=tuple(column and names[column] for column in self.sources),
            codes=tuple(
                (f"{names[column]}:{theirs}", ours)
                for column in filter(None, self.sources)
                for theirs, ours in codes_for(column, reading.get("mapping") or {}).items()
            ),
        )

    def origin(self, fields: Sequence[Field]) -> Origin:
        """`fields` are the reader's, once it has settled the order of the dates."""
        dated = zip(self.sources, fields, strict=True)
        has_ages = any(birth_part(title) == "age" for title in (*self.columns, *dict(self.mapping).values()))
        return Origin(
            tuple(column for column in self.columns if column not in (self.id_column, self.entity_column)),
            self.mapping,
            tuple((column, f.order) for column, f in dated if column and isinstance(f, DateField)),
            self.date_order,
            datetime.date.today().year if has_ages else None,
            self.codes,
        )


def like_the_registry(snapshot: Snapshot, columns: list[str], reading: Reading) -> Reading:
    """Where the caller says nothing, a table is read as the registry was."""
    theirs = dict(reading.get("mapping") or {})
    inherited = {
        column: field
        for column, field in usable(snapshot.mapping, snapshot.learned.fields).items()
        if not find_column(list(theirs), column) and not find_column(list(theirs.values()), field)
    }
    return {
        **reading,
        "id": reading.get("id") or find_column(columns, snapshot.id_column),
        "entity": reading.get("entity") or find_column(columns, snapshot.entity_column or "entity"),
        "mapping": inherited | theirs,
    }


def reader_for(
    snapshot: Snapshot, columns: list[str], table: Input, *, may_number: bool = False
) -> tuple[Reader, Naming]:
    """For a table that joins the index. It needs a column of ids, unless its rows may be numbered."""
    reading = like_the_registry(snapshot, columns, table.reading)
    id_column, entity_column = key_columns(columns, reading)
    no_id = id_column is None and (reading["id"] not in (None, "", NUMBERED) or not may_number)
    if no_id or (reading["entity"] and entity_column is None):
        key, wanted = ("id", reading["id"] or snapshot.id_column) if no_id else ("entity", reading["entity"])
        raise InputError(
            f"There is no column {wanted!r} in {table.name}; it has {listed(columns)}. "
            f"Add one, or name the column that holds each record's {key} with {key}= (--{key})."
        )
    reader = Reader(snapshot.learned.fields, columns, reading, table.name, stored=False)
    return reader, Naming.of(reader, columns, reading).within(snapshot, reading)


def with_columns(snapshot: Snapshot, naming: Naming) -> Snapshot:
    return replace(
        snapshot,
        entity_column=snapshot.entity_column or naming.entity_column,
        columns=tuple(dict.fromkeys([*snapshot.columns, *naming.columns])),
    )
