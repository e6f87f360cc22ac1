"""Writes files so that they outlast a power cut."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

BINARY = getattr(os, "O_BINARY", 0)
PRIVATE = 0o600


def write_new(path: str, pieces: Iterable[bytes | memoryview], mode: int = PRIVATE) -> None:
    """Create `path`, which must not exist. What a failure leaves behind is the caller's to delete."""
    handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode)
    try:
        for piece in pieces:
            rest = memoryview(piece)
            while len(rest):
                rest = rest[os.write(handle, rest[: 1 << 30]) :]
        _sync(handle)
    finally:
        os.close(handle)
    sync_folder(os.path.dirname(path))


def sync_folder(path: str) -> None:
    """Make the folder's list of names durable. Windows has no call for it."""
    if sys.platform != "win32":
        handle = os.open(path, os.O_RDONLY)
        try:
            _sync(handle)
        finally:
            os.close(handle)


def _sync(handle: int) -> None:
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's cache.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
    os.fsync(handle)


def delete(folder: str, names: Iterable[str]) -> list[str]:
    """Delete what can be, and return the rest. Windows keeps a file while any process has it mapped."""
    kept = []
    for name in names:
        try:
            os.unlink(os.path.join(folder, name))
        except FileNotFoundError:
            pass
        except OSError:
            kept.append(name)
    return kept
