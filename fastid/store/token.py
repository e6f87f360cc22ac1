"""The small file by which the processes that share a folder notice each other's changes.

It holds a random token, which a writer replaces inside each transaction, before committing. A reader notes
the token inside its own transaction. For as long as it finds that token, nothing has been committed.
"""

import os
import zlib

from fastid.store.disk import BINARY, write_new
from fastid_ext.index import files

NAME = "beacon"

_MAGIC = b"fastid beacon\n"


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
