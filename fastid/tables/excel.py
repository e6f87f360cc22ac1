"""Reads and writes Excel workbooks, with the libraries of the extra `excel`."""

import io
import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice
from fastid.tables.arrays import text_table
from fastid.tables.cells import cell_text
from fastid.tables.columns import listed
from fastid.tables.header import HEAD_ROWS, Columns, find_header
from fastid.tables.marks import CHOICES, SAME
from fastid.tables.options import ReadOptions, require
from fastid.tables.own import typed_column
from fastid.tables.rows import Row, is_blank
from fastid.tables.sinks import Write
from fastid.tables.strays import without_strays
from fastid.tables.typed import RECORD_STEP, checked_table, values_of

_MAX_ROWS = 1_048_576
_MAX_CHARS = 32_767
_MAX_DIGITS = 15
_FIRST_MONTH = (1900, 3)  # Excel has no earlier dates that other programs read alike.
_TIME_FORMS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}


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
        sheet = _choose_sheet(calamine.CalamineWorkbook.from_filelike(stream), options.sheet, name)
    except calamine.CalamineError:
        raise InputError(
            f"Cannot read {name} as a workbook. If it is a zip archive, unpack it; if it is damaged or has "
            "a password, save a plain copy."
        ) from None
    try:
        return sheet.to_python(skip_empty_area=False)
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's, which cannot be imported
            raise
        raise InputError(
            f"Sheet {sheet.name!r} of {name} has a cell that is formatted as a date but holds none; Excel "
            "shows it as ####. Correct it or clear it."
        ) from None


def _tables(rows: Iterator[Row], header: list[str], columns: Columns, name: str) -> Iterator[pa.Table]:
    first_row = 0
    while (part := list(islice(rows, RECORD_STEP))) or not first_row:
        table = text_table(header, [row.cells for row in part]).select(columns.kept)
        yield checked_table(columns.names, table.columns, first_row, name)
        first_row += RECORD_STEP


def _choose_sheet(book: Any, wanted: str | int | None, name: str) -> Any:
    titles = book.sheet_names
    grids = {sheet.name: sheet for sheet in book.sheets_metadata if str(sheet.typ).endswith(".WorkSheet")}
    if wanted is None:
        shown = [title for title, sheet in grids.items() if str(sheet.visible).endswith(".Visible")]
        sheet = _first_table(map(book.get_sheet_by_name, shown or grids))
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
    return book.get_sheet_by_name(title)


def _first_table(sheets: Iterator[Any]) -> Any:
    """The first sheet that is too wide to be a cover note, or else the largest."""
    narrow = []
    for sheet in sheets:
        if sheet.width > 2:
            return sheet
        if sheet.height:
            narrow.append(sheet)
    return max(narrow, key=lambda sheet: sheet.height * sheet.width, default=None)


class _Exact(float):
    """XlsxWriter formats numbers with 16 digits, one too few to give every float back."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


@contextmanager
def excel_sink(file: IO[bytes], name: str) -> Iterator[Write]:
    """Writes text as text cells, which a spreadsheet neither runs nor strips of leading zeros."""
    library, n_rows = require("xlsxwriter", "excel", f"{name} is an Excel file"), 0

    def write(table: pa.Table) -> None:
        nonlocal n_rows
        if max(n_rows, 1) + table.num_rows > _MAX_ROWS:
            raise InputError(f"{name} would pass Excel's {_MAX_ROWS:,} rows. Write .csv or .parquet.")
        titles = table.column_names
        if not n_rows:
            sheet.freeze_panes(1, 0)
            for position, title in enumerate(titles):
                least = 20 if pa.types.is_timestamp(table[position].type) else 14
                sheet.set_column(position, position, min(max(len(title) + 2, least), 40))
        if SAME in titles and table.num_rows:  # A drop-down, which still lets a clerk type in any language.
            first, at = max(n_rows, 1), titles.index(SAME)
            choices = {"validate": "list", "source": list(CHOICES), "show_error": False}
            sheet.data_validation(first, at, first + table.num_rows - 1, at, choices)
        rows = zip(*map(values_of, table.columns), strict=True)
        for row in rows if n_rows else chain([titles], rows):
            for position, value in enumerate(row):
                write_cell(position, value, titles[position])
            n_rows += 1

    def write_cell(position: int, value: Any, title: str) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(n_rows, position, value)
        elif isinstance(value, float) and math.isfinite(value):
            sheet.write_number(n_rows, position, _Exact(value))
        elif isinstance(value, int) and abs(value) < 10**_MAX_DIGITS:
            sheet.write_number(n_rows, position, value)
        elif isinstance(value, Decimal) and value.is_finite() and len(value.as_tuple().digits) <= _MAX_DIGITS:
            sheet.write_number(n_rows, position, _Exact(value))
        elif isinstance(value, time) or (
            isinstance(value, date) and (value.year, value.month) >= _FIRST_MONTH
        ):
            is_day = isinstance(value, datetime) and value.time() == time()
            form = next(form for kind, form in as_time.items() if isinstance(value, kind))
            sheet.write_datetime(n_rows, position, value, as_time[date] if is_day else form)
        elif len(text := cell_text(value)) > _MAX_CHARS:
            raise InputError(
                f"Column {title!r}, row {n_rows:,} of {name} is longer than Excel's "
                f"{_MAX_CHARS:,} characters. Write .csv or .parquet."
            )
        elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup.
            sheet.write_rich_string(n_rows, position, text[0], text[1], text[2:], as_text)
        elif text:
            sheet.write_string(n_rows, position, text, as_text)

    with TemporaryDirectory(prefix="fastid-", ignore_cleanup_errors=True) as scratch:
        packed = io.BytesIO()  # A zip archive that failed on a full disk would fail again when collected.
        book = library.Workbook(
            packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True, "remove_timezone": True}
        )
        as_time = {kind: book.add_format({"num_format": form}) for kind, form in _TIME_FORMS.items()}
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
        try:
            yield write
            book.close()
            file.write(packed.getbuffer())
        except library.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(AttributeError, OSError):
                sheet.row_data_fh.close()
