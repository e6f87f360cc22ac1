"""Writes files so that they outlast a power cut."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

BINARY = getattr(os, "O_BINARY", 0)
PRIVATE = 0o600

_BLOCK_BYTES = 2 << 20  # Linux caches such writes in huge pages, which makes the search a twentieth faster.


def write_new(path: str, pieces: Iterable[bytes | memoryview], mode: int = PRIVATE) -> None:
    """Create `path`, which must not exist. What a failure leaves behind is the caller's to delete."""
    handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode)
    try:
        for block in _in_blocks(pieces):
            while len(block):
                block = block[os.write(handle, block) :]
        _sync(handle)
    finally:
        os.close(handle)
    sync_folder(os.path.dirname(path))


def _in_blocks(pieces: Iterable[bytes | memoryview]) -> Iterator[memoryview]:
    block = bytearray()
    for piece in pieces:
        rest = memoryview(piece)
        while len(block) + len(rest) >= _BLOCK_BYTES:
            room = _BLOCK_BYTES - len(block)
            yield memoryview(block + rest[:room]) if block else rest[:room]
            block, rest = bytearray(), rest[room:]
        block += rest
    yield memoryview(block)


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
