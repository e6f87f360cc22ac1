"""Reads a table or a query of a SQLite file or a PostgreSQL server, with the drivers of the extra `sql`.

Nothing is ever written: the file is opened, and the transaction is begun, for reading only.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import UUID

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice
from fastid.tables.arrays import text_column
from fastid.tables.columns import listed
from fastid.tables.options import require
from fastid.urls import is_address, secrets_in

_OPTION = "sql= (--sql)"
_SQLITE_TABLES = (
    "SELECT 'main', name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' "
    "ORDER BY name"
)
_POSTGRES_TABLES = (
    "SELECT nspname::text, relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE relkind IN ('r', 'v', 'm', 'f', 'p') AND nspname NOT IN ('pg_catalog', 'information_schema') "
    "ORDER BY NOT pg_table_is_visible(c.oid), 1, 2"
)


@contextmanager
def database_batches(
    place: str, sql: str | None, name: str
) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    """`place` is the path of a SQLite file or an address, and `sql` the name of a table or a query."""
    is_file = not is_address(place)
    if not is_file and not place.startswith(("postgresql://", "postgres://")):
        raise InputError(
            f"Cannot read {name}. Pass the path of a file, or an address that starts postgresql://."
        )
    driver = require(
        f"adbc_driver_{'sqlite' if is_file else 'postgresql'}.dbapi", "sql", f"{name} is a database"
    )
    address = f"{Path(place).resolve().as_uri()}?mode=ro" if is_file else place
    try:
        with driver.connect(address) as connection, connection.cursor() as cursor:
            if not is_file:
                cursor.execute("SET TRANSACTION READ ONLY")
            cursor.execute(_SQLITE_TABLES if is_file else _POSTGRES_TABLES)
            query = _query(sql, cursor.fetchall(), name)
            if is_file:  # Any cell may be of any type, and the driver fixes the types on its first batch.
                cursor.execute(f"SELECT count(*) FROM ({query}\n)")
                n_rows = cursor.fetchone()[0]
                cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(n_rows + 1)})
            cursor.execute(query)
            reader = cursor.fetch_record_batch()
            empty = pa.RecordBatch.from_pylist([], reader.schema)
            yield _in_plain_types(empty).schema, map(_in_plain_types, reader)
    except (driver.Error, pa.ArrowException, OSError) as error:
        raise InputError(
            f"Cannot read {name}: {_reason(error, place)}. Check the address or the file, and {_OPTION}."
        ) from None


def _query(sql: str | None, tables: list[tuple[str, str]], name: str) -> str:
    titles = [table for _, table in tables]
    if sql is None:
        if len(titles) != 1:
            has = f"the tables {listed(titles)}" if titles else "no table"
            raise InputError(f"{name} has {has}. Pass the name of one, or a query, with {_OPTION}.")
        notice(f"Reading the table {titles[0]!r} of {name}.")
    wanted = titles[0] if sql is None else sql.strip()
    for spelled in (str, str.casefold):
        for parts in tables:
            if spelled(wanted) in (spelled(parts[1]), spelled(".".join(parts))):
                return "SELECT * FROM " + ".".join('"' + part.replace('"', '""') + '"' for part in parts)
    if len(wanted.split()) < 2:
        raise InputError(f"There is no table {wanted!r} in {name}. Pass one of {listed(titles)}, or a query.")
    return wanted.rstrip("; \t\r\n")


def _in_plain_types(batch: pa.RecordBatch) -> pa.RecordBatch:
    """PostgreSQL's driver gives a decimal as text and a UUID as bytes, each under a type of its own."""
    columns = []
    for field, column in zip(batch.schema, batch.columns, strict=True):
        column = getattr(column, "storage", column)
        if "uuid" in str(field.type) or b"uuid" in (field.metadata or {}).values():
            keys = [str(UUID(bytes=key)) if key else "" for key in column.to_pylist()]
            column = text_column(keys).chunk(0)
        columns.append(column)
    return pa.RecordBatch.from_arrays(columns, names=batch.schema.names)


def _reason(error: Any, place: str) -> str:
    """The driver's first line, which may quote any piece of an address that it could not take apart."""
    text = str(error).strip().partition("\n")[0]
    pieces = {
        piece for secret in secrets_in(place) for piece in re.findall(r"\w+", f"{secret} {unquote(secret)}")
    }
    for piece in sorted(pieces, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){piece}(?!\w)" if len(piece) < 4 else piece, "***", text)
    return re.sub(r"^[A-Z_]+: (\[\w+\] )?", "", text).rstrip(". ")
