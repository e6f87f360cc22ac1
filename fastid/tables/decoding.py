"""Turns a stream of text in any encoding into blocks of whole lines of UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from fastid.errors import InputError
from fastid.events import notice
from fastid.tables.options import MAX_ROW_BYTES

BLOCK_BYTES = 1 << 20

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
_AHEAD_BYTES = 4096
_REMEDY = "Save the whole file as UTF-8, or pass its encoding with encoding= (--encoding)."


def utf8_blocks(stream: IO[bytes], encoding: str | None, name: str) -> Iterator[bytes]:
    """The text in blocks that end where a line does, without a byte-order mark."""
    chunks: Iterator[bytes] = iter(partial(stream.read, BLOCK_BYTES), b"")
    chunks = _transcoded(chunks, encoding, name) if encoding else _detected(chunks, stream, name)
    blocks = _whole_lines(chunks, name)
    yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    yield from blocks


def count_lines(block: bytes) -> int:
    """How many lines end in `block`, by LF, CRLF or CR."""
    data = np.frombuffer(block, np.uint8)
    ends = data == ord("\n")
    if b"\r" in block:
        returns = data == ord("\r")
        returns[:-1] &= ~ends[1:]
        ends |= returns
    return int(np.count_nonzero(ends))


class _Lines:
    """Counts the lines of UTF-8 that have gone by, in chunks that may end anywhere."""

    def __init__(self) -> None:
        self._number, self._after_return = 1, False

    def after(self, text: bytes) -> int:
        """The number of the line that is reached once `text` has gone by too."""
        if text:
            self._number += count_lines(text) - (self._after_return and text.startswith(b"\n"))
            self._after_return = text.endswith(b"\r")
        return self._number


def _detected(chunks: Iterator[bytes], stream: IO[bytes], name: str) -> Iterator[bytes]:
    """Plain ASCII tells nothing of the encoding, so the first chunk that holds more is the sample."""
    lines = _Lines()
    for chunk in chunks:
        if not chunk.isascii() or b"\0" in chunk:
            break
        lines.after(chunk)
        yield chunk
    else:
        return
    from charset_normalizer import from_bytes

    ahead = stream.read(_AHEAD_BYTES)
    head = chunk + ahead
    sample = _whole_characters(head) if len(ahead) == _AHEAD_BYTES else head
    if (best := from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0).best()) is None:
        raise InputError(f"The content of {name} is not text in a usual encoding. {_REMEDY}")
    encoding = codecs.lookup(best.encoding).name
    if encoding != "utf-8":
        notice(f"Reading {name} as {encoding}. If wrong, pass encoding= (--encoding).")
    yield from _transcoded(chain([head], chunks), encoding, name, lines, refuse_utf8=encoding == "cp1252")


def _whole_characters(head: bytes) -> bytes:
    """`head` cut where it halves no character of one, two or four bytes."""
    ends = range(len(head) // 4 * 4, len(head) - _AHEAD_BYTES, -4)
    return head[: next((end for end in ends if head[end - 2 : end].isascii()), None)]


def _transcoded(
    chunks: Iterable[bytes], encoding: str, name: str, lines: _Lines | None = None, refuse_utf8: bool = False
) -> Iterator[bytes]:
    decoder, lines = codecs.getincrementaldecoder(encoding)(), lines or _Lines()
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    as_utf8 = codecs.getincrementaldecoder("utf-8")("ignore")
    for chunk in chain(chunks, [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
            block = chunk if is_utf8 else text.encode()
        except UnicodeError as error:
            sound = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = lines.after(sound.decode(encoding, "replace").encode())
            raise InputError(
                f"Line {line:,} of {name} is not {encoding} text. The file mixes encodings, or has another "
                f"one. {_REMEDY}"
            ) from None
        # Nearly any bytes are valid cp1252, so its codec would garble the UTF-8 among them in silence.
        if refuse_utf8 and not (found := as_utf8.decode(chunk)).isascii():
            first = next(letter for letter in found if not letter.isascii())
            line = lines.after(chunk[: max(chunk.find(first.encode()), 0)])
            raise InputError(
                f"{name} seems to mix encodings: it looks like {encoding}, but line {line:,} holds UTF-8. "
                f"{_REMEDY}"
            )
        lines.after(block)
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
