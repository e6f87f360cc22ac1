"""Splits CSV text into rows, one line at a time.

This is the careful reader: it sees the head of each file and whatever Arrow's reader might misread.
It follows RFC 4180, and also takes quotes inside a cell, as in `"Bob" Smith`, as plain characters, and allows
spaces around a quoted cell. Arrow and the csv module drop those quotes and misread those cells.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fastid.errors import InputError
from fastid.tables.options import MAX_CELL_BYTES

_UNQUOTED_LINE = re.compile(r'([^"\r\n]*+)(?:\r\n?|\n|\Z)')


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
    mark, pad = re.escape(separator), "" if separator == " " else " *+"
    opened = re.compile(rf'{pad}"(?P<quoted>(?:[^"]++|"")*+)')
    # A plain cell may start with a quote only if that closes before the next separator or line end.
    plain = rf'(?:(?!{pad}")|(?={pad}"(?:[^"{mark}\r\n]++|"")*+"))(?P<plain>[^{mark}\r\n]*+)'
    whole = re.compile(rf'(?:{opened.pattern}"{pad}|{plain})(?P<end>{mark}|\r\n?|\n|\Z)')
    line, at = first_line, 0
    while at < len(text):
        cells, n_lines, end = list[str](), 1, separator
        if unquoted := _UNQUOTED_LINE.match(text, at):
            cells, at, end = unquoted[1].split(separator), unquoted.end(), ""
        while end == separator and (cell := whole.match(text, at)):
            (inside, bare, end), at = cell.groups(), cell.end()
            cells.append(bare if inside is None else inside.replace('""', '"'))
            n_lines += inside.count("\n") + inside.count("\r") - inside.count("\r\n") if inside else 0
        if end == separator and (cell := opened.match(text, at)):
            if not final and cell.end() == len(text) and len(cell["quoted"]) <= MAX_CELL_BYTES:
                return
            raise OpenQuoteError(
                f"A quote that opens on line {line + n_lines - 1:,} of {name} is not closed at the "
                'end of its cell. Close it or remove it; inside quotes, write a quote as "".'
            )
        yield Row(line, cells, at, n_lines)
        line += n_lines


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip(" \t\r\n\x1a")
