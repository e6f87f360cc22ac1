"""Reads any source as a table in which every cell is text."""

import os
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from fastid.errors import InputError
from fastid.tables.decoding import utf8_blocks
from fastid.tables.delimited import read_delimited
from fastid.tables.options import ReadOptions, Source, name_of, not_a_table
from fastid.tables.streams import EXCEL_STARTS, PARQUET_START, SQLITE_START, open_bytes
from fastid.urls import is_address

BATCH_ROWS = 65_536

_OTHER_FORMATS = (b"7z\xbc\xaf", b"Rar!\x1a", b"%PDF-", b"ARROW1\0")


def read_table(source: Source, options: ReadOptions | None = None, *, name: str = "the table") -> pa.Table:
    """All of `source`, with every column as text. A missing cell is null or empty.

    Messages call a file by its path, and anything else `name`.
    """
    return _stacked(list(_read(source, options or ReadOptions(), name)))


def read_batches(
    source: Source,
    options: ReadOptions | None = None,
    *,
    name: str = "the table",
    batch_rows: int = BATCH_ROWS,
) -> Iterator[pa.Table]:
    """What `read_table` gives, `batch_rows` rows at a time, in at least one table."""
    if batch_rows < 1:
        raise InputError(f"batch_rows is {batch_rows}. Pass 1 or more.")
    held: pa.Table | None = None
    n_given = 0
    for table in _read(source, options or ReadOptions(), name):
        if held is not None and n_given and table.num_columns > held.num_columns:
            raise InputError(
                f"The key {table.column_names[held.num_columns]!r} first appears after row {n_given:,} of "
                f"{name_of(source, name)}, too late for a stream. Give the first record every key."
            )
        if held is not None and held.num_rows:
            table = pa.concat_tables([_widen(held, table.column_names), table])
        while table.num_rows >= batch_rows:
            yield table.slice(0, batch_rows)
            table, n_given = table.slice(batch_rows), n_given + batch_rows
        held = table
    if held is not None and (held.num_rows or not n_given):
        yield held


def read_typed(source: Source, options: ReadOptions, name: str) -> pa.Table:
    """What `read_table` gives, but in the source's own types. A text file has none."""
    return _stacked(list(_read(source, options, name, typed=True)))


def _stacked(tables: list[pa.Table]) -> pa.Table:
    names = tables[-1].column_names
    return pa.concat_tables([_widen(table, names) for table in tables if table.num_rows] or tables[-1:])


def _widen(table: pa.Table, names: list[str]) -> pa.Table:
    """`table` with the columns that only later records brought."""
    for name in names[table.num_columns :]:
        table = table.append_column(name, pa.nulls(table.num_rows, pa.string()))
    # A later key can take the name that was made up for an unnamed one.
    return table if table.column_names == names else table.rename_columns(names)


def _read(source: Source, options: ReadOptions, name: str, typed: bool = False) -> Iterator[pa.Table]:
    if not isinstance(source, str | os.PathLike):
        from fastid.tables.own import typed_object
        from fastid.tables.typed import read_object

        yield from (typed_object if typed else read_object)(source, name)
        return
    path, name = os.path.expanduser(source), name_of(source, name)
    if is_address(path):
        from fastid.tables.databases import read_server

        yield from read_server(path, options.sql, name, typed)
        return
    if path != "-" and os.path.isdir(path):
        from fastid.tables.folders import in_common_types, read_folder

        parts = read_folder(path, partial(read_typed if typed else read_table, options=options, name=name))
        yield from [in_common_types(list(parts))] if typed else parts
        return
    with open_bytes(path, name) as (start, stream):
        if start.startswith(PARQUET_START):
            from fastid.tables.parquet import read_parquet

            yield from read_parquet(stream, name, typed)
        elif start.startswith(EXCEL_STARTS):
            from fastid.tables.excel import read_excel

            yield from read_excel(stream, options, name, typed)
        elif start.startswith(SQLITE_START):
            from fastid.tables.databases import read_sqlite

            yield from read_sqlite(path, options.sql, name, typed)
        elif start.startswith(_OTHER_FORMATS):
            raise not_a_table(name)
        elif _is_json(start, path):
            from fastid.tables.jsonlines import read_json

            yield from read_json(utf8_blocks(stream, options.encoding, name), name)
        else:
            yield from read_delimited(utf8_blocks(stream, options.encoding, name), options, name)


def _is_json(start: bytes, path: str) -> bool:
    signs = start.translate(None, b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    named = path.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json"))
    return named or signs.startswith((b'{"', b'[{"'))
