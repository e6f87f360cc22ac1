"""What may be read: the sources, the options and the limits."""

import codecs
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, TypeAlias

from fastid.errors import InputError
from fastid.urls import without_secrets

MAX_CELL_BYTES = 1_000_000
MAX_COLUMNS = 10_000
MAX_ROW_BYTES = 16_000_000


class Frame(Protocol):
    """Anything with Arrow's stream protocol, such as a data frame or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class Cursor(Protocol):
    """A DB-API cursor that has run a query."""

    def fetchmany(self, size: int, /) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | Frame | Cursor | Mapping[str, Any] | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. Whatever is left as None is detected.

    `header_row` is the line or row that names the columns, from 1; 0 says that there is none.
    `sheet` is an Excel sheet's name, or its number from 1. `verbatim` keeps the apostrophe that
    guards a CSV cell such as '=A1 against spreadsheets. `sql` is a database's table, or a query.
    """

    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None
    verbatim: bool = False
    sql: str | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"{mark!r} cannot be a separator. Pass one character such as ';', or 'tab'.")
        if self.header_row is not None and self.header_row < 0:
            raise InputError(f"header_row is {self.header_row}. Count from 1, or pass 0 for no header.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"The encoding {self.encoding!r} is unknown. Pass one such as 'utf-8' or 'cp1252'."
                ) from None


def name_of(source: Source | None, role: str) -> str:
    """What messages call a source."""
    if not isinstance(source, str | os.PathLike):
        return role
    return "standard input" if source == "-" else without_secrets(os.fspath(source))


def require(module: str, extra: str, what: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{what}, which needs the extra {extra!r}. In fastid's folder, run "
            f'pip install ".[{extra}]"; or use a CSV file.'
        ) from None


def check_width(n_columns: int, name: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"There are {n_columns:,} columns in {name}, and the limit is {MAX_COLUMNS:,}. "
            "Keep those that describe a person; an embedding goes in one cell."
        )


def not_a_table(name: str) -> InputError:
    return InputError(
        f"The content of {name} is not text. Unpack it, or save it as CSV, Excel, Parquet or JSON Lines."
    )


def cell_too_long(place: str) -> InputError:
    return InputError(f"A cell in {place} is longer than the limit of {MAX_CELL_BYTES:,} bytes. Shorten it.")
