"""Writes tables to a file that appears only when it is whole, or to standard output."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, Self, TypeAlias

import pyarrow as pa

from fastid.errors import InputError
from fastid.tables.sinks import Write, delimited_sink, parquet_sink, write_json
from fastid.tables.targets import JSON_LINES, PARQUET, WORKBOOK, check_target, suffix_of, table_format

Target: TypeAlias = str | os.PathLike[str] | None

_STEP_ROWS = 65_536


class TableWriter:
    """A context manager that writes tables with the same columns, in the format of `target`'s suffix.

    None or "-" is CSV on standard output. In CSV and TSV, text that a spreadsheet would run as a formula
    gets a leading apostrophe, which fastid removes when reading, unless `verbatim`.
    """

    def __init__(self, target: Target, *, verbatim: bool = False) -> None:
        self._path = None if target in (None, "-") else os.path.expanduser(target or "")
        self._name = "standard output" if self._path is None else self._path
        self._verbatim = verbatim
        self._schema: pa.Schema | None = None
        if self._path is not None:
            check_target(self._path)

    def __enter__(self) -> Self:
        with _explained(self._name), ExitStack() as stack:
            stream = _standard_output() if self._path is None else _whole_file(self._path)
            file: Any = stack.enter_context(stream)
            if self._name.lower().endswith(".gz"):
                from xopen import xopen

                file = stack.enter_context(xopen(file, "wb", compresslevel=4, threads=0, format="gz"))
            self._write = stack.enter_context(self._sink(table_format(self._name), file))
            self._stack = stack.pop_all()
        return self

    def write(self, table: pa.Table) -> None:
        if self._schema is None:
            self._schema = table.schema
        elif table.column_names != self._schema.names:
            raise ValueError("Every table written to one target must have the same columns.")
        with _explained(self._name):
            for start in range(0, table.num_rows or 1, _STEP_ROWS):
                self._write(table.slice(start, _STEP_ROWS))

    def __exit__(self, *error: Any) -> None:
        with _explained(self._name):
            self._stack.__exit__(*error)

    def _sink(self, written: str, file: IO[bytes]) -> AbstractContextManager[Write]:
        if written == WORKBOOK:
            from fastid.tables.excel_sink import excel_sink

            return excel_sink(file, self._name)
        if written == PARQUET:
            return parquet_sink(file)
        if written == JSON_LINES:
            return nullcontext(partial(write_json, file))
        separator = "\t" if suffix_of(self._name) in (".tsv", ".tab") else ","
        return delimited_sink(file, separator, verbatim=self._verbatim, name=self._name)


def write_table(table: pa.Table, target: Target, *, verbatim: bool = False) -> None:
    """Write one table as `TableWriter` does."""
    with TableWriter(target, verbatim=verbatim) as writer:
        writer.write(table)


def write_bytes(data: bytes, path: str | os.PathLike[str], written: str) -> None:
    """Write a file of the format `written`, which appears only when it is whole."""
    check_target(path, written)
    name = os.path.expanduser(path)
    with _explained(name), _whole_file(name) as file:
        file.write(data)


def copy_table(path: str, target: Target) -> None:
    """Give `target` the content of a file that was written in its format."""
    name = None if target in (None, "-") else os.path.expanduser(target or "")
    stream = _whole_file(name) if name else _standard_output()
    with _explained(name or "standard output"), open(path, "rb") as written, stream as file:
        shutil.copyfileobj(written, file)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has seen enough, as `head` does: not the user's mistake.
    except OSError as error:
        reason = "its folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"Cannot write {name}: {reason or error}. Choose another place.") from None


@contextmanager
def _standard_output() -> Iterator[Any]:
    sys.stdout.flush()
    text_only = SimpleNamespace(write=lambda data: sys.stdout.write(data.decode()))  # as in a notebook
    yield getattr(sys.stdout, "buffer", text_only)
    sys.stdout.flush()


@contextmanager
def _whole_file(path: str) -> Iterator[IO[bytes]]:
    """A temporary file beside `path` that replaces it if the block succeeds."""
    old = os.stat(path) if os.path.exists(path) else None
    if not os.path.basename(path) or (old and stat.S_ISDIR(old.st_mode)):
        raise InputError(f"Cannot write {path!r}: it names a folder. Add a file name such as matches.csv.")
    if old and not stat.S_ISREG(old.st_mode):  # A pipe or a device cannot be replaced.
        with open(path, "wb") as file:
            yield file
        return
    if old and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
    final = Path(os.path.realpath(path))
    temporary = final.with_name(f".{final.name[:50]}.{os.urandom(6).hex()}.tmp")
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                temporary.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(final)
    finally:
        with suppress(OSError):
            temporary.unlink()
