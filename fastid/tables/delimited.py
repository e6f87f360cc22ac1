"""Reads CSV and TSV block by block: with Arrow where that is provably safe, else with `split_rows`."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fastid.errors import InputError
from fastid.events import notice, warn
from fastid.tables.arrays import as_arrow, cell_sizes, may_be_blank, text_column, text_table
from fastid.tables.decoding import count_lines
from fastid.tables.formulas import MAY_HOLD_GUARD, unguard
from fastid.tables.header import HEAD_ROWS, HEADER_OPTION, Columns, count_titles, find_header
from fastid.tables.options import MAX_CELL_BYTES, MAX_ROW_BYTES, ReadOptions, cell_too_long, not_a_table
from fastid.tables.rows import OpenQuoteError, Row, is_blank, split_rows
from fastid.tables.strays import without_strays
from fastid.threads import map_chunks

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_DECLARATION = re.compile(r'"?sep=([^\w"\r\n\0\x80-\U0010ffff])"?[,;\t]*[\r\n]')
_HEAD_BYTES = 1 << 16


def read_delimited(blocks: Iterator[bytes], options: ReadOptions, name: str) -> Iterator[pa.Table]:
    """Tables of text, at least one, from blocks of whole lines of UTF-8."""
    head, final = b"", False
    while not final and count_lines(head[:_HEAD_BYTES]) < HEAD_ROWS + (options.header_row or 0):
        block = next(blocks, None)
        head, final = head + (block or b""), block is None
        if len(head) > 2 * MAX_CELL_BYTES and count_lines(head) > (options.header_row or 1):
            break
    reader = _Parser(head, final, options, name)
    yield text_table(reader.columns.names, [])
    tables = reader.tables(chain([head[reader.body_start :]], blocks))
    yield from without_strays(tables, reader.columns.titles, name)


def _head_rows(text: str, separator: str, final: bool, limit: int, name: str) -> list[Row]:
    """The first rows that are not blank, as far as they can be split."""
    rows: list[Row] = []
    found = split_rows(text, separator, first_line=1, final=final, name=name)
    with suppress(OpenQuoteError):  # It is raised again when the reading gets there.
        rows.extend(islice((row for row in found if not is_blank(row.cells)), limit))
    return rows[1:] if _DECLARATION.match(text) else rows


def _detect_separator(text: str, final: bool, name: str) -> str:
    """The separator that gives the header and the most records one width, and that the widest."""
    if declared := _DECLARATION.match(text):
        return declared[1]
    present = [separator for separator in _SEPARATORS if separator in text] or [","]

    def fit(separator: str) -> tuple[float, int]:
        rows = _head_rows(text, separator, final, HEAD_ROWS, name)
        if not rows:
            return 0, 0
        n_titles = count_titles(rows)
        width = len(rows[n_titles].cells)
        if width == 1:
            return 0.25, separator == ","
        n_alike = Counter(len(row.cells) for row in rows[n_titles:])[width]
        return n_alike / len(rows) + (0.3 if n_titles == 0 else 0), width

    return max(present, key=fit) if len(present) > 1 else present[0]


class _Parser:
    def __init__(self, head: bytes, final: bool, options: ReadOptions, name: str) -> None:
        self.name, self.verbatim = name, options.verbatim
        limit = HEAD_ROWS + (options.header_row or 0)
        end = head.find(b"\n", _HEAD_BYTES) + 1
        if end and count_lines(head[:end]) >= limit and not is_blank([head[:end].decode()]):
            head, final = head[:end], False
        text = head.decode()
        if text[:4096].count("\0") > 8 + len(text[:4096]) // 50:
            raise not_a_table(name)
        self.separator = options.separator or _detect_separator(text, final, name)
        rows = _head_rows(text, self.separator, final, limit, name)
        if not rows:
            deque(split_rows(text, self.separator, first_line=1, final=True, name=name), maxlen=0)
        header, n_above = find_header(rows, options.header_row, name)
        if self.separator != "," and not options.separator and len(header) > 1:
            notice(f"Reading {name} as separated by {_SEPARATORS.get(self.separator, repr(self.separator))}.")
        records = rows[n_above:]
        # Some exporters end every record with a separator, or the header alone.
        widths = {len(row.cells) for row in records}
        if widths == {len(header) + 1} and len(records) > 1 and not any(row.cells[-1] for row in records):
            header = [*header, ""]
        elif widths == {len(header) - 1} and not header[-1].strip():
            header = header[:-1]
        if not self.verbatim and any(title.startswith("'") for title in header):
            header = unguard(text_column(header))[0].to_pylist()
        # Where every title follows ", ", the space is part of the separator, and so of no id.
        self.is_padded = {title[0] for title in header[1:] if title} == {" "}
        self.columns = Columns([t.lstrip(" ") for t in header] if self.is_padded else header, records, name)
        if n_above:
            above = rows[n_above - 1]
        elif _DECLARATION.match(text):
            above = next(split_rows(text, self.separator, first_line=1, final=final, name=name))
        else:
            above = Row(0, [])
        self.header_line = above.line if n_above else rows[0].line
        self.line = above.line + above.n_lines
        self.body_start = len(text[: above.end].encode())
        self.n_unguarded = 0
        self.warned = False

    def tables(self, blocks: Iterator[bytes]) -> Iterator[pa.Table]:
        rest = b""
        for block, table, n_lines in map_chunks(self._parse_quickly, _cut_outside_quotes(blocks)):
            if table is None or rest:
                block = rest + block
                table, rest = self._parse_carefully(block, final=False)
            else:
                self.line += n_lines
            yield self._finish(table, block)
        if rest:
            yield self._finish(self._parse_carefully(rest, final=True)[0], rest)
        if self.n_unguarded:
            notice(
                f"Removed the apostrophe that guards {self.n_unguarded:,} formula-like cells of {self.name}."
            )

    def _finish(self, table: pa.Table, block: bytes) -> pa.Table:
        columns = [table.column(position) for position in self.columns.kept]
        if self.is_padded:
            import pyarrow.compute as pc

            columns = [pc.utf8_ltrim(column, " ") for column in columns]
        if not self.verbatim and b"'" in block and MAY_HOLD_GUARD.search(block):
            for position, column in enumerate(columns):
                columns[position], n_cells = unguard(column)
                self.n_unguarded += n_cells
        return pa.Table.from_arrays(columns, names=self.columns.names)

    def _parse_quickly(self, block: bytes) -> tuple[bytes, pa.Table | None, int]:
        """The block, its rows unless anything in it is irregular, and its number of lines."""
        has_quotes = b'"' in block
        # Arrow would drop a byte-order mark here, and can misplace cells next to a NUL.
        if block.startswith(b"\xef\xbb\xbf") or b"\0" in block:
            return block, None, 0
        if has_quotes and not _quotes_are_regular(block, self.separator, self.columns.width):
            return block, None, 0
        names = [str(position) for position in range(self.columns.width)]
        try:
            table = csv.read_csv(
                pa.BufferReader(block),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
                csv.ParseOptions(delimiter=self.separator, quote_char='"' if has_quotes else False),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return block, None, 0
        for position, column in enumerate(table.columns):
            limit = 0 if position in self.columns.empty else MAX_CELL_BYTES
            if column.nbytes > limit and cell_sizes(column).max(initial=0) > limit:
                return block, None, 0
        return block, _without_blank_rows(table), count_lines(block)

    def _parse_carefully(self, block: bytes, *, final: bool) -> tuple[pa.Table, bytes]:
        """The whole rows of the block, and the start of one that goes on in the next."""
        text, records, end = block.decode(), [], 0
        for row in split_rows(text, self.separator, first_line=self.line, final=final, name=self.name):
            if not is_blank(row.cells):
                self._check(row, n_chars=row.end - end)
                records.append(row.cells)
            self.line, end = row.line + row.n_lines, row.end
        if len(text) - end > MAX_ROW_BYTES:
            raise InputError(
                f"The row on line {self.line:,} of {self.name} is longer than the limit of "
                f"{MAX_ROW_BYTES:,} bytes. Check its quotes."
            )
        return text_table([""] * self.columns.width, records), text[end:].encode()

    def _check(self, row: Row, n_chars: int) -> None:
        width, cells = self.columns.width, row.cells
        if len(cells) != width:
            remedy = (
                f"Put quotes around any cell that holds {self.separator!r}"
                if len(cells) > width
                else "Add the missing cells, or remove the line if it is a note"
            )
            raise InputError(
                f"Line {row.line:,} of {self.name} has {len(cells):,} cell{'s' * (len(cells) > 1)}, but line "
                f"{self.header_line:,} has {width:,}. {remedy}. If the file was misjudged, pass "
                f"separator= (--separator) or {HEADER_OPTION}."
            )
        for position in self.columns.empty:
            if cells[position].strip():
                raise InputError(
                    f"Line {row.line:,} of {self.name} has a value in column {position + 1}, which has no "
                    f"name. Name the column, or put quotes around any cell that holds {self.separator!r}."
                )
        if 4 * n_chars > MAX_CELL_BYTES:
            for position, cell in enumerate(cells):
                if len(cell.encode()) > MAX_CELL_BYTES:
                    raise cell_too_long(f"column {position + 1} on line {row.line:,} of {self.name}")
        if row.n_lines > 1 and not self.warned and any(self._holds_rows(cell) for cell in cells):
            self.warned = True
            warn(
                f"A quoted cell runs from line {row.line:,} to line {row.line + row.n_lines - 1:,} of "
                f"{self.name} and seems to hold other records. Check for a stray quote."
            )

    def _holds_rows(self, cell: str) -> bool:
        return cell.count(self.separator) >= self.columns.width - 1 > 0 and ("\n" in cell or "\r" in cell)


def _cut_outside_quotes(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Move the last lines of a block to the next when they seem to end inside a quoted cell."""
    rest = b""
    for block in blocks:
        block, rest = rest + block if rest else block, b""
        if b'"' in block and np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')) % 2:
            end, n_quotes = len(block), 1
            while n_quotes % 2 and end > max(0, len(block) - _HEAD_BYTES):
                start = block.rfind(b"\n", 0, end - 1) + 1
                n_quotes, end = n_quotes + block.count(b'"', start, end), start
            if end and not n_quotes % 2:
                block, rest = block[:end], block[end:]
        if block:
            yield block
    if rest:
        yield rest


def _quotes_are_regular(block: bytes, separator: str, width: int) -> bool:
    """Whether each quote opens a cell, closes one or is doubled, so that all readers agree."""
    data = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    opening, closing = quotes[0::2], quotes[1::2]
    if len(opening) != len(closing):
        return False
    borders = np.zeros(256, bool)
    borders[list(f'"\r\n{separator}'.encode())] = True
    if not (borders[data[opening - 1]].all() and borders[data[closing + 1]].all()):
        return False
    # Two stray quotes can hide whole records in a cell. The careful reader warns of that.
    n_before = np.searchsorted(quotes, np.flatnonzero((data == ord("\n")) | (data == ord("\r"))))
    multiline = np.unique(n_before[n_before % 2 == 1] // 2)
    spans = zip(opening[multiline].tolist(), closing[multiline].tolist(), strict=True)
    return width == 1 or all(
        block.count(separator.encode(), start, end - 1) < width - 1 for start, end in spans
    )


def _without_blank_rows(table: pa.Table) -> pa.Table:
    suspects = np.ones(table.num_rows, bool)
    for column in table.columns:
        suspects &= may_be_blank(column)
        if not suspects.any():
            return table
    columns = table.filter(as_arrow(suspects)).to_pydict().values()
    suspects[suspects.copy()] = [is_blank(list(cells)) for cells in zip(*columns, strict=True)]
    return table.filter(as_arrow(~suspects))
