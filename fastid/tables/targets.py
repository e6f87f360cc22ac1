"""Which format an output gets, and which files it may replace: only those of the same format."""

import csv
import io
import os
import zipfile
from pathlib import Path

from fastid.errors import InputError
from fastid.tables.streams import EXCEL_STARTS, PARQUET_START, SQLITE_START, open_bytes
from fastid.urls import is_address, without_secrets

DELIMITED, JSON_LINES, PARQUET, WORKBOOK = "CSV", "JSON Lines", "Parquet", "an Excel workbook"
PAGE, MODEL = "a web page", "a model"

_BY_SUFFIX = dict.fromkeys([".csv", ".tsv", ".tab"], DELIMITED)
_BY_SUFFIX |= {".jsonl": JSON_LINES, ".ndjson": JSON_LINES, ".xlsx": WORKBOOK}
_BY_SUFFIX |= {".parquet": PARQUET, ".pq": PARQUET}
_NOT_WRITTEN = ".xls .xlsb .xlsm .ods .json .html .zip .bz2 .xz .zst .feather .db .sqlite .sqlite3 .duckdb"
_BY_MEMBER = {"model.json": MODEL, "xl/workbook.xml": WORKBOOK}
_START_BYTES = 1 << 16

Place = str | os.PathLike[str]


def suffix_of(target: Place) -> str:
    return Path(os.fspath(target).lower().removesuffix(".gz")).suffix


def table_format(target: Place) -> str:
    """The format that the name asks for. Refuses one that cannot be written."""
    found = _BY_SUFFIX.get(suffix := suffix_of(target), DELIMITED)
    is_packed = os.fspath(target).lower().endswith(".gz")
    if suffix in _NOT_WRITTEN.split() or (is_packed and found in (WORKBOOK, PARQUET)):
        raise InputError(
            f"Cannot write {without_secrets(os.fspath(target))} in that format. End its name in .csv, .tsv, "
            ".jsonl (each with or without .gz), .parquet or .xlsx."
        )
    return found


def check_target(target: Place, written: str | None = None) -> None:
    """Refuse to put the format `written`, or else a table, in the place of a file of another format."""
    name = os.fspath(target)
    if is_address(name):
        raise InputError(f"Cannot write to {without_secrets(name)}. Pass the name of a file, and load that.")
    path, written = os.path.expanduser(name), written or table_format(name)
    if os.path.isfile(path) and os.path.getsize(path) and (held := _format_in(path)) != written:
        raise InputError(
            f"Cannot write {written} to {name}: it holds {held}, which would be lost. Choose another name, "
            "or delete that file first."
        )


def _format_in(path: str) -> str:
    with open_bytes(path, path) as (_, stream):
        start = stream.read(_START_BYTES)
    if start.startswith(PARQUET_START):
        return PARQUET
    if start.startswith(SQLITE_START):
        return "a SQLite database"
    if start.startswith(EXCEL_STARTS):
        return _format_of_archive(path)
    text = start.decode("utf-16" if start.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    if "\0" in text or text.startswith("%PDF-"):
        return "data of another kind"
    if text.lstrip().lower().startswith(("<!doctype html", "<html")):
        return PAGE
    if text.lstrip().startswith('{"'):
        return JSON_LINES
    return DELIMITED if _BY_SUFFIX.get(suffix_of(path)) == DELIMITED or _has_columns(text) else "other text"


def _format_of_archive(path: str) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except zipfile.BadZipFile:
        members = []
    return next(
        (_BY_MEMBER[member] for member in members if member in _BY_MEMBER), "an archive or a document"
    )


def _has_columns(text: str) -> bool:
    """Whether it is as fastid writes CSV. The last row may be cut short."""
    rows = list(csv.reader(io.StringIO(text, newline="")))
    widths = set(map(len, rows[:-1] or rows))
    return len(widths) == 1 and min(widths) > 1
