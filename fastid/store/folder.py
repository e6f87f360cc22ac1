"""The store that lives in a folder. Each change is written, synced, committed, and cleaned up after."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fastid.errors import StoreError
from fastid.events import notice
from fastid.store import database, disk, lock, token
from fastid.store.base import Edit, Keep
from fastid.store.faults import FORMAT, IndexExistsError, UnreadableError, damaged, trying_to
from fastid.store.ledger import Head, Ledger
from fastid.store.manifest import FILE_KIND, Codec, Committed, contents_of, head_in, load
from fastid.store.packing import Part, StoredArrays, map_file, pack, verify
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot
from fastid.store.stamp import is_stale
from fastid.urls import is_address

BLOB_BYTES = 256 * 1024  # A smaller segment goes into the database, which saves a file and two syncs.

_REST = 500  # After `verify`, so many times as long passes before it reads everything again.
_SEGMENT_FILE = re.compile(rf"[0-9a-f]{{24}}\.{FILE_KIND}")


def holds_index(path: str) -> bool:
    """Even a damaged one."""
    return any(os.path.exists(os.path.join(path, name)) for name in (token.NAME, database.NAME))


class FolderStore:
    """Between calls it holds the mapped segments, and no connection, lock or thread."""

    def __init__(self, path: str | os.PathLike[str], codec: Codec) -> None:
        """Touches nothing on disk."""
        if is_address(os.fspath(path)):
            raise StoreError("An index is a folder, and this is the address of a database. Pass a path.")
        self.path, self._codec = os.path.abspath(os.path.expanduser(path)), codec
        self._token_file = os.path.join(self.path, token.NAME)
        self._token_path = os.fsencode(self._token_file)
        self._database = os.path.join(self.path, database.NAME)
        self._seen: tuple[bytes, Committed] | None = None
        self._trusted_until = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return FolderStore, (self.path, self._codec)

    def now(self) -> Snapshot:
        return (self._unchanged() or self._refresh()).snapshot

    def last_seen(self) -> tuple[Snapshot, bytes | None, bytes]:
        seen = self._seen
        return (seen[1].snapshot, self._token_path, seen[0]) if seen else (self.now(), None, b"")

    @contextmanager
    def reading(self) -> Iterator[tuple[Snapshot, Ledger]]:
        self._require_index()
        with database.reading(self._database) as transaction:
            transaction.manifest()  # From the first read on, nobody can commit.
            committed = self._unchanged() or self._note(self._load(transaction))
            with committed.ledger.transaction() if committed.ledger else nullcontext(transaction) as source:
                yield committed.snapshot, Ledger(source.tables)

    @contextmanager
    def history(self) -> Iterator[tuple[Head | None, Ledger]]:
        self._require_index()
        with database.reading(self._database) as transaction:
            manifest = transaction.manifest()
            if transaction.format() == FORMAT:
                transaction.tables.check(["gaps"])
                yield head_in(json.loads(manifest)), Ledger(transaction.tables)
                return
        with self.reading() as (snapshot, ledger):  # An older ledger has to be converted.
            yield snapshot.head, ledger

    def change(self, edit: Edit, *, erase: bool = False) -> None:
        self._require_index()
        with lock.sole_writer(self.path, self._mode()):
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
            committed = load(transaction, None, self._codec)
            self._token()
            copy = transaction.copy()  # so that writers need not wait
        _check(committed, copy)

    def verify(self) -> None:
        if (start := time.monotonic()) < self._trusted_until:
            return
        committed = self._unchanged() or self._refresh()
        if not committed.ledger:  # An older format was verified as it was converted.
            with database.reading(self._database) as transaction:
                transaction.tables.check(["judgements", "aliases", "gaps"])
        for segment in committed.segments.values():
            verify(segment)
        self._trusted_until = start + _REST * (time.monotonic() - start)

    def copy(self) -> tuple[Snapshot, database.InMemory]:
        self._require_index()
        with database.reading(self._database) as transaction:
            transaction.manifest()
            committed = self._unchanged() or self._note(self._load(transaction))
            copy = transaction.copy()
        _check(committed, copy)
        with committed.ledger.transaction() if committed.ledger else nullcontext() as converted:
            return replace(committed.snapshot, entries=()), converted.copy() if converted else copy

    def repair(self, salvage: Callable[[Keep], tuple[Snapshot, database.InMemory]]) -> None:
        """If anything is damaged, commit what `salvage` gives in place of everything."""
        self._require_index()
        if not self._is_ours():
            raise StoreError(f"{self.path} is not a fastid index, or nothing of it can be read.")
        with self._sole_writer():
            self._prepare()
            try:
                self.check()
            except UnreadableError:
                earlier = self._segment_files()
                try:
                    snapshot, ledger = salvage(self._keep)
                except BaseException:
                    disk.delete(self.path, self._segment_files() - earlier)
                    raise
                self._commit(snapshot, None, ledger)
                self._seen = None
                self._sweep()

    def create(
        self,
        make: Callable[[Keep], Snapshot],
        *,
        overwrite: bool = False,
        ledger: database.InMemory | None = None,
    ) -> None:
        """Store what `make` gives, with this `ledger` or a new one. An older index serves meanwhile."""
        with trying_to("create", self.path):
            existed = os.path.lexists(self.path)
            if existed and not self._is_ours():
                raise StoreError(f"{self.path} exists and is not a fastid index. Choose another path.")
            if not overwrite:
                self._refuse_if_built()
            with suppress(FileExistsError):  # Another build may have got here first.
                os.mkdir(self.path, 0o700)
        try:
            with self._sole_writer():
                if not overwrite:
                    self._refuse_if_built()
                self._prepare()
                self._build(make, ledger)
        except BaseException:
            if not os.path.exists(self._token_file):  # With one, there is an index or another build.
                disk.delete(self.path, lock.FILES)
            if not existed:
                with suppress(OSError):
                    os.rmdir(self.path)
            raise

    def _sole_writer(self) -> AbstractContextManager[None]:
        """Of a folder that may have no sound token file."""
        return lock.sole_writer(
            self.path, self._mode() if token.is_sound(token.read(self._token_file)) else 0o600
        )

    def _prepare(self) -> None:
        """The folder gets a sound token file."""
        if token.is_sound(token.read(self._token_file)):
            return
        with trying_to("create", self.path):
            # Another user may own the folder, or keep its parent from being listed. The files stay private.
            with suppress(PermissionError):
                os.chmod(self.path, 0o700)
            with suppress(PermissionError):
                disk.sync_folder(os.path.dirname(self.path))
            disk.delete(self.path, [token.NAME])
            try:
                token.create(self._token_file)
            except OSError:
                disk.delete(self.path, [token.NAME])
                raise

    def _build(self, make: Callable[[Keep], Snapshot], ledger: database.InMemory | None) -> None:
        earlier, first = self._segment_files(), not self._is_built()
        try:
            try:
                snapshot = make(self._keep)
            except BaseException:
                disk.delete(self.path, self._segment_files() - earlier)
                raise
            try:
                self._discard_if_unreadable()
                self._commit(snapshot, None, ledger)
            finally:
                with suppress(StoreError):
                    self._sweep()
        except BaseException:
            if first:
                self._abandon()
            raise

    def _is_built(self) -> bool:
        """Whether a build has ever been committed here, even if it is damaged now."""
        if not os.path.exists(self._database):
            return False
        try:
            with database.reading(self._database) as transaction:
                return bool(transaction.select("SELECT 1 FROM sqlite_master", []))
        except UnreadableError:
            return True

    def _refuse_if_built(self) -> None:
        if self._is_built():
            raise IndexExistsError(
                f"There is already an index at {self.path}. To replace it, pass overwrite=True (--overwrite)."
            )

    def _discard_if_unreadable(self) -> None:
        try:
            with database.reading(self._database) as transaction:
                transaction.manifest()
                transaction.check()
        except UnreadableError:
            disk.delete(self.path, database.FILES)

    def _abandon(self) -> None:
        self._seen = None
        with suppress(StoreError):
            if not disk.delete(self.path, [*database.FILES, *self._segment_files()]):
                disk.delete(self.path, [token.NAME])

    def _is_ours(self) -> bool:
        """Whether the folder is empty or holds an index, even a damaged or unfinished one."""
        if not os.path.isdir(self.path):
            return False
        names = set(os.listdir(self.path)) - {"lost+found", *lock.FILES}  # An empty volume has the first.
        found = token.read(self._token_file)
        if not names or token.is_sound(found) or (names == {token.NAME} and not found):
            return True
        try:
            with database.reading(self._database) as transaction:
                transaction.manifest()
        except UnreadableError:
            return False
        return True

    def _require_index(self) -> None:
        if holds_index(self.path):
            return
        with trying_to("read", self.path), suppress(FileNotFoundError, NotADirectoryError):
            os.listdir(self.path)
        raise StoreError(f"There is no fastid index at {self.path}. Check the path, or build one there.")

    def _token(self) -> bytes:
        found = token.read(self._token_file)
        if not token.is_sound(found):
            raise damaged(self._token_file, "it is missing, unreadable or altered")
        return found

    def _unchanged(self) -> Committed | None:
        seen = self._seen
        return seen[1] if seen is not None and token.holds(self._token_path, seen[0]) else None

    def _refresh(self) -> Committed:
        self._require_index()
        with database.reading(self._database) as transaction:
            loaded = self._load(transaction)
        return self._note(loaded)

    def _load(self, transaction: database.Transaction) -> tuple[bytes, Committed, Committed | None]:
        """Files are mapped inside the transaction, so no writer can commit and delete one first."""
        before = self._seen[1] if self._seen else None
        committed = load(transaction, before, self._codec)
        return self._token(), committed, before

    def _note(self, loaded: tuple[bytes, Committed, Committed | None]) -> Committed:
        committed = self._freshened(*loaded[1:])
        self._seen = loaded[0], committed
        return committed

    def _freshened(self, committed: Committed, before: Committed | None) -> Committed:
        """Stale segments are derived again in memory, so that a reader need not be able to write."""
        snapshot, known = (
            committed.snapshot,
            {id(s.arrays) for s in before.segments.values()} if before else (),
        )
        old = snapshot.registry.segments
        if not (
            stale := [s for s in old if id(s.arrays) not in known and is_stale(s, snapshot.learned.fields)]
        ):
            return committed
        from fastid.store.reindexing import rederived

        fresh = {segment: rederived(segment, snapshot.learned) for segment in stale}
        notice(
            f"{self.path} was indexed by another version of fastid or of its transliteration tables, so it "
            "was indexed again in memory. To save that work, run 'fastid compact'."
        )
        return committed._replace(
            snapshot=snapshot.with_segments([fresh.get(segment, segment) for segment in old]),
            segments={entry: fresh.get(segment, segment) for entry, segment in committed.segments.items()},
        )

    def _apply(self, edit: Edit) -> None:
        before = self._unchanged() or self._refresh()
        if before.snapshot.head:
            self.verify()
        snapshot = edit(before.snapshot, self._keep)
        if snapshot.head and not before.snapshot.head:
            self.verify()
        if snapshot is not before.snapshot:
            self._commit(snapshot, before)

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
        """New files are as open as the owner has made the token file."""
        self._token()
        return os.stat(self._token_file).st_mode & 0o666

    def _commit(
        self, snapshot: Snapshot, before: Committed | None, ledger: database.InMemory | None = None
    ) -> None:
        """With a `ledger`, the whole database is replaced."""
        contents, mode = contents_of(snapshot.with_each(self._keep), before, self._codec), self._mode()
        announce = partial(token.renew, self._token_file)
        with trying_to("write to", self.path):
            if not os.path.exists(self._database) and before is None and ledger is None:
                disk.write_new(self._database, [], mode)
            with ledger.transaction() if ledger else database.writing(self._database) as transaction:
                if before is None:
                    transaction.create()
                if before is None and ledger is None:
                    transaction.tables.create()
                transaction.replace(*contents)
                transaction.tables.write(snapshot.entries)
                announce()
            if ledger:
                database.overwrite(self._database, ledger, mode, announce)

    def _segment_files(self) -> set[str]:
        with trying_to("read", self.path):
            return set(filter(_SEGMENT_FILE.fullmatch, os.listdir(self.path)))

    def _sweep(self) -> list[str]:
        """Delete the files not in use, and return those that stay. It asks the database which they are,
        because a commit that reported a failure may yet have happened."""
        wanted = {entry.arrays.name for entry in (self._unchanged() or self._refresh()).segments}
        return disk.delete(self.path, self._segment_files() - wanted)

    def _erase(self) -> None:
        kept = self._sweep() + disk.delete(self.path, database.DRAFTS)
        database.vacuum(self._database)
        with trying_to("write to", self.path):
            disk.sync_folder(self.path)
        if kept:
            raise StoreError(
                f"Cannot delete {kept[0]} from {self.path}, and it may hold removed records. "
                "Close the index in other programs, then compact it again."
            )


def _check(committed: Committed, copy: database.InMemory) -> None:
    with copy.transaction() as transaction:
        transaction.check()
        if not committed.ledger:
            transaction.tables.check()
    for segment in committed.segments.values():
        verify(segment)
