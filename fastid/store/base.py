"""What an Index needs of its store, and the store that lives in memory."""

import os
import threading
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from fastid.errors import StoreError
from fastid.store import faults
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot

# Hands a new segment to the store, and gives back the one to use in its place.
Keep: TypeAlias = Callable[[Segment], Segment]
Edit: TypeAlias = Callable[[Snapshot, Keep], Snapshot]


class Store(Protocol):
    def now(self) -> Snapshot:
        """The snapshot with every change committed so far."""

    def change(self, edit: Edit, *, erase: bool = False) -> None:
        """Commit what `edit` makes of the snapshot. With `erase`, no trace of an earlier one stays."""

    def check(self) -> None:
        """Raise a StoreError if anything stored is damaged."""


def in_memory(segment: Segment) -> Segment:
    return segment


class MemoryStore:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._locks: dict[int, threading.Lock] = {}  # by process: a fork may copy one while it is held

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryStore, (self._snapshot,)

    def now(self) -> Snapshot:
        return self._snapshot

    def change(self, edit: Edit, *, erase: bool = False) -> None:
        lock = self._locks.setdefault(os.getpid(), threading.Lock())
        if not lock.acquire(timeout=faults.WAIT_SECONDS):
            raise faults.busy("the index")
        try:
            self._snapshot = edit(self._snapshot, in_memory)
        finally:
            lock.release()

    def check(self) -> None:
        """Nothing is stored."""


class ClosedStore:
    def now(self) -> Snapshot:
        raise StoreError("This index is closed. Open or build it again.")

    def change(self, edit: Edit, *, erase: bool = False) -> None:
        self.now()

    def check(self) -> None:
        self.now()
