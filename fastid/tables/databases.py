"""Reads a table or a query of a SQLite file, or of a PostgreSQL server with the extra `sql`.

Nothing is ever written: the file is opened, and the transaction is begun, for reading only.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice
from fastid.tables.columns import listed
from fastid.tables.options import require
from fastid.tables.own import typed_object
from fastid.tables.typed import from_batches, read_object
from fastid.urls import hiding_secrets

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
_AS_THEY_ARE = {"smallint", "integer", "bigint", "real", "double precision", "boolean", "text", "bytea"}
_AS_THEY_ARE |= {"date", "time without time zone", "timestamp without time zone"}
# A comment, or else quoted text or any other symbol that is part of the statement
_SQL_PIECE = re.compile(r"""--[^\n]*|/\*.*?\*/|('[^']*'|"[^"]*"|(\$\w*\$).*?\2|[^\s;])""", re.DOTALL)


def read_sqlite(path: str, sql: str | None, name: str, typed: bool) -> Iterator[pa.Table]:
    """`sql` is the name of a table, or a query. Any cell may be of any type, so each is read by itself."""
    address = f"{Path(path).resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            database.execute("PRAGMA query_only = ON")
            cursor = database.execute(_query(sql, database.execute(_SQLITE_TABLES).fetchall(), name))
            yield from (typed_object if typed else read_object)(cursor, name)
    except sqlite3.Error as error:
        reason = str(error).partition(" with text ")[0]  # What follows is a cell.
        raise InputError(
            f"Cannot read {name}: {reason.rstrip('.')}. Check the file, and {_OPTION}."
        ) from None


def read_server(address: str, sql: str | None, name: str, typed: bool) -> Iterator[pa.Table]:
    if not address.startswith(("postgresql://", "postgres://")):
        raise InputError(
            f"Cannot read {name}. Pass the path of a file, or an address that starts postgresql://."
        )
    driver = require("adbc_driver_postgresql.dbapi", "sql", f"{name} is a database")
    try:
        with driver.connect(address) as connection, connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
            cursor.execute("SET client_encoding TO 'UTF8'")
            cursor.execute(_POSTGRES_TABLES)
            cursor.execute(_in_plain_types(cursor, _query(sql, cursor.fetchall(), name)))
            reader = cursor.fetch_record_batch()
            yield from from_batches(reader.schema, reader, name, typed)
    except (driver.Error, pa.ArrowException, OSError) as error:
        # The driver may quote any piece of an address that it could not take apart.
        reason = hiding_secrets(str(error).strip().partition("\n")[0], address)
        reason = re.sub(r"^[A-Z_]+: (\[\w+\] )?", "", reason).rstrip(". ")
        raise InputError(f"Cannot read {name}: {reason}. Check the address, and {_OPTION}.") from None


def _query(sql: str | None, tables: list[tuple[str, str]], name: str) -> str:
    """It ends in no semicolon and no comment, so that it can stand within another."""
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
                return "SELECT * FROM " + ".".join(map(_quoted, parts))
    if len(wanted.split()) < 2:
        raise InputError(f"There is no table {wanted!r} in {name}. Pass one of {listed(titles)}, or a query.")
    return wanted[: max((piece.end() for piece in _SQL_PIECE.finditer(wanted) if piece[1]), default=0)]


def _quoted(title: str) -> str:
    return '"' + title.replace('"', '""') + '"'


def _in_plain_types(cursor: Any, query: str) -> str:
    """The driver gives the types that it does not know as bytes, and every moment in UTC."""
    cursor.execute(f"SELECT * FROM ({query}\n) asked LIMIT 0")
    titles = cursor.fetch_arrow_table().column_names
    columns = [f"c{number}" for number in range(len(titles))]  # Titles may repeat.
    asked = f"({query}\n) asked({', '.join(columns)})"
    # COALESCE gives the type on which a domain is built.
    kinds = ", ".join(f"pg_typeof(COALESCE({column}, NULL))::text" for column in columns)
    cursor.execute(f"SELECT {kinds} FROM (SELECT 1) one LEFT JOIN (SELECT * FROM {asked} LIMIT 0) a ON true")
    described = zip(columns, cursor.fetchall()[0], titles, strict=True)
    cells = (f"{column}::{_plain_type(kind)} AS {_quoted(title)}" for column, kind, title in described)
    return f"SELECT {', '.join(cells)} FROM {asked}"


def _plain_type(kind: str) -> str:
    if kind.endswith("[]"):
        return _plain_type(kind.removesuffix("[]")) + "[]"
    if kind == "timestamp with time zone":
        return "timestamp"  # It is then in the session's zone.
    return kind if kind in _AS_THEY_ARE else "text"
