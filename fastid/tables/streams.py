"""Turns a file's bytes, compressed or not and in any encoding, into blocks of whole lines of UTF-8."""

import codecs
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np

from fastid.errors import InputError
from fastid.events import notice, warn
from fastid.tables.options import MAX_ROW_BYTES

BLOCK_BYTES = 1 << 20

_MARKS = {  # UTF-32's mark begins with UTF-16's, so it comes first.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Windows reads the five bytes that cp1252 leaves undefined as Latin-1 does.
_CP1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_ENCODING_OPTION = "encoding= (--encoding)"


class _Rejoined(io.RawIOBase):
    """A pipe with the bytes already taken from it put back."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start, self._rest = start, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start[: len(buffer)] or self._rest.read(len(buffer))
        self._start = self._start[len(data) :]
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def open_bytes(path: str, name: str) -> Iterator[tuple[bytes, IO[bytes]]]:
    """The first bytes of the file's content, and a stream of all of it. "-" is standard input."""
    try:
        with ExitStack() as stack:
            stream = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            start, stream = _peek(stream, rewind=path != "-" and stream.seekable())
            if unpacked := _unpack(start, stream):
                start, stream = _peek(stack.enter_context(unpacked), rewind=False)
            yield start, stream
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Pass the path of a table file.") from None
    except PermissionError:
        raise InputError(f"You may not read {path}. Check its permissions.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise InputError(f"Cannot read {name}: {reason}. Get a fresh copy.") from None


def _peek(stream: IO[bytes], *, rewind: bool) -> tuple[bytes, IO[bytes]]:
    start = stream.read(512)
    if not rewind:
        return start, io.BufferedReader(_Rejoined(start, stream))
    stream.seek(0)
    return start, stream


def _unpack(start: bytes, stream: IO[bytes]) -> Any:
    if start.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.GzipFile(fileobj=stream)
    if start.startswith(b"BZh") and start[4:10] == b"1AY&SY":
        import bz2

        return bz2.BZ2File(stream)
    return None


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
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) // 4 and min(even, odd) <= len(start) // 32:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _transcode(chunks: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    for chunk in chain(chunks, [b""]):
        try:
            block = decoder.decode(chunk, final=not chunk).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise InputError(
                f"Line {line:,} of {name} is not {encoding} text. Pass the right {_ENCODING_OPTION}."
            ) from None
        line += count_lines(block)
        yield block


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
    if _is_utf8(block):
        return block, {"utf-8"}
    lines = block.splitlines(keepends=True)
    valid = [_is_utf8(line) for line in lines]
    n_utf8 = sum(is_valid and not line.isascii() for line, is_valid in zip(lines, valid, strict=True))
    # A rare line of cp1252 is valid UTF-8 by chance.
    if not mixed and 10 * n_utf8 < valid.count(False):
        return _from_cp1252(block), {"cp1252"}
    repaired = (line if is_valid else _from_cp1252(line) for line, is_valid in zip(lines, valid, strict=True))
    return b"".join(repaired), {"utf-8", "cp1252"}


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _from_cp1252(data: bytes) -> bytes:
    return codecs.charmap_decode(data, "strict", _CP1252)[0].encode()  # type: ignore[arg-type]
