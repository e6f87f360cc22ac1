"""What an Index needs of its store, and the store that lives in memory."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, NoReturn, Protocol, TypeAlias, TypeVar

from fastid.errors import StoreError
from fastid.store import database, faults
from fastid.store.ledger import Head, Ledger
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot

# Hands a new segment to the store, and gives back the one to use in its place.
Keep: TypeAlias = Callable[[Segment], Segment]
Edit: TypeAlias = Callable[[Snapshot, Keep], Snapshot]
Result = TypeVar("Result")


class Store(Protocol):
    def now(self) -> Snapshot:
        """The snapshot with every change committed so far."""

    def last_seen(self) -> tuple[Snapshot, bytes | None, bytes]:
        """A snapshot, a path and a token. The snapshot is current unless that file has another token."""

    def reading(self) -> AbstractContextManager[tuple[Snapshot, Ledger]]:
        """The snapshot and the ledger of one moment. No commit happens during the block, so be brief."""

    def history(self) -> AbstractContextManager[tuple[Head | None, Ledger]]:
        """`reading` for whoever needs neither the model nor a record. No gap of the feed is lost."""

    def change(self, edit: Edit, *, erase: bool = False) -> None:
        """Commit what `edit` makes of the snapshot. With `erase`, no trace of an earlier one stays."""

    def check(self) -> None:
        """Raise a StoreError if anything stored is damaged."""

    def verify(self) -> None:
        """`check` for all that decides who is who. Call it before acting on that. It is seldom repeated."""

    def copy(self) -> tuple[Snapshot, database.InMemory]:
        """The snapshot of one moment, and a copy of its ledger."""


def commit(store: Store, edit: Callable[[Snapshot, Keep], tuple[Snapshot, Result]]) -> Result:
    """`store.change` for an edit that also has a result."""
    results = []

    def edited(snapshot: Snapshot, keep: Keep) -> Snapshot:
        snapshot, result = edit(snapshot, keep)
        results.append(result)
        return snapshot

    store.change(edited)
    return results[0]


def in_memory(segment: Segment) -> Segment:
    return segment


class MemoryStore:
    def __init__(self, snapshot: Snapshot, ledger: bytes = b"") -> None:
        self._database = database.InMemory(ledger)
        self._commit(snapshot)
        self._locks: dict[int, threading.Lock] = {}  # by process: a fork may copy one while it is held

    def __reduce__(self) -> tuple[Any, ...]:
        with self._database.transaction() as transaction:
            return MemoryStore, (self._snapshot, transaction.content())

    def now(self) -> Snapshot:
        return self._snapshot

    def last_seen(self) -> tuple[Snapshot, bytes | None, bytes]:
        return self._snapshot, None, b""

    @contextmanager
    def reading(self) -> Iterator[tuple[Snapshot, Ledger]]:
        with self._database.transaction() as transaction:
            yield self._snapshot, Ledger(transaction.tables)

    @contextmanager
    def history(self) -> Iterator[tuple[Head | None, Ledger]]:
        with self.reading() as (snapshot, ledger):
            yield snapshot.head, ledger

    def change(self, edit: Edit, *, erase: bool = False) -> None:
        lock = self._locks.setdefault(os.getpid(), threading.Lock())
        if not lock.acquire(timeout=faults.WAIT_SECONDS):
            raise faults.busy("the index")
        try:
            self._commit(edit(self._snapshot, in_memory))
        finally:
            lock.release()

    def check(self) -> None:
        """Nothing is stored."""

    verify = check

    def copy(self) -> tuple[Snapshot, database.InMemory]:
        with self._database.transaction() as transaction:
            return self._snapshot, transaction.copy()

    def _commit(self, snapshot: Snapshot) -> None:
        with self._database.transaction() as transaction:
            transaction.tables.write(snapshot.entries)
            verdicts = Ledger(transaction.tables).verdicts(snapshot.verdicts)
            is_same = not snapshot.entries and verdicts is snapshot.verdicts
            self._snapshot = snapshot if is_same else replace(snapshot, entries=(), verdicts=verdicts)


class ClosedStore:
    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise StoreError("This index is closed. Open or build it again.")

    now = last_seen = reading = history = change = check = verify = copy = _refuse
