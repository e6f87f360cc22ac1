"""Reads a sheet of an Excel workbook, with the extra `excel`."""

import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from datetime import time
from itertools import chain, islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice, warn
from fastid.tables.arrays import text_table
from fastid.tables.cells import cell_text
from fastid.tables.columns import listed
from fastid.tables.header import HEAD_ROWS, Columns, find_header
from fastid.tables.options import ReadOptions, require
from fastid.tables.own import typed_column
from fastid.tables.rows import Row, is_blank
from fastid.tables.sheets import Sheets
from fastid.tables.strays import without_strays
from fastid.tables.typed import RECORD_STEP, checked_table


def read_excel(stream: IO[bytes], options: ReadOptions, name: str, typed: bool) -> Iterator[pa.Table]:
    values = _sheet_values(stream, options, name)
    numbered = (Row(line, [cell_text(cell) for cell in cells]) for line, cells in enumerate(values, 1))
    rows: Iterator[Row] = (row for row in numbered if not is_blank(row.cells))
    head = list(islice(rows, HEAD_ROWS + (options.header_row or 0)))
    header, n_above = find_header(head, options.header_row, name)
    records = [*head[n_above:], *rows] if not all(map(str.strip, header)) else head[n_above:]
    columns = Columns(header, records, name)
    if typed:
        records += rows
    tables = without_strays(_tables(chain(records, rows), header, columns, name), columns.titles, name)
    if not typed:
        yield from tables
        return
    deque(tables, 0)  # for its checks and notices
    kept = [values[row.line - 1] for row in records if row.cells != header or len(columns.kept) == 1]
    cells = (typed_column(_whole(row[position]) for row in kept) for position in columns.kept)
    yield pa.Table.from_arrays(list(cells), columns.names)


def _whole(value: Any) -> Any:
    """Excel has no integers of its own."""
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value


def _sheet_values(stream: IO[bytes], options: ReadOptions, name: str) -> list[list[Any]]:
    calamine = require("python_calamine", "excel", f"{name} is an Excel file")
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(book, sheets := Sheets(stream, name), options.sheet, name)
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError):
        raise InputError(
            f"Cannot read {name} as a workbook. If it is a zip archive, unpack it; if it is damaged or has "
            "a password, save a plain copy."
        ) from None
    try:
        values = sheet.to_python(skip_empty_area=False)
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's, which cannot be imported
            raise
        raise InputError(
            f"Sheet {sheet.name!r} of {name} has a cell that is formatted as a date but holds none; Excel "
            "shows it as ####. Correct it or clear it."
        ) from None
    if any(time in map(type, row) for row in values):
        _restore_early_dates(values, sheets, sheet.name, name)
    return values


def _restore_early_dates(values: list[list[Any]], sheets: Sheets, title: str, name: str) -> None:
    """Of a date before 1900, calamine gives only the time of day."""
    for row, column, moment in sheets.early_dates(title):
        if type(values[row][column]) is time:
            values[row][column] = moment.date() if moment.time() == time() else moment
    if title not in sheets and any(time() in row for row in values):
        warn(f"Some cells of {name} read as 00:00:00. If they are dates before 1900, save it as .xlsx.")


def _tables(rows: Iterator[Row], header: list[str], columns: Columns, name: str) -> Iterator[pa.Table]:
    first_row = 0
    while (part := list(islice(rows, RECORD_STEP))) or not first_row:
        table = text_table(header, [row.cells for row in part]).select(columns.kept)
        yield checked_table(columns.names, table.columns, first_row, name)
        first_row += RECORD_STEP


def _choose_sheet(book: Any, sheets: Sheets, wanted: str | int | None, name: str) -> Any:
    def load(title: str) -> Any:
        sheets.check_extent(title)
        return book.get_sheet_by_name(title, load_merged_cells=False)

    titles = book.sheet_names
    grids = {sheet.name: sheet for sheet in book.sheets_metadata if str(sheet.typ).endswith(".WorkSheet")}
    if wanted is None:
        shown = [title for title, sheet in grids.items() if str(sheet.visible).endswith(".Visible")]
        sheet = _first_table(map(load, shown or grids))
        if sheet is None:
            raise InputError(f"There is nothing in {name}. It needs at least a row of column names.")
        if others := [title for title in shown if title != sheet.name]:
            notice(
                f"Reading sheet {sheet.name!r} of {name}, and not {listed(others)}. "
                "To choose, pass sheet= (--sheet)."
            )
        return sheet
    choices = {str(number): title for number, title in enumerate(titles, 1)}
    if isinstance(wanted, str):
        choices |= {title.casefold(): title for title in titles}
    if (title := choices.get(str(wanted).casefold())) is None:
        raise InputError(f"There is no sheet {wanted!r} in {name}. Pass one of {listed(titles)}.")
    if title not in grids:
        raise InputError(
            f"Sheet {title!r} of {name} is a chart or a macro. Pass one of {listed(list(grids))}."
        )
    return load(title)


def _first_table(sheets: Iterator[Any]) -> Any:
    """The first sheet that is too wide to be a cover note, or else the largest."""
    narrow = []
    for sheet in sheets:
        if sheet.width > 2:
            return sheet
        if sheet.height:
            narrow.append(sheet)
    return max(narrow, key=lambda sheet: sheet.height * sheet.width, default=None)
