"""The SQLite file of an index: one manifest, the blobs that it names, and the ledger."""

import os
import sqlite3
import sys
import threading
import weakref
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from fastid.store import disk, faults
from fastid.store.packing import Part
from fastid.store.sealing import Tables

NAME = "index.sqlite"
DRAFTS = f"{NAME}-draft-journal", f"{NAME}-draft"  # what a backup or a repair works on
FILES = (*DRAFTS, f"{NAME}-journal", NAME)
SCHEMA = {
    "manifest": "CREATE TABLE manifest (json BLOB NOT NULL, checksum INTEGER NOT NULL)",
    "blobs": "CREATE TABLE blobs (name TEXT PRIMARY KEY, content BLOB NOT NULL)",
}

_APPLICATION = int.from_bytes(b"fsid")
_FOR_WRITING = ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON", "temp_store = MEMORY")
_NOT_DAMAGE = (
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM, sqlite3.SQLITE_NOLFS),
)

# A connection lasts for one transaction, and a fork waits for it: SQLite's locks must not reach a child.
_connected = threading.RLock()
if sys.platform != "win32":
    os.register_at_fork(
        before=_connected.acquire, after_in_parent=_connected.release, after_in_child=_connected.release
    )


class Transaction:
    def __init__(self, connection: sqlite3.Connection, path: str) -> None:
        self._connection, self._run, self.path = connection, connection.execute, path
        self.content, self.tables = connection.serialize, Tables(connection, path)

    def select(self, sql: str, values: Sequence[Any]) -> list[Any]:
        return self._run(sql, values).fetchall()

    def copy(self) -> "InMemory":
        copy = InMemory(path=self.path)
        self._connection.backup(copy.connection)
        return copy

    def format(self) -> int:
        return self._run("PRAGMA user_version").fetchall()[0][0]

    def manifest(self) -> bytes:
        if self._run("PRAGMA application_id").fetchall() != [(_APPLICATION,)]:
            raise faults.damaged(self.path, "it is not fastid's, or its build never finished")
        faults.check_format(self.format(), self.path)
        match self._run("SELECT json, checksum FROM manifest").fetchall():
            case [(bytes(text), checksum)] if zlib.crc32(text) == checksum:
                return text
        raise faults.damaged(self.path, "its manifest fails its checksum")

    def blob(self, part: Part) -> bytes:
        match self._run("SELECT content FROM blobs WHERE name = ?", [part.name]).fetchall():
            case [(bytes(content),)] if zlib.crc32(content) == part.checksum:
                return content
        raise faults.damaged(self.path, f"{part.name} is missing or fails its checksum")

    def check(self) -> None:
        if self._run("PRAGMA integrity_check").fetchall() != [("ok",)]:
            raise faults.damaged(self.path, "it fails SQLite's integrity check")

    def create(self) -> None:
        """Makes room for a manifest and its blobs."""
        self._run(f"PRAGMA application_id = {_APPLICATION}")
        for statement in SCHEMA.values():
            self._run(statement.replace("TABLE", "TABLE IF NOT EXISTS"))

    def replace(self, manifest: bytes, new: Mapping[str, bytes], wanted: Collection[str]) -> None:
        """Store the manifest with its `new` blobs, and drop those that are not `wanted`."""
        for (name,) in self._run("SELECT name FROM blobs").fetchall():
            if name not in wanted:
                self._run("DELETE FROM blobs WHERE name = ?", [name])
        for row in new.items():
            self._run("INSERT INTO blobs VALUES (?, ?)", row)
        self._run(f"PRAGMA user_version = {faults.FORMAT}")
        self._run("DELETE FROM manifest")
        self._run("INSERT INTO manifest VALUES (?, ?)", [manifest, zlib.crc32(manifest)])


@contextmanager
def reading(path: str) -> Iterator[Transaction]:
    """From the first read to the end of the block, nobody can commit."""
    with _connect(path, "read") as connection:
        connection.execute("BEGIN")
        yield Transaction(connection, path)


@contextmanager
def writing(path: str) -> Iterator[Transaction]:
    """Nobody can read during the block. It commits unless it raises."""
    with _connect(path, "write to", _FOR_WRITING) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield Transaction(connection, path)
        connection.execute("COMMIT")


class InMemory:
    """A ledger that is not on disk."""

    def __init__(self, content: bytes = b"", path: str = "the index") -> None:
        self.path = path  # for messages
        self.connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self.connection.close)
        self.connection.execute("PRAGMA secure_delete = ON")  # It may be written to a file one day.
        if content:
            self.connection.deserialize(content)
        else:
            with self.transaction() as transaction:
                transaction.tables.create()

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Nobody else can read or write during the block. It commits unless it raises."""
        with _connected, _explained(self.path, "use"), self.connection:
            self.connection.execute("BEGIN")
            yield Transaction(self.connection, self.path)


def overwrite(path: str, source: InMemory, mode: int, announce: Callable[[], None]) -> None:
    """Commit `source` in place of the whole file. From `announce` on, nobody can read the old content."""
    try:
        with _connect(path, "write to", (*_FOR_WRITING, "locking_mode = EXCLUSIVE")) as connection:
            connection.executescript("BEGIN EXCLUSIVE; COMMIT")
            announce()
            source.connection.backup(connection)
    except faults.UnreadableError:  # Then it has no readers, which would go on with the old file.
        folder, new = os.path.dirname(path), f"{path}-draft"
        disk.delete(folder, FILES[:-1])
        disk.write_new(new, [], mode)
        with _connect(new, "write to", (*_FOR_WRITING, "journal_mode = OFF")) as connection:
            source.connection.backup(connection)
        announce()
        os.replace(new, path)
        disk.sync_folder(folder)


def vacuum(path: str) -> None:
    """Rewrite the file with no page or gap that could hold what was deleted."""
    with _connect(path, "write to", _FOR_WRITING) as connection:
        connection.execute("VACUUM")


@contextmanager
def _connect(path: str, action: str, settings: Collection[str] = ()) -> Iterator[sqlite3.Connection]:
    if not os.path.isfile(path):  # SQLite would create it.
        raise faults.damaged(os.path.dirname(path), f"{NAME} is missing, or its build has not finished")
    with (
        _connected,
        _explained(path, action),
        closing(sqlite3.connect(path, timeout=faults.WAIT_SECONDS, isolation_level=None)) as opened,
    ):
        for setting in settings:
            opened.execute(f"PRAGMA {setting}")
        yield opened


@contextmanager
def _explained(path: str, action: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote damaged text.
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise faults.busy(path) from error
        if action == "read" and code in _NOT_DAMAGE and os.path.exists(f"{path}-journal"):
            raise faults.interrupted(os.path.dirname(path)) from error
        if code in _NOT_DAMAGE:
            raise faults.refused(action, path, error) from error
        raise faults.damaged(path, "SQLite cannot make sense of it") from None
