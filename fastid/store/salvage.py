"""Reads what is whole in a damaged database. It works on a copy, so the file stays as it is."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from typing import Any, NamedTuple

from fastid.store import database, disk, sealing
from fastid.store.faults import trying_to
from fastid.store.mending import mended
from fastid.store.packing import Part

# Without its key, the table of blobs needs no index.
_TABLES = {name: sealing.SCHEMA[name] for name in sealing.TABLES} | {
    name: sql.replace(" PRIMARY KEY", "") for name, sql in database.SCHEMA.items()
}
_REFUSALS = sqlite3.Error, UnicodeDecodeError, MemoryError


class Remains(NamedTuple):
    """The manifest if it is whole, every blob, and by table the rows whose seals hold and the others."""

    manifest: dict[str, Any] | None
    blobs: list[bytes]
    whole: dict[str, list[Any]]
    broken: dict[str, list[Any]]

    def blob(self, part: Part) -> bytes | None:
        """By its content, as its name may be what is damaged."""
        fitting = [blob for blob in self.blobs if len(blob) == part.size]
        return next(filter(None, (mended(blob, part.checksum) for blob in fitting)), None)

    def n_lost(self, table: str) -> int:
        known = dict(self.whole["sizes"]).get(table, 0)
        return max(known - len(self.whole[table]), len(self.broken[table]))


def remains_of(folder: str) -> Remains:
    path = os.path.join(folder, database.DRAFTS[-1])
    disk.delete(folder, database.DRAFTS)
    try:
        for name, draft in zip(database.FILES[-2:], database.DRAFTS, strict=True):
            with trying_to("repair", folder), suppress(FileNotFoundError):
                shutil.copy(os.path.join(folder, name), os.path.join(folder, draft))
        _restore_first_page(path)
        found = {name: _rows(path, name) for name in _TABLES}
    finally:
        disk.delete(folder, database.DRAFTS)
    texts = [mended(text, checksum) for text, checksum in found["manifest"] if isinstance(text, bytes)]
    whole: dict[str, list[Any]] = {name: [] for name in sealing.TABLES}
    broken: dict[str, list[Any]] = {name: [] for name in sealing.TABLES}
    for name in sealing.TABLES:
        for stored in found[name]:
            row = sealing.unsealed(name, stored)
            (broken if row is None else whole)[name].append(row or stored)
    blobs = [content for _, content in found["blobs"] if isinstance(content, bytes)]
    return Remains(next((json.loads(text) for text in texts if text), None), blobs, whole, broken)


def _restore_first_page(path: str) -> None:
    """The header and the tables' definitions are known, but for where each table starts."""
    with database.InMemory().transaction() as empty:
        header = bytearray(empty.content()[:100])
    header[24:40] = bytes(16)  # With no size and no free pages stated, SQLite looks for itself.
    with suppress(FileNotFoundError), open(path, "r+b") as file:
        file.write(header)
    with suppress(*_REFUSALS), closing(_connect(path)) as connection:
        entries = connection.execute("SELECT name, sql, rootpage FROM sqlite_master").fetchall()
        connection.execute("DELETE FROM sqlite_master")
        for name, sql in _TABLES.items():
            for page in {page for title, text, page in entries if title == name or text == sql}:
                connection.execute(
                    "INSERT INTO sqlite_master VALUES ('table', ?1, ?1, ?2, ?3)", [name, page, sql]
                )


def _rows(path: str, table: str) -> list[Any]:
    """From the start up to any damage, and from the end back to it."""
    keys, found = sealing.TABLES.get(table, (None, None))[1] or "rowid", dict[Any, None]()
    for direction in ("", " DESC"):
        order = ", ".join(key + direction for key in keys.split(", "))
        with suppress(*_REFUSALS), closing(_connect(path)) as connection:
            for row in connection.execute(f"SELECT * FROM {table} ORDER BY {order}"):
                found[row] = None
    return list(found)


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None)
    connection.text_factory = lambda text: text.decode(errors="replace")
    connection.execute("PRAGMA writable_schema = ON")
    return connection
