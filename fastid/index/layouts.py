"""Remembers how each source's tables are read, so that its next one needs no options, however short it is."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.dates.kind import DateField
from fastid.fields.schema import Schema
from fastid.mapping.pairing import align
from fastid.store.origins import usable
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import find_column
from fastid.tables.source import Input, Reading

_OF_THE_FILE = "separator", "encoding", "header_row", "sheet"
_LEAST_ROWS = 10  # A few dates that show the other order are likelier mistyped than a new habit.
_MOST_ROWS = 3000


def as_before(snapshot: Snapshot, source: str | None, table: Input) -> Input:
    """The table, to be read as the source's last one was wherever the caller says nothing."""
    layout = snapshot.layouts.get(source or "", {})
    options = layout.get("file", {}) if layout.get("suffix") == _suffix(table) else {}
    if options := {key: value for key, value in options.items() if table.reading.get(key) is None}:
        table = Input(table.source, cast(Reading, table.reading | options), table.name)
    reading = table.reading = with_columns_as_before(
        snapshot, source, table.whole().column_names, table.reading
    )
    order = layout.get("date_order")
    if order and not reading.get("date_order") and _orders(snapshot.learned.fields, table) <= {order}:
        table.reading = reading | {"date_order": order}
    return table


def with_columns_as_before(
    snapshot: Snapshot, source: str | None, columns: list[str], reading: Reading
) -> Reading:
    layout, asked = snapshot.layouts.get(source or "", {}), dict(reading.get("mapping") or {})
    known: Mapping[str, str] = layout.get("mapping", {})
    pairs = {
        column: field
        for column, field in usable(tuple(known.items()), snapshot.learned.fields).items()
        if find_column(columns, column) and not find_column(list(asked), column)
        if not find_column(list(asked.values()), field)
    }
    codes = {code: ours for code, ours in known.items() if ":" in code and not find_column(columns, code)}
    keys = {key: find_column(columns, layout[key]) for key in ("id", "entity") if layout.get(key)}
    keys = {key: column for key, column in keys.items() if column and not reading.get(key)}
    return cast(Reading, reading | keys | ({"mapping": pairs | codes | asked} if known else {}))


def remembering(snapshot: Snapshot, source: str | None, table: Input) -> Snapshot:
    """With the layout of a table that has just been read."""
    if source is None:
        return snapshot
    old, reading = snapshot.layouts.get(source, {}), table.reading
    asked, shown = dict(reading.get("mapping") or {}), set[str]()
    if len(table.whole()) >= _LEAST_ROWS or not old.get("date_order"):
        shown = {order} if (order := reading.get("date_order")) else _orders(snapshot.learned.fields, table)
    columns = table.whole().column_names
    layout: dict[str, Any] = {key: reading.get(key) or old.get(key) for key in ("id", "entity")}
    # What was said of the columns that this table lacks still holds, unless their fields are taken.
    layout["mapping"] = {
        column: field
        for column, field in old.get("mapping", {}).items()
        if not find_column(columns, column) and (":" in column or field not in asked.values())
    } | asked
    layout["date_order"] = shown.pop() if len(shown) == 1 else old.get("date_order")
    if (suffix := _suffix(table)) is not None:
        layout |= {
            "suffix": suffix,
            "file": {key: reading.get(key) for key in _OF_THE_FILE if reading.get(key) is not None},
        }
    return replace(snapshot, layouts={**snapshot.layouts, source: {**old, **layout}})


def _orders(fields: Schema, table: Input) -> set[str]:
    """The orders of day and month that the table's own dates show."""
    rows: pa.Table = table.whole().slice(0, _MOST_ROWS)
    sources, found = align(fields, rows.column_names, table.reading.get("mapping"), table.name).sources, set()
    for field, column in zip(fields, sources, strict=True):
        with suppress(InputError):
            if column and isinstance(field, DateField):
                found.add(field.order_shown(filter(None, rows[column].to_pylist())))
    return {str(order) for order in found if order}


def _suffix(table: Input) -> str | None:
    return Path(table.source).suffix.lower() if isinstance(table.source, str | os.PathLike) else None
