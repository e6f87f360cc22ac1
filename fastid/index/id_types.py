"""Gives ids back as whole numbers, where a frame held them so. An index keeps every id as text."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from fastid.store.snapshot import Snapshot
from fastid.tables.columns import find_column
from fastid.tables.folders import parts_in
from fastid.tables.source import Input
from fastid.tables.typed import from_batches, is_pandas, with_named_index


def integer_ids(table: Input) -> str | None:
    """The name of the type of a frame's ids or a typed file's, if they are whole numbers."""
    source, wanted = table.source, table.reading.get("id") or "id"
    if is_pandas(source):
        types = {str(name): str(dtype) for name, dtype in with_named_index(source.iloc[:0]).dtypes.items()}
    elif hasattr(source, "collect_schema"):  # Polars
        types = {name: str(dtype) for name, dtype in source.collect_schema().items()}
    elif isinstance(source, str | os.PathLike):
        types = _types_in(Path(os.path.expanduser(source)))
    else:
        schema = (
            pa.table(source.limit(0)).schema
            if hasattr(source, "sql_query")
            else getattr(source, "schema", None)
        )
        types = {each.name: str(each.type) for each in schema} if isinstance(schema, pa.Schema) else {}
    name = types.get(find_column(list(types), wanted) or "", "").lower().partition("[")[0]
    return name if name.removeprefix("u") in ("int8", "int16", "int32", "int64") else None


def _types_in(path: Path) -> dict[str, str]:
    """Of the files that say them. A fault in one is for its reader to report."""
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        if path.is_dir():
            return _types_in(Path(parts_in(str(path))[0]))
        if path.suffix in (".parquet", ".pq") and path.is_file():
            from pyarrow.parquet import read_schema

            (table,) = from_batches(read_schema(path), [], str(path), typed=True)
            return {each.name: str(each.type) for each in table.schema}
        if path.suffix in (".jsonl", ".ndjson") and path.is_file():
            with path.open("rb") as lines:
                return {
                    key: "int64" for key, cell in json.loads(lines.readline()).items() if type(cell) is int
                }
    return {}


def with_id_type(snapshot: Snapshot, name: str | None) -> Snapshot:
    """That of the registry's own table, which is the source with no name."""
    layout = {**snapshot.layouts.get("", {}), "id_type": name}
    return replace(snapshot, layouts={**snapshot.layouts, "": layout}) if name else snapshot


def with_id_types(results: pa.Table, snapshot: Snapshot, queries: Input) -> pa.Table:
    ours = snapshot.layouts.get("", {}).get("id_type")
    if queries.own is None:
        results = typed(typed(results, ["query_id"], integer_ids(queries)), ["candidate_id"], ours)
    added = results.column_names[queries.own.num_columns if queries.own else 0 :]
    return typed(results, {"registry_id", "match_registry_id"} & set(added), ours)


def typed(table: pa.Table, columns: Iterable[str], name: str | None) -> pa.Table:
    """A column stays text if it holds an id that is no such number, as a record that came later may."""
    for title in columns if name else ():
        with suppress(pa.ArrowInvalid, KeyError):
            if (numbers := table[title].cast(name)).cast(pa.string()) == table[title]:
                table = table.set_column(table.column_names.index(title), title, numbers)
    return table
