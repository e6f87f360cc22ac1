"""The small file by which the processes that share a folder take turns and notice each other's changes.

It holds a random token, which a writer replaces inside each transaction, before committing. A reader notes
the token inside its own transaction. For as long as it finds that token, nothing has been committed.
"""

import os
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from fastid.store import faults
from fastid.store.disk import BINARY, write_new
from fastid_ext.index import files

NAME = "beacon"

_MAGIC = b"fastid beacon\n"
_WRITER_BYTE, _NEXT_BYTE = 4096, 4097  # Beyond the content: Windows lets nobody read a locked byte.
_held: set[int] = set()


def create(path: str) -> None:
    write_new(path, [_fresh()])


def read(path: str) -> bytes:
    """Empty if there is none. By path each time, so that a folder put in this one's place is noticed too."""
    try:
        handle = os.open(path, os.O_RDONLY | BINARY)
        try:
            return os.read(handle, 64)
        finally:
            os.close(handle)
    except OSError:
        return b""


def holds(path: bytes, token: bytes) -> bool:
    """Every lookup asks. The kernel cannot open every path on Windows, so only its yes is final."""
    return files.holds(path, token) or read(os.fsdecode(path)) == token


def is_sound(content: bytes) -> bool:
    return content.startswith(_MAGIC) and content == _sealed(content[:-4])


def renew(path: str) -> None:
    """Needs no sync: no reader outlives a power cut."""
    handle = os.open(path, os.O_WRONLY | BINARY)
    try:
        os.write(handle, _fresh())
    finally:
        os.close(handle)


def _fresh() -> bytes:
    return _sealed(_MAGIC + os.urandom(14))


def _sealed(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4, "little")


@contextmanager
def sole_writer(path: str) -> Iterator[None]:
    """Keeps out every other thread and process. The system lets go of the lock if this one dies.

    Whoever is next holds a second lock while it waits, so a writer that has just finished cannot push in.
    """
    deadline = time.monotonic() + faults.WAIT_SECONDS
    with ExitStack() as writing:
        with _locked(path, _NEXT_BYTE, deadline):
            writing.enter_context(_locked(path, _WRITER_BYTE, deadline))
        yield


@contextmanager
def _locked(path: str, byte: int, deadline: float) -> Iterator[None]:
    folder = os.path.dirname(path)
    with faults.trying_to("write to", folder):
        # Elsewhere than on Windows a lock covers a whole file, so the second one is on the folder.
        on_folder = byte == _NEXT_BYTE and sys.platform != "win32"
        handle = os.open(folder, os.O_RDONLY) if on_folder else os.open(path, os.O_RDWR | BINARY)
    _held.add(handle)
    try:
        with faults.trying_to("lock", folder):
            while not _set_lock(handle, byte, True):
                if time.monotonic() > deadline:
                    raise faults.busy(folder)
                time.sleep(0.001 + os.urandom(1)[0] / 128_000)  # Uneven, so that no waiter is always last.
        yield
    finally:
        if handle in _held:
            with suppress(OSError):
                _set_lock(handle, byte, False)
            _held.remove(handle)
            os.close(handle)


def _set_lock(handle: int, byte: int, on: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(handle, byte, os.SEEK_SET)
            msvcrt.locking(handle, msvcrt.LK_NBLCK if on else msvcrt.LK_UNLCK, 1)
        else:
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB if on else fcntl.LOCK_UN)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _disown_locks() -> None:
    # A forked child would otherwise keep the lock of a writer that has died.
    while _held:
        os.close(_held.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_locks)
