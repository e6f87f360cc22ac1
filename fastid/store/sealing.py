"""The ledger's tables. Each row is sealed with a checksum, and each table's rows are counted.

SQLite checks neither, so a flipped bit could turn an unlink into a link, or hide it.
"""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from fastid.store.faults import damaged

Row: TypeAlias = Sequence[Any]
Write: TypeAlias = Callable[["Tables"], None]

# The sealed columns, and the primary key. A table without one numbers its rows.
TABLES = {
    "commits": ("first INTEGER, time TEXT, actor TEXT, note TEXT, model TEXT, undoes INTEGER", "first"),
    "moves": (
        "event INTEGER, record TEXT, action TEXT, person TEXT, former TEXT, other TEXT, probability REAL",
        "event, record",
    ),
    "judgements": ("a, b TEXT, same INTEGER, event INTEGER, actor TEXT, made TEXT, retracted TEXT", None),
    "aliases": ("former TEXT, person TEXT", "former"),
    "doubts": ("record TEXT, other TEXT, probability REAL", "record, other"),
    "gaps": ("person TEXT, event INTEGER", "person"),
    "sizes": ("name TEXT, n_rows INTEGER", "name"),
}
_INDEXED = (
    *(("commits", "undoes"), ("commits", "note"), ("moves", "record"), ("moves", "other")),
    *(("judgements", "a"), ("judgements", "b"), ("aliases", "person")),
    *(("doubts", "other"), ("doubts", "probability")),
)
_COLUMNS = {name: [part.split()[0] for part in columns.split(", ")] for name, (columns, _) in TABLES.items()}
SCHEMA = {
    name: f"CREATE TABLE {name} ({columns}, seal INTEGER, "
    + (f"PRIMARY KEY ({key})) WITHOUT ROWID" if key else "number INTEGER PRIMARY KEY AUTOINCREMENT)")
    for name, (columns, key) in TABLES.items()
} | {f"{t}_{c}": f"CREATE INDEX {t}_{c} ON {t} ({c}) WHERE {c} IS NOT NULL" for t, c in _INDEXED}


def seal(row: Row) -> int:
    return zlib.crc32(ascii(tuple(row)).encode())


def unsealed(table: str, stored: Row) -> tuple[Any, ...] | None:
    """The row, and then its number if it has one. None if it is damaged."""
    row, width = tuple(stored), len(_COLUMNS[table])
    return row[:width] + row[width + 1 :] if seal(row[:width]) == row[width] else None


class Tables:
    """Values must have the types that SQLite gives back: no bool, and no int for a REAL."""

    def __init__(self, connection: sqlite3.Connection, path: str) -> None:
        self._run, self._run_many, self._path = connection.execute, connection.executemany, path
        self._growth: dict[str, int] = {}

    def create(self) -> None:
        """Empty ones, in place of any others."""
        for name in (*TABLES, "decisions"):  # Format 2 had the last.
            self._run(f"DROP TABLE IF EXISTS {name}")
        for statement in SCHEMA.values():
            self._run(statement)
        self.insert("sizes", [(name, 0) for name in TABLES if name != "sizes"])
        self._growth.clear()

    def write(self, writes: Iterable[Write]) -> None:
        for write in writes:
            write(self)
        if growth := {name: n_rows for name, n_rows in self._growth.items() if n_rows}:
            sizes = [(name, n_rows + growth[name]) for name, n_rows in self.scan("sizes") if name in growth]
            self._run_many("REPLACE INTO sizes VALUES (?, ?, ?)", [(*row, seal(row)) for row in sizes])
        self._growth.clear()

    def scan(self, table: str, clause: str = "", values: Row = ()) -> Iterator[Any]:
        for stored in self._run(f"SELECT * FROM {table} {clause}", values):
            if (row := unsealed(table, stored)) is None:
                raise damaged(self._path, f"a row of its {table} fails its checksum")
            yield row

    def figures(self, sql: str) -> tuple[Any, ...]:
        return self._run(sql).fetchone()

    def insert(self, table: str, rows: Iterable[Row]) -> None:
        columns = [*_COLUMNS[table], "seal"]
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        self._grow(table, self._run_many(sql, ((*row, seal(row)) for row in rows)).rowcount)

    def delete(self, table: str, where: str, keys: Iterable[Row]) -> None:
        self._grow(table, -self._run_many(f"DELETE FROM {table} WHERE {where}", keys).rowcount)

    def update(self, table: str, where: str, keys: Iterable[Row], **changes: Any) -> None:
        """The rows are read first, so that damage gets no fresh seal."""
        columns = _COLUMNS[table]
        for key in keys:
            if rows := list(self.scan(table, f"WHERE {where}", key)):
                self.delete(table, where, [key])
                self.insert(table, [list(map(changes.get, columns, row)) for row in rows])

    def check(self, tables: Iterable[str] = TABLES) -> None:
        """Reads every row of these tables, and of their indexes."""
        found = dict(self._run("SELECT name, sql FROM sqlite_master").fetchall())
        if not SCHEMA.items() <= found.items():
            raise damaged(self._path, "the list of its tables is altered")
        sizes = {**dict(self.scan("sizes")), "sizes": len(TABLES) - 1}
        for table in tables:
            if self._run(f"PRAGMA integrity_check({table})").fetchall() != [("ok",)]:
                raise damaged(self._path, f"its {table} fail SQLite's integrity check")
            if sum(1 for _ in self.scan(table)) != sizes.get(table):
                raise damaged(self._path, f"some of its {table} are missing")

    def _grow(self, table: str, n_rows: int) -> None:
        self._growth[table] = self._growth.get(table, 0) + n_rows
