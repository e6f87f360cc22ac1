"""Splits CSV text into rows, one line at a time.

This is the careful reader: it sees the head of each file and whatever Arrow's reader might misread.
It follows RFC 4180, and also takes quotes inside a cell, as in `"Bob" Smith`, as plain characters.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fastid.errors import InputError
from fastid.tables.options import MAX_CELL_BYTES

_LINE_END = re.compile(r"\r\n|\r|\n|\Z")


class Row(NamedTuple):
    """The cells of the row that starts on `line` and ends at `end` of the text."""

    line: int
    cells: list[str]
    end: int = 0
    n_lines: int = 1


class OpenQuoteError(InputError):
    """A quoted cell has no proper end."""


def split_rows(text: str, separator: str, *, first_line: int, final: bool, name: str) -> Iterator[Row]:
    """The rows of `text`. Unless it is `final`, stop before a row whose quoted cell may end later."""
    mark = re.escape(separator)
    pad = "" if separator == " " else " *+"
    quoted = re.compile(rf'{pad}"((?:[^"]++|"")*+)("{pad})?')
    plain = re.compile(rf"[^{mark}\r\n]*+")
    line, start = first_line, 0
    while start < len(text):
        line_end = _LINE_END.search(text, start)
        assert line_end
        content = text[start : line_end.start()]
        if '"' not in content:
            start = line_end.end()
            yield Row(line, content.split(separator), start)
            line += 1
            continue
        cells, at, n_lines = [], start, 1
        while True:
            cell = quoted.match(text, at)
            if cell:
                inside = cell[1]
                n_breaks = inside.count("\n") + inside.count("\r") - inside.count("\r\n")
                if cell[2] and text[cell.end() : cell.end() + 1] in (separator, "\r", "\n", ""):
                    cells.append(inside.replace('""', '"'))
                    n_lines += n_breaks
                elif cell[2] and not n_breaks and separator not in inside:
                    cell = None
                elif cell[2] or final or len(inside) > MAX_CELL_BYTES:
                    raise OpenQuoteError(
                        f"A quote that opens on line {line + n_lines - 1:,} of {name} is not closed at the "
                        'end of its cell. Close it or remove it; inside quotes, write a quote as "".'
                    )
                else:
                    return
            if not cell:
                cell = plain.match(text, at)
                assert cell
                cells.append(cell[0])
            at = cell.end()
            if not text.startswith(separator, at):
                break
            at += 1
        start = at + (2 if text.startswith("\r\n", at) else 1)
        yield Row(line, cells, start, n_lines)
        line += n_lines


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip(" \t\r\n\x1a")
