"""Encodes a stream of tables as CSV, JSON Lines or Parquet."""

import json
import math
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from fastid.events import warn
from fastid.tables.arrays import bytes_of, offsets_of, text_column, text_table
from fastid.tables.cells import cell_text
from fastid.tables.columns import listed
from fastid.tables.formulas import guard
from fastid.tables.typed import as_text


class Sink:
    def write(self, table: pa.Table) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Complete the file."""

    def abandon(self) -> None:
        """Let go of a file that will be deleted."""


class DelimitedSink(Sink):
    """Quotes only the cells that need it, which Arrow's own writer cannot do."""

    def __init__(self, file: IO[bytes], separator: str, *, verbatim: bool, name: str) -> None:
        self._file, self._separator, self._verbatim, self._name = file, separator, verbatim, name
        self._started = False
        self._guarded: dict[str, int] = {}

    def write(self, table: pa.Table) -> None:
        if not self._started:
            self._started = True
            self._write_rows(text_table(table.column_names, [table.column_names]))
        self._write_rows(table)

    def finish(self) -> None:
        if self._guarded:
            warn(
                f"In {self._name}, {sum(self._guarded.values()):,} cells of {listed(list(self._guarded))} "
                "start like a formula, so each got a leading apostrophe. fastid removes it when reading; for "
                "other programs, write .xlsx, .parquet or .jsonl, which keep every value as it is."
            )

    def _write_rows(self, table: pa.Table) -> None:
        if not table.num_rows or not table.num_columns:
            return
        separator, quote, newline, nothing = text_column([self._separator, '"', "\n", ""])
        # In a lone column, any usual separator could pass for the file's own.
        specials = '"\r\n' + (self._separator if table.num_columns > 1 else ",;\t|")
        cells = []
        for title, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
                cells.append(pc.coalesce(column.cast(pa.string()), nothing))
                continue
            text = pc.coalesce(as_text(column), nothing)
            if not self._verbatim:
                text, n_cells = guard(text)
                if n_cells:
                    self._guarded[title] = self._guarded.get(title, 0) + n_cells
            if _holds_any(text, specials):
                quoted = pc.binary_join_element_wise(
                    quote, pc.replace_substring(text, '"', '""'), quote, nothing
                )
                text = pc.if_else(pc.match_substring_regex(text, f"[{specials}]"), quoted, text)
            cells.append(text)
        cells[-1] = pc.binary_join_element_wise(cells[-1], newline, nothing)
        for lines in pc.binary_join_element_wise(*cells, separator).chunks:
            self._file.write(_content(lines))


def _content(chunk: pa.StringArray) -> bytes:
    offsets = offsets_of(chunk)
    return bytes_of(chunk)[offsets[0] : offsets[-1]].tobytes()


def _holds_any(column: pa.ChunkedArray, chars: str) -> bool:
    return any(byte in content for content in map(_content, column.chunks) for byte in chars.encode())


class JsonSink(Sink):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, table: pa.Table) -> None:
        encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text).encode
        lines = []
        for record in table.to_pylist():
            try:
                lines.append(encode(record) + "\n")
            except ValueError:
                lines.append(encode(_finite(record)) + "\n")
        self._file.write("".join(lines).encode())


def _finite(value: Any) -> Any:
    """`value` with null for NaN and text for infinity, neither of which JSON has."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return cell_text(value) or None if isinstance(value, float) and not math.isfinite(value) else value


class ParquetSink(Sink):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._writer: Any = None

    def write(self, table: pa.Table) -> None:
        from pyarrow.parquet import ParquetWriter

        if self._writer is None:
            self._writer = ParquetWriter(self._file, table.schema)
        self._writer.write_table(
            table if table.schema == self._writer.schema else table.cast(self._writer.schema)
        )

    def finish(self) -> None:
        if self._writer is None:
            self.write(pa.Table.from_arrays([], names=[]))
        self._writer.close()

    def abandon(self) -> None:
        if self._writer is not None:
            self._writer.close()
