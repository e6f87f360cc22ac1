"""Turns a file's bytes, compressed or not and in any encoding, into blocks of whole lines of UTF-8.

A detector such as charset-normalizer wants the whole file and names one encoding. Registries may not fit in
memory, and those that were joined from several exports mix UTF-8 with cp1252.
"""

import bz2
import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from fastid.errors import InputError
from fastid.events import notice, warn
from fastid.tables.options import MAX_ROW_BYTES

BLOCK_BYTES = 1 << 20
PARQUET_START = b"PAR1\x15"
SQLITE_START = b"SQLite format 3\0"
EXCEL_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_START_BYTES = 512
# Windows reads the five bytes that cp1252 leaves undefined as Latin-1 does.
_CP1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_ENCODING_OPTION = "encoding= (--encoding)"


class _Peekable(io.BufferedReader):
    """Over a stream that is itself buffered, `peek` waits for a whole buffer, even from a slow pipe."""

    def close(self) -> None:
        """Leave the stream to whoever opened it."""


@contextmanager
def open_bytes(path: str, name: str) -> Iterator[tuple[bytes, IO[bytes]]]:
    """The first bytes of the content, and a stream of it that can seek if it must. "-" is standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            stream = plain = _Peekable(file, _START_BYTES)  # type: ignore[arg-type]
            if (start := plain.peek()).startswith(b"\x1f\x8b"):
                stream = _Peekable(gzip.GzipFile(fileobj=plain), _START_BYTES)
            elif start.startswith(b"BZh") and start[4:10] == b"1AY&SY":
                stream = _Peekable(bz2.BZ2File(plain), _START_BYTES)
            start, can_seek = stream.peek(), stream is plain and path != "-" and file.seekable()
            if start.startswith(SQLITE_START) and not can_seek:
                raise InputError(f"{name} is a SQLite database. Pass the path of the plain file.")
            must_seek = start.startswith((PARQUET_START, *EXCEL_STARTS))
            yield start, io.BytesIO(stream.read()) if must_seek and not can_seek else stream
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Pass the path of a table file.") from None
    except PermissionError:
        raise InputError(f"You may not read {path}. Check its permissions.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise InputError(f"Cannot read {name}: {reason}. Get a fresh copy.") from None


def utf8_blocks(stream: IO[bytes], start: bytes, encoding: str | None, name: str) -> Iterator[bytes]:
    """The text in blocks that end where a line does. `start` is the first bytes of `stream`."""
    chunks: Iterator[bytes] = iter(partial(stream.read, BLOCK_BYTES), b"")
    if encoding is None and (encoding := _evident_encoding(start)):
        notice(f"Reading {name} as {encoding.upper()}.")
    if encoding:
        chunks = _transcode(chunks, encoding, name)
    blocks = _whole_lines(chunks, name)
    blocks = chain([next(blocks, b"").removeprefix(codecs.BOM_UTF8)], blocks)
    yield from blocks if encoding else _repair(blocks, name)


def _evident_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) // 4 and min(even, odd) <= len(start) // 32:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _transcode(chunks: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    line = 1
    try:
        for block in map(str.encode, codecs.iterdecode(chunks, encoding)):
            line += count_lines(block)
            yield block
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise InputError(
            f"Line {line:,} of {name} is not {encoding} text. Pass the right {_ENCODING_OPTION}."
        ) from None


def _whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        # A final CR may be half of a CRLF.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if end:
            yield rest + memoryview(chunk)[:end]
            rest = b""
        rest += chunk[end:]
        if len(rest) > MAX_ROW_BYTES:
            raise InputError(
                f"A line of {name} is longer than the limit of {MAX_ROW_BYTES:,} bytes. "
                "Check that the file is a table with one record a line."
            )
    if rest:
        yield rest


def count_lines(block: bytes) -> int:
    """How many lines end in `block`, by LF, CRLF or CR."""
    data = np.frombuffer(block, np.uint8)
    ends = data == ord("\n")
    if b"\r" in block:
        returns = data == ord("\r")
        returns[:-1] &= ~ends[1:]
        ends |= returns
    return int(np.count_nonzero(ends))


def _repair(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Pass UTF-8 through, and read whatever is not as Windows' Western encoding."""
    seen: set[str] = set()
    for block in blocks:
        if not block.isascii():
            known = len(seen)
            block, found = _as_utf8(block, mixed="utf-8" in seen)
            seen |= found
            if known < len(seen) == 2:
                warn(f"Some lines of {name} are not UTF-8 like the others; they were read as cp1252.")
            elif not known and seen == {"cp1252"}:
                notice(f"Reading {name} as cp1252, since it is not UTF-8. If wrong, pass {_ENCODING_OPTION}.")
        yield block


def _as_utf8(block: bytes, *, mixed: bool) -> tuple[bytes, set[str]]:
    with suppress(UnicodeDecodeError):
        block.decode()
        return block, {"utf-8"}
    lines = block.splitlines(keepends=True)
    valid = [len(line.decode(errors="ignore").encode()) == len(line) for line in lines]
    n_utf8 = sum(is_valid and not line.isascii() for line, is_valid in zip(lines, valid, strict=True))
    # A rare line of cp1252 is valid UTF-8 by chance, such as one with É before a no-break space.
    if not mixed and 10 * n_utf8 < valid.count(False):
        return _from_cp1252(block), {"cp1252"}
    repaired = (line if is_valid else _from_cp1252(line) for line, is_valid in zip(lines, valid, strict=True))
    return b"".join(repaired), {"utf-8", "cp1252"}


def _from_cp1252(data: bytes) -> bytes:
    return codecs.charmap_decode(data, "strict", _CP1252)[0].encode()  # type: ignore[arg-type]
