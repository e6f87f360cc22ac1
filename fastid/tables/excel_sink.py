"""Writes an Excel workbook, with the extra `excel`."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa

from fastid.errors import InputError
from fastid.tables.cells import cell_text
from fastid.tables.columns import SAME
from fastid.tables.options import require
from fastid.tables.sinks import Write
from fastid.tables.typed import values_of

_MARKS = ("yes", "no", "unsure")
_MAX_ROWS = 1_048_576
_MAX_CHARS = 32_767
_MAX_DIGITS = 15
_FIRST_MONTH = (1900, 3)  # Excel has no earlier dates that other programs read alike.
_TIME_FORMS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}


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
            choices = {"validate": "list", "source": list(_MARKS), "show_error": False}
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
