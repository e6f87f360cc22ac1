"""The store that lives in a folder. Each change is written, synced, committed, and cleaned up after."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fastid.errors import StoreError
from fastid.search.registry import Registry
from fastid.search.segment import Segment
from fastid.store import beacon, database, disk
from fastid.store.base import Edit, Keep
from fastid.store.faults import UnreadableError, damaged, trying_to
from fastid.store.packing import Part, StoredArrays, map_file, pack, verify
from fastid.store.snapshot import FILE_KIND, Snapshot, commit_for, load
from fastid.store.state import State

BLOB_BYTES = 256 * 1024  # A smaller segment goes into the database, which saves a file and two syncs.

_SEGMENT_FILE = re.compile(rf"[0-9a-f]{{24}}\.{FILE_KIND}")


class FolderStore:
    """Between calls it holds the mapped segments, and no connection, lock or thread."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Touches nothing on disk."""
        self.path = os.path.abspath(os.path.expanduser(path))
        self._beacon = os.path.join(self.path, beacon.NAME)
        self._database = os.path.join(self.path, database.NAME)
        self._seen: tuple[bytes, Snapshot] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return FolderStore, (self.path,)

    def now(self) -> State:
        seen = self._seen
        if seen is not None and beacon.read(self._beacon) == seen[0]:
            return seen[1].state
        return self._refresh().state

    def change(self, edit: Edit, *, erase: bool = False) -> None:
        self._require_index()
        with beacon.sole_writer(self._beacon):
            try:
                self._apply(edit)
            finally:
                with suppress(StoreError):  # The next writer tries again.
                    self._sweep()
            if erase:
                self._erase()

    def check(self) -> None:
        self._require_index()
        with database.reading(self._database) as transaction:
            segments = load(transaction, None).segments.values()
            transaction.check()
            self._token()
        for segment in segments:
            verify(segment)

    def create(self, make: Callable[[Keep], State], *, overwrite: bool = False) -> None:
        """Store what `make` gives. An index that it overwrites serves until the new one is whole."""
        with trying_to("create", self.path):
            existed = os.path.lexists(self.path)
            if existed and (not os.path.isdir(self.path) or os.listdir(self.path)):
                self._overwrite(make, overwrite)
                return
            if not existed:
                os.mkdir(self.path, 0o700)
        try:
            with trying_to("create", self.path):
                os.chmod(self.path, 0o700)
                beacon.create(self._beacon)
                disk.sync_folder(os.path.dirname(self.path))
            with beacon.sole_writer(self._beacon):
                self._commit(make(self._keep), None)
                self._sweep()
        except BaseException as error:
            if not isinstance(error.__cause__, FileExistsError):  # Else another build got here first.
                self._abandon(existed)
            raise

    def _overwrite(self, make: Callable[[Keep], State], allowed: bool) -> None:
        if not self._is_index():
            raise StoreError(f"{self.path} exists and is not a fastid index. Choose another path.")
        if not allowed:
            raise StoreError(
                f"There is already an index at {self.path}. To replace it, pass overwrite=True (--overwrite)."
            )
        if not beacon.is_sound(beacon.read(self._beacon)):
            disk.delete(self.path, [beacon.NAME])
            beacon.create(self._beacon)
        with beacon.sole_writer(self._beacon):
            earlier = self._segment_files()
            try:
                state = make(self._keep)
            except BaseException:
                disk.delete(self.path, self._segment_files() - earlier)
                raise
            try:
                self._discard_if_unreadable()
                self._commit(state, None)
            finally:
                with suppress(StoreError):
                    self._sweep()

    def _discard_if_unreadable(self) -> None:
        try:
            with database.reading(self._database) as transaction:
                transaction.manifest()
                transaction.check()
        except UnreadableError:
            disk.delete(self.path, database.FILES)

    def _abandon(self, keep_folder: bool) -> None:
        self._seen = None
        with suppress(OSError, StoreError):
            if not disk.delete(self.path, [*database.FILES, *self._segment_files()]):
                disk.delete(self.path, [beacon.NAME])
            if not keep_folder:
                os.rmdir(self.path)

    def _is_index(self) -> bool:
        """Even a damaged or unfinished one."""
        if beacon.is_sound(beacon.read(self._beacon)):
            return True
        try:
            with database.reading(self._database) as transaction:
                transaction.manifest()
        except UnreadableError:
            return False
        return True

    def _require_index(self) -> None:
        if os.path.exists(self._beacon) or os.path.exists(self._database):
            return
        with trying_to("read", self.path), suppress(FileNotFoundError, NotADirectoryError):
            os.listdir(self.path)
        raise StoreError(f"There is no fastid index at {self.path}. Check the path, or build one there.")

    def _token(self) -> bytes:
        token = beacon.read(self._beacon)
        if not beacon.is_sound(token):
            raise damaged(self._beacon, "it is missing, unreadable or altered")
        return token

    def _refresh(self) -> Snapshot:
        self._require_index()
        # Files are mapped inside the transaction, so no writer can commit and delete one first.
        with database.reading(self._database) as transaction:
            snapshot = load(transaction, self._seen[1] if self._seen else None)
            self._seen = self._token(), snapshot
        return snapshot

    def _apply(self, edit: Edit) -> None:
        before = self._refresh()
        state = edit(before.state, self._keep)
        if state is not before.state:
            self._commit(state, before)

    def _keep(self, segment: Segment) -> Segment:
        arrays = segment.arrays
        if isinstance(arrays, StoredArrays) or sum(array.nbytes for array in arrays.values()) < BLOB_BYTES:
            return segment
        pieces = pack(arrays)
        part = Part.of(pieces, FILE_KIND)
        path = os.path.join(self.path, part.name)
        with trying_to("write to", self.path):
            disk.write_new(path, pieces, self._mode())
        return Segment(map_file(path, part), segment.removed)

    def _mode(self) -> int:
        """New files are as open as the owner has made the beacon."""
        return os.stat(self._beacon).st_mode & 0o666

    def _commit(self, state: State, before: Snapshot | None) -> None:
        registry = Registry(state.registry.metric, [self._keep(part) for part in state.registry.segments])
        commit = commit_for(replace(state, registry=registry), before)
        with trying_to("write to", self.path):
            if not os.path.exists(self._database) and before is None:
                disk.write_new(self._database, [], self._mode())
            with database.writing(self._database) as transaction:
                if before is None:
                    transaction.create()
                transaction.replace(*commit)
                beacon.renew(self._beacon)

    def _segment_files(self) -> set[str]:
        with trying_to("read", self.path):
            return set(filter(_SEGMENT_FILE.fullmatch, os.listdir(self.path)))

    def _sweep(self) -> list[str]:
        """Delete the files not in use, and return those that stay. It asks the database which they are,
        because a commit that reported a failure may yet have happened."""
        wanted = {entry.arrays.name for entry in self._refresh().segments}
        return disk.delete(self.path, self._segment_files() - wanted)

    def _erase(self) -> None:
        kept = self._sweep()
        database.vacuum(self._database)
        with trying_to("write to", self.path):
            disk.sync_folder(self.path)
        if kept:
            raise StoreError(
                f"Cannot delete {kept[0]} from {self.path}, and it may hold removed records. "
                "Close the index in other programs, then compact it again."
            )
