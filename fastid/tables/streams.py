"""Opens a file or standard input as a stream of its content, compressed or not."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

from fastid.errors import InputError

PARQUET_START = b"PAR1\x15"
SQLITE_START = b"SQLite format 3\0"
EXCEL_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_START_BYTES = 512


class _Peekable(io.BufferedReader):
    """Over a stream that is itself buffered, `peek` waits for a whole buffer, even from a slow pipe."""

    name = ""  # Given a name, xopen would trust its ending over the content.

    def close(self) -> None:
        """Leave the stream to whoever opened it."""


class _Unpacked(io.RawIOBase):
    """Gives damage as an OSError. Each decompressor that xopen may choose has errors of its own."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._content.readinto(buffer)
        except (OSError, MemoryError):
            raise
        except Exception as error:
            raise OSError from error


@contextmanager
def open_bytes(path: str, name: str) -> Iterator[tuple[bytes, IO[bytes]]]:
    """The first bytes of the content, and a stream of it that can seek if it must. "-" is standard input."""
    from xopen import xopen

    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            plain = _Peekable(file, _START_BYTES)  # type: ignore[arg-type]
            content = xopen(plain, "rb", threads=0)
            stream = plain if content is plain else _Peekable(_Unpacked(content), _START_BYTES)
            start, can_seek = stream.peek(), stream is plain and path != "-" and file.seekable()
            if start.startswith(SQLITE_START) and not can_seek:
                raise InputError(f"{name} is a SQLite database. Pass the path of the plain file.")
            must_seek = start.startswith((PARQUET_START, *EXCEL_STARTS))
            yield start, io.BytesIO(stream.read()) if must_seek and not can_seek else stream
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the path.") from None
    except PermissionError:
        raise InputError(f"You may not read {path}. Check its permissions.") from None
    except OSError as error:
        reason = error.strerror or "it is damaged or cut short"
        raise InputError(f"Cannot read {name}: {reason}. Get a fresh copy.") from None
