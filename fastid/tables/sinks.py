"""Encodes a stream of tables as CSV, JSON Lines or Parquet.

A sink is a context manager that gives a function to write with, and completes the file if its block succeeds.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from fastid.events import warn
from fastid.tables.arrays import bytes_of, offsets_of, text_column, text_table
from fastid.tables.cells import cell_text
from fastid.tables.columns import listed
from fastid.tables.formulas import guard
from fastid.tables.lists import lists_in
from fastid.tables.typed import as_text, values_of

Write: TypeAlias = Callable[[pa.Table], None]

_NOT_IN_JSON = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}


@contextmanager
def delimited_sink(file: IO[bytes], mark: str, *, verbatim: bool, name: str) -> Iterator[Write]:
    guarded, started = Counter[str](), False

    def write(table: pa.Table) -> None:
        nonlocal started
        for part in [table] if started else [text_table(table.column_names, [table.column_names]), table]:
            if part.num_rows and part.num_columns:
                file.write(_lines(part, mark, None if verbatim else guarded))
        started = True

    yield write
    if guarded:
        warn(
            f"In {name}, {guarded.total():,} cells of {listed(list(guarded))} "
            "start like a formula, so each got a leading apostrophe. fastid removes it when reading; for "
            "other programs, write .xlsx, .parquet or .jsonl, which keep every value as it is."
        )


def _lines(table: pa.Table, mark: str, guarded: Counter[str] | None) -> bytes:
    """Quotes only the cells that need it, which Arrow's own writer cannot do. Counts the `guarded` ones."""
    separator, quote, newline, nothing = text_column([mark, '"', "\n", ""])
    # In a lone column, any usual separator could pass for the file's own.
    specials = '"\r\n' + (mark if table.num_columns > 1 else ",;\t|")
    cells = []
    for title, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            cells.append(pc.coalesce(column.cast(pa.string()), nothing))
            continue
        if pa.types.is_list(column.type):  # A lone value needs no brackets.
            column = text_column([cell_text(v[0] if v and len(v) == 1 else v) for v in column.to_pylist()])
        text = pc.coalesce(as_text(column), nothing)
        if guarded is not None:
            text, n_cells = guard(text)
            guarded += Counter({title: n_cells})
        content = _content(text)
        if any(byte in content for byte in specials.encode()):
            quoted = pc.binary_join_element_wise(quote, pc.replace_substring(text, '"', '""'), quote, nothing)
            text = pc.if_else(pc.match_substring_regex(text, f"[{specials}]"), quoted, text)
        cells.append(text)
    cells[-1] = pc.binary_join_element_wise(cells[-1], newline, nothing)
    return _content(pc.binary_join_element_wise(*cells, separator))


def _content(column: pa.ChunkedArray) -> bytes:
    return b"".join(bytes_of(chunk).data[slice(*offsets_of(chunk)[[0, -1]])] for chunk in column.chunks)


def write_json(file: IO[bytes], table: pa.Table) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text).encode
    lines = []
    rows = zip(*map(values_of, table.columns), strict=True)
    records = [dict(zip(table.column_names, row, strict=True)) for row in rows]
    for title, column in zip(table.column_names, table.columns, strict=True):
        for row, items in lists_in(column) if pa.types.is_string(column.type) else ():
            records[row][title] = items
    for record in records:
        try:
            lines.append(encode(record) + "\n")
        except ValueError:
            finite = json.loads(json.dumps(record, default=cell_text), parse_constant=_NOT_IN_JSON.get)
            lines.append(encode(finite) + "\n")
    file.write("".join(lines).encode())


@contextmanager
def parquet_sink(file: IO[bytes]) -> Iterator[Write]:
    from pyarrow.parquet import ParquetWriter

    writer = None

    def write(table: pa.Table) -> None:
        nonlocal writer
        writer = writer or stack.enter_context(ParquetWriter(file, table.schema))
        writer.write_table(table.cast(writer.schema))

    with ExitStack() as stack:
        yield write
        if writer is None:
            write(pa.table({}))
