"""Notices the rows of a file or sheet that are no records: the header once more, or a closing note."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from fastid.events import notice, warn
from fastid.tables.arrays import as_arrow, cell_sizes

_TOTAL = re.compile(r"(grand |sub-?)?totals?\b|(summe|gesamt|totale|totaal)\b", re.IGNORECASE)
_MOST_NOTES = 5


def without_strays(tables: Iterable[pa.Table], titles: Sequence[str], name: str) -> Iterator[pa.Table]:
    """`tables` less the rows that repeat `titles`. A seeming note could be a record, so it stays."""
    n_rows = n_repeats = 0
    last: list[list[str]] = []
    for table in tables:
        if len(repeats := _header_rows(table, titles)):
            table = table.take(as_arrow(np.delete(np.arange(len(table)), repeats)))
        n_rows, n_repeats = n_rows + len(table), n_repeats + len(repeats)
        last = [*last, *_cells(table.slice(max(len(table) - _MOST_NOTES, 0)))][-_MOST_NOTES:]
        yield table
    if n_repeats:
        rows = "a row of {} that repeats" if n_repeats == 1 else f"{n_repeats:,} rows of {{}} that repeat"
        notice(f"Leaving out {rows.format(name)} the column names.")
    if (first := _first_note(last)) is not None:
        warn(
            f"Row {n_rows - len(last) + first + 1:,} of {name} looks like a total or a note, and is read as "
            "a record. If it is none, delete it and any below it."
        )


def _cells(table: pa.Table) -> list[list[str]]:
    columns = (column.to_pylist() for column in table.columns)
    return [[cell or "" for cell in row] for row in zip(*columns, strict=True)]


def _header_rows(table: pa.Table, titles: Sequence[str]) -> list[int]:
    suspects = np.full(len(table), len(titles) > 1)
    # Where files were joined, a byte-order mark may lengthen the first cell.
    for title, column in zip(titles[1:], table.columns[1:], strict=True):
        suspects &= cell_sizes(column) == len(title.encode())
        if not suspects.any():
            return []
    rows = np.flatnonzero(suspects)
    return [
        row
        for row, (first, *others) in zip(rows.tolist(), _cells(table.take(as_arrow(rows))), strict=True)
        if [first.removeprefix("\ufeff").strip('"'), *others] == list(titles)
    ]


def _first_note(rows: list[list[str]]) -> int | None:
    """The first total or sentence among the thinly filled rows at the end."""
    first = None
    for position, cells in reversed(list(enumerate(rows))):
        filled = [text for cell in cells if (text := cell.strip())] or [""]
        is_thin = len(filled) <= 2 and 2 * len(filled) < len(cells)
        if len(filled) < len(cells) and _TOTAL.match(filled[0]):
            first = position
        elif not is_thin:
            break
        elif ":" in filled[0] or len(filled[0].split()) > (1 if re.search(r"\d", filled[0]) else 2):
            first = position
    return first
