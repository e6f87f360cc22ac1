"""Keeps a user's own table with its types, to give it back with the answers beside it.

A sheet's column may mix numbers, dates and text. It is kept as a union, which only Excel can take back.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from importlib import import_module
from typing import Any

import pyarrow as pa

from fastid.tables.arrays import text_column
from fastid.tables.cells import cell_text
from fastid.tables.cursors import cursor_columns
from fastid.tables.typed import arrow_stream, as_text, from_batches, is_pandas, read_object, with_named_index

_SCALARS = (bool, int, float, Decimal, date, datetime, time)


def typed_object(source: Any, name: str) -> Iterator[pa.Table]:
    """What `read_object` reads, in one table."""
    if is_pandas(source):
        columns = [_typed_series(series) for _, series in with_named_index(source).items()]
        yield pa.Table.from_arrays(columns, next(read_object(source.iloc[:0], name)).column_names)
    elif type(source).__module__.startswith("polars") and hasattr(source, "lazy"):
        yield source.lazy().collect().to_arrow()
    elif (reader := arrow_stream(source)) is not None:
        yield from from_batches(reader.schema, reader, name, typed=True)
    elif hasattr(source, "fetchmany"):
        parts = list(cursor_columns(source, name))
        values = ([cell for _, part in parts for cell in part[at]] for at in range(len(parts[0][0])))
        yield pa.Table.from_arrays(list(map(typed_column, values)), parts[0][0])
    else:
        source = list(source) if isinstance(source, Iterator) and not hasattr(source, "read") else source
        *_, checked = read_object(source, name)
        if not isinstance(source, Mapping):
            keys = dict.fromkeys(key for record in source for key in record)
            source = {key: [record.get(key) for record in source] for key in keys}
        columns = [typed_column(getattr(each, "tolist", each.__iter__)()) for each in source.values()]
        yield pa.Table.from_arrays(columns, checked.column_names)


def _typed_series(series: Any) -> pa.Array | pa.ChunkedArray:
    return pa.array(series) if series.dtype.kind in "iufbM" else typed_column(series.tolist())


def typed_column(values: Iterable[Any]) -> pa.Array:
    """Numbers, dates and booleans keep their types. Anything else is its text, and an empty cell is null."""
    cells = [value if type(value) in _SCALARS else cell_text(value) or None for value in values]
    kinds = list(dict.fromkeys(type(cell) for cell in cells if cell is not None))
    if set(kinds) == {int, float} and all(abs(cell) < 2**53 for cell in cells if type(cell) is int):
        return pa.array(cells, pa.float64())
    members = [_array([cell if type(cell) is kind else None for cell in cells]) for kind in kinds or [str]]
    if len(members) == 1:
        return members[0]
    which = pa.array([0 if cell is None else kinds.index(type(cell)) for cell in cells], pa.int8())
    return pa.UnionArray.from_sparse(which, members)


def _array(cells: Sequence[Any]) -> pa.Array:
    try:
        array = pa.array(cells)
        return array.cast(pa.string()) if pa.types.is_null(array.type) else array
    except (OverflowError, UnicodeError, pa.ArrowException, TypeError):  # such as a number of 20 digits
        return text_column(list(map(cell_text, cells))).combine_chunks()


def uniform(table: pa.Table) -> pa.Table:
    """With text in the place of each column of mixed types."""
    columns = [as_text(column) if pa.types.is_union(column.type) else column for column in table.columns]
    return pa.Table.from_arrays(columns, table.column_names)


def _nullable(kind: pa.DataType) -> Any:
    """pandas would make floats of whole numbers among which one is missing."""
    name = str(kind).replace("int", "Int").replace("u", "U")
    return import_module("pandas").api.types.pandas_dtype(name) if pa.types.is_integer(kind) else None


def like(source: Any, table: pa.Table, n_own: int) -> Any:
    """`table`, whose first columns are those of `source`, as the kind of frame that `source` is."""
    added = table.select(range(n_own, table.num_columns))
    if is_pandas(source):
        frame = source.copy()
        for title, series in added.to_pandas(types_mapper=_nullable).items():
            frame[title] = series.array
        return frame
    if type(source).__module__.startswith("polars"):
        return import_module("polars").from_arrow(table)
    return table
