"""Turns data frames, Arrow tables and dicts into tables of text, cell for cell as `cell_text` would."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastid.errors import InputError
from fastid.events import warn
from fastid.tables.arrays import as_arrow, cell_sizes, text_column
from fastid.tables.cells import cell_text
from fastid.tables.cursors import cursor_columns
from fastid.tables.header import distinct_names
from fastid.tables.options import MAX_CELL_BYTES, cell_too_long, check_width

STEP_ROWS = 65_536
RECORD_STEP = 4096
_STEP_BYTES = 1 << 23
_FIRST_DAY, _END_DAY = -719_162, 2_932_897  # the years 1 to 9999, in days from 1970
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400_000, "us": 86_400_000_000}


def read_object(source: Any, name: str) -> Iterator[pa.Table]:
    """Tables of text from anything but a path. A later one has more columns if dicts bring new keys."""
    library = type(source).__module__.partition(".")[0]
    if library == "polars" and hasattr(source, "collect"):
        source = source.collect()
    if is_pandas(source):
        return _from_pandas(source, name)
    if library == "polars" and hasattr(source, "columns"):
        source = source.to_arrow()
    if isinstance(source, pa.RecordBatch):
        source = pa.Table.from_batches([source])
    if isinstance(source, pa.Table):
        return from_batches(source.schema, source.to_batches(), name)
    if isinstance(source, Mapping):
        return _from_columns(source, name)
    if (reader := arrow_stream(source)) is not None:
        return from_batches(reader.schema, reader, name)
    if hasattr(source, "fetchmany"):
        return _from_cursor(source, name)
    if isinstance(source, Iterable) and not isinstance(source, bytes) and not hasattr(source, "read"):
        return from_records(source, name)
    raise InputError(
        f"Cannot read {name} from a value of type {type(source).__name__}. "
        "Pass a path, a data frame, an Arrow table, a cursor, a list of dicts or a dict of lists."
    )


def arrow_stream(source: Any) -> pa.RecordBatchReader | None:
    """None for a lone column, which has the protocol too."""
    if hasattr(type(source), "__arrow_c_stream__") and not hasattr(type(source), "dtype"):
        with suppress(pa.ArrowInvalid):
            return pa.RecordBatchReader.from_stream(source)
    return None


def _from_cursor(cursor: Any, name: str) -> Iterator[pa.Table]:
    first_row = 0
    for names, columns in cursor_columns(cursor, name):
        yield checked_table(names, [_from_values(values) for values in columns], first_row, name)
        first_row += len(columns[0])


def from_batches(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], name: str, typed: bool = False
) -> Iterator[pa.Table]:
    """Tables of text, or if `typed` one table in the batches' own types."""
    batches = _titled_batches(schema, batches, name)
    if typed:
        yield pa.Table.from_batches(batches)
        return
    first_row, rounded = 0, set[str]()
    for batch in batches:
        names = batch.schema.names
        step = min(STEP_ROWS, 1 + _STEP_BYTES * batch.num_rows // (batch.nbytes or 1))
        if not batch.num_rows:
            yield pa.Table.from_arrays([text_column([])] * len(names), names=names)
        for start in range(0, batch.num_rows, step):
            part = batch.slice(start, step)
            yield checked_table(names, _texts(names, part.columns, rounded, name), first_row, name)
            first_row += part.num_rows


def _titled_batches(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], name: str
) -> Iterator[pa.RecordBatch]:
    """An empty batch and then `batches`, with distinct titles. Only a named pandas index is a column."""
    kept = [position for position, title in enumerate(schema.names) if not title.startswith("__index_level_")]
    ranges = _named_ranges(schema)
    names = distinct_names([*(schema.names[position] for position in kept), *ranges], name)
    empty = pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], names=schema.names)
    n_rows = 0
    for batch in chain([empty], batches):
        columns = [batch.column(position) for position in kept]
        rows = np.arange(n_rows, n_rows := n_rows + batch.num_rows, dtype=np.int64)
        for title, labels in ranges.items():
            if n_rows > len(labels):
                raise _stale_index(title, name)
            columns.append(as_arrow(labels.start + labels.step * rows))
        yield pa.RecordBatch.from_arrays(columns, names=names)
    for title, labels in ranges.items():
        if 0 < n_rows < len(labels):
            raise _stale_index(title, name)


def _named_ranges(schema: pa.Schema) -> dict[str, range]:
    """pandas stores an index of evenly spaced numbers as a note on the table, and not as a column."""
    try:
        return {
            str(index["name"]): range(index["start"], index["stop"], index["step"])
            for index in (schema.pandas_metadata or {}).get("index_columns", ())
            if isinstance(index, dict) and index["name"] is not None and index["name"] not in schema.names
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def _stale_index(title: str, name: str) -> InputError:
    return InputError(
        f"The pandas index {title!r} of {name} is for another number of rows, so its values are lost. "
        "Make it a column with reset_index() before the frame is saved or converted."
    )


def is_pandas(source: Any) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def with_named_index(frame: Any) -> Any:
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _from_pandas(frame: Any, name: str) -> Iterator[pa.Table]:
    frame = with_named_index(frame)
    names = distinct_names([cell_text(title) for title in frame.columns], name)
    rounded = set[str]()
    for start in range(0, len(frame) or 1, STEP_ROWS):
        columns = [_from_series(series) for _, series in frame.iloc[start : start + STEP_ROWS].items()]
        yield checked_table(names, _texts(names, columns, rounded, name), start, name)


def _from_series(series: Any) -> pa.Array | pa.ChunkedArray:
    from pandas.api.types import infer_dtype

    # Arrow would make floats of a mix of integers and floats, and lose digits.
    if infer_dtype(series) == "string" or (series.dtype != object and series.dtype.kind in "iufbM"):
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, UnicodeError, TypeError):
            pass
    return _from_values(series.tolist())


def _from_columns(columns: Mapping[Any, Any], name: str) -> Iterator[pa.Table]:
    for title, values in columns.items():
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Sized):
            raise InputError(
                f"The entry {title!r} of {name} is not a list. Pass a list for each column, "
                "or put a single record in a list: [record]."
            )
    if len(lengths := {len(values): title for title, values in columns.items()}) > 1:
        (short, first), *_, (long, last) = sorted(lengths.items())
        raise InputError(
            f"In {name}, {first!r} has {short:,} values and {last!r} has {long:,}. Make them equal."
        )
    names = distinct_names([cell_text(title) for title in columns], name)
    yield checked_table(names, [_from_values(values) for values in columns.values()], 0, name)


def from_records(records: Iterable[Any], name: str) -> Iterator[pa.Table]:
    keys: dict[Any, None] = {}
    rest, first_row = iter(records), 0
    while (part := list(islice(rest, RECORD_STEP))) or not first_row:
        for row, record in enumerate(part, first_row + 1):
            if not isinstance(record, Mapping):
                raise InputError(
                    f"Row {row:,} of {name} is of type {type(record).__name__}. Pass a dict a row."
                )
            if not record.keys() <= keys.keys():
                keys.update(dict.fromkeys(record))
                check_width(len(keys), name)
        names = distinct_names([cell_text(key) for key in keys], name)
        try:
            columns = [_from_values([record.get(key) for record in part]) for key in keys]
        except RecursionError:
            raise InputError(
                f"A value in {name} is nested too deeply. Give each record flat values."
            ) from None
        if part and not keys:
            raise InputError(f"Row 1 of {name} has no keys. Give the first record every key.")
        yield checked_table(names, columns, first_row, name)
        first_row += RECORD_STEP


def _from_values(values: Iterable[Any]) -> pa.ChunkedArray:
    return text_column([value if type(value) is str else cell_text(value) for value in values])


def checked_table(names: Sequence[str], columns: Sequence[Any], first_row: int, name: str) -> pa.Table:
    table = pa.Table.from_arrays(columns, names=list(names))
    for title, column in zip(names, table.columns, strict=True):
        if column.nbytes > MAX_CELL_BYTES and (too_long := cell_sizes(column) > MAX_CELL_BYTES).any():
            raise cell_too_long(f"column {title!r}, row {first_row + int(too_long.argmax()) + 1:,} of {name}")
    return table


def _texts(names: Sequence[str], columns: Sequence[Any], rounded: set[str], name: str) -> list[Any]:
    """Each column as text, with one warning for each whose whole numbers a float cannot have kept."""
    for title, column in zip(names, columns, strict=True):
        if title not in rounded and (pa.types.is_float64(column.type) or pa.types.is_float32(column.type)):
            largest = pc.max(pc.abs(column)).as_py() or 0
            if 2.0 ** (53 if pa.types.is_float64(column.type) else 24) <= largest < 1e20:
                rounded.add(title)
                warn(
                    f"Column {title!r} of {name} holds floats too large to keep their last digits. "
                    "If they are ids or codes, load them as text."
                )
    return [as_text(column) for column in columns]


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind, types = column.type, pa.types
    if types.is_string(kind):
        return column
    if isinstance(column, pa.ChunkedArray):
        texts = [as_text(chunk) for chunk in column.chunks]
        return pa.chunked_array(
            [part for text in texts for part in getattr(text, "chunks", [text])], pa.string()
        )
    if types.is_dictionary(kind):
        return as_text(column.dictionary).take(column.indices)
    if types.is_large_string(kind):
        # The offsets of a slice may be too large for 32 bits, however small it is.
        return pa.concat_arrays([column]).cast(pa.string())
    column = _within_calendar(column)
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_date(kind) or types.is_null(kind):
        return column.cast(pa.string())
    if types.is_timestamp(kind):
        local = _within_calendar(pc.local_timestamp(column)) if kind.tz else column
        column = local.cast(pa.timestamp("us"), safe=False)
        days = column.cast(pa.date32(), safe=False)
        if days.cast(column.type).equals(column):
            return days.cast(pa.string())
    elif types.is_float64(kind) or types.is_float32(kind):
        try:
            return pc.if_else(pc.is_nan(column), None, column).cast(pa.int64()).cast(pa.string())
        except pa.ArrowInvalid:
            pass  # Not all are whole numbers.
    return _from_values(values_of(column))


def values_of(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """As `to_pylist`, but a time that Python's calendar lacks is missing, however deep it lies."""
    try:
        return column.to_pylist()
    except OverflowError:
        return [_value_of(cell) for cell in column]


def _value_of(cell: pa.Scalar) -> Any:
    try:
        return cell.as_py()
    except OverflowError:
        if isinstance(cell, pa.StructScalar):
            return {key: _value_of(member) for key, member in cell.items()}
        return values_of(cell.values) if isinstance(cell, pa.ListScalar) else None


def _within_calendar(column: pa.Array) -> pa.Array:
    """Databases write "never" as a date beyond the year 9999."""
    kind = column.type
    if pa.types.is_date(kind):
        a_day = 1 if pa.types.is_date32(kind) else _TICKS_A_DAY["ms"]
    elif pa.types.is_timestamp(kind) and kind.unit in _TICKS_A_DAY:
        a_day = _TICKS_A_DAY[kind.unit]
    else:
        return column
    ticks = column.view(pa.int32() if a_day == 1 else pa.int64())
    first, end = as_arrow(np.array([_FIRST_DAY, _END_DAY], np.int64) * a_day)
    inside = pc.and_(pc.greater_equal(ticks, first), pc.less(ticks, end))
    return pc.if_else(inside, column, pa.nulls(len(column), kind))
