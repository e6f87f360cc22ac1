"""Hands the library the tables to learn from.

It reads them all under the registry's options. A table that needs others is read here, and passed on as a
private Parquet file, to which no option applies; messages go on naming the user's file.
"""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from fastid.cli import options
from fastid.cli.paths import STANDARD, is_stream, name_of
from fastid.cli.screen import Screen
from fastid.errors import InputError
from fastid.events import progress
from fastid.fields.dates import date_share, infer_order, parse_date
from fastid.fields.reader import Reading, read_options
from fastid.index.building import LEARNING_QUERIES
from fastid.index.pairfile import QUERY_PREFIX, REGISTRY_PREFIX
from fastid.tables import read_batches, read_table, row_ids, write_table
from fastid.tables.arrays import text_column
from fastid.tables.columns import find_column

_DATE_SHARE = 0.6
_CELLS_TO_JUDGE = 300


class Sources(ExitStack):
    """A context manager that removes its temporary files."""

    def __init__(self, screen: Screen, given: Mapping[str, Any]) -> None:
        super().__init__()
        self._screen, self._given = screen, given
        self._readings = {role: options.reading(given, role) for role in options.ROLES}

    def rereadable(self, path: str) -> str:
        """`path`, or a copy of it if it is a pipe."""
        if not is_stream(path):
            return path
        progress(f"Reading {name_of(path)}")
        copy = self._stand_in(path, Path(path).name)
        with ExitStack() as stack:
            pipe = (
                sys.stdin.buffer
                if path == STANDARD
                else stack.enter_context(open(os.path.expanduser(path), "rb"))
            )
            shutil.copyfileobj(pipe, stack.enter_context(open(copy, "wb")))
        return copy

    def keywords(self, labels: str | None, queries: str | None = None) -> dict[str, Any]:
        """`train`, `queries` and the reading options. The queries must be rereadable."""
        found = {"train": labels and self._labels(labels), "queries": queries and self._queries(queries)}
        return {key: path for key, path in found.items() if path is not None} | self._readings["registry"]

    def _labels(self, path: str) -> str:
        own = self._readings["train"]
        orders = {role: reading.get("date_order") for role, reading in self._readings.items()}
        if own == self._readings["registry"] and orders["queries"] == orders["registry"]:
            return path

        def order_of(column: str) -> str | None:
            """A review file shows each record as its own table gave it."""
            sides = {QUERY_PREFIX: orders["queries"], REGISTRY_PREFIX: orders["registry"]}
            return next((sides[side] for side in sides if column.startswith(side)), None) or orders["train"]

        return self._staged(path, read_table(path, read_options(Reading(**own))), order_of)  # type: ignore[typeddict-item]

    def _queries(self, path: str) -> str:
        own = self._readings["queries"]
        layout = read_options(Reading(**own))  # type: ignore[typeddict-item]
        start = next(read_batches(path, layout, batch_rows=1))
        usual = own.get("id", "id")
        column = self._given.get("query_id") or find_column(start.column_names, usual)
        row_ids(start, column, name=name_of(path))  # A wrong --query-id need not wait for the registry.
        if own == self._readings["registry"] and column is not None and find_column([column], usual):
            return path
        if own == self._readings["registry"] and column is None and "id" not in own:
            return path
        if self._given.get("train"):  # Marked pairs may name any query.
            table = read_table(path, layout)
        else:
            table = next(read_batches(path, layout, batch_rows=LEARNING_QUERIES))
        ids = row_ids(table, column, name=name_of(path))
        keys = {find_column(table.column_names, name) for name in (column or "id", usual)} - {None}
        table = table.drop_columns(list(keys)).add_column(0, usual, ids)
        return self._staged(path, table, lambda _: own.get("date_order"))

    def _staged(self, path: str, table: pa.Table, order_of: Callable[[str], str | None]) -> str:
        for at, name in enumerate(table.column_names):
            is_key = find_column([name], self._given.get("id") or "id")
            if not is_key and order_of(name) != self._readings["registry"].get("date_order"):
                table = table.set_column(at, name, _year_first(table[name], order_of(name), name, path))
        copy = self._stand_in(path, "table.parquet")
        write_table(table, copy)
        return copy

    def _stand_in(self, path: str, file_name: str) -> str:
        copy = os.path.join(self.enter_context(TemporaryDirectory(prefix="fastid-")), file_name)
        self._screen.call(copy, name_of(path))
        return copy


def _year_first(column: pa.ChunkedArray, order: str | None, name: str, path: str) -> pa.ChunkedArray:
    """A column of dates in the one form that every order reads alike. Any other column stays as it is."""
    cells = [cell or "" for cell in column.to_pylist()]
    distinct = [cell for cell in dict.fromkeys(cells) if cell]
    if date_share(distinct[:: len(distinct) // _CELLS_TO_JUDGE + 1]) < _DATE_SHARE:
        return column
    try:
        order = order or infer_order(distinct, name)
    except InputError as error:
        raise InputError(f"In {name_of(path)}: {error}") from None
    dates = {cell: date.replace("?", "0") for cell in distinct if (date := parse_date(cell, order))}
    written = {cell: f"{date[:4]}-{date[4:6]}-{date[6:]}" for cell, date in dates.items()}
    return text_column([written.get(cell, cell) for cell in cells])
