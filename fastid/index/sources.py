"""Several tables read as one, each in its own way. A record's id then starts with the name of its source."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import listen
from fastid.fields.cells import as_records
from fastid.fields.schema import Schema
from fastid.mapping.guessing import Reference, pair_columns
from fastid.mapping.pairing import align
from fastid.mapping.planning import plan_fields
from fastid.mapping.reader import Reader, key_columns
from fastid.mapping.references import pair_with_table
from fastid.store.raw import stack_raw
from fastid.tables import check_unique, name_of
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.columns import find_column
from fastid.tables.source import Input, Reading
from fastid.threads import spans
from fastid.training.inputs import one_set_of_people
from fastid_ext.index.encoding import row_hashes
from fastid_ext.text.records import Records

_MOST_ROWS = 200_000  # of each table, that the fields are chosen from

Sources = Mapping[str | None, Input]  # The name of a lone table is None.


class Stacked(NamedTuple):
    """The rows of all the sources. `raw` has a field's column under the field's name, and no keys."""

    fields: Schema
    ids: pa.Array
    records: Records
    raw: pa.Table


def sources_of(tables: Any, reading: Reading) -> Sources:
    """From a table, a list of tables, or a dict of them. In a list, a file is named by its stem."""
    if isinstance(tables, Mapping) and tables and all(map(_is_table, tables.values())):
        return {
            check_name(name): Input.of(table, reading, f"the table {name!r}")
            for name, table in tables.items()
        }
    if not (isinstance(tables, list | tuple) and tables and all(map(_is_table, tables))):
        return {None: Input.of(tables, reading, "the table")}
    return sources_of(tables[0] if len(tables) == 1 else by_stem(tables, [""] * len(tables)), reading)


def by_stem(tables: Sequence[Any], names: Sequence[str]) -> dict[str, Any]:
    """A table with no name gets its file's stem, or else its number."""
    named = {}
    for number, (name, table) in enumerate(zip(names, tables, strict=True), 1):
        stem = Path(Path(name_of(table, "")).name.removesuffix(".gz")).stem
        named[name or stem or str(number)] = table
    if len(named) < len(tables):
        raise InputError(
            "Two of the tables have one name, so their ids would collide. Name each, as NAME=TABLE."
        )
    return named


def _is_table(value: Any) -> bool:
    """As against a record or a column."""
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Mapping)
    return isinstance(value, str | os.PathLike | Input) or hasattr(value, "columns")


def check_name(source: Any) -> str:
    if not isinstance(source, str) or not source.strip() or ":" in source:
        raise InputError(f"The source is named {source!r}. Give it a name with no colon, such as 'lab'.")
    return source


def named_ids(ids: pa.Array, source: str | None) -> pa.Array:
    if source is None:
        return ids
    return text_column([f"{source}:{key}" for key in ids.to_pylist()]).combine_chunks()


def every_column(sources: Sources) -> pa.Table:
    """To choose fields from: the first table, and below it the columns that it lacks or leaves empty.

    Samples of it are taken by position, so each table's rows are put in an order that their values give.
    """
    first, *later = sources.values()
    known = _shuffled(first)
    for source in later:
        table, own_keys = source.whole(), key_columns(known.column_names, first.reading)
        described = known.drop_columns([key for key in set(own_keys) if key])
        with listen(lambda event: None):  # It is said when the fields are chosen.
            planned = plan_fields(described, {})
        pair_with_table(source, table, planned, described)
        keys = [key for key in key_columns(table.column_names, source.reading) if key]
        found = align(planned, table.column_names, source.reading.get("mapping"), source.name, keys)
        extra = {name: name for name in found.unused if not find_column(known.column_names, name)}
        for field, column in zip(planned, found.sources, strict=True):
            if column and field.name in known.column_names and not as_records(known[field.name]).data.size:
                extra[column] = field.name
        if extra:
            known = stack_raw([known, _shuffled(source).select(list(extra)).rename_columns(extra)])
    return known


def _shuffled(source: Input) -> pa.Table:
    table = source.whole()
    id_column, _ = key_columns(table.column_names, source.reading)
    if not (columns := [as_records(table[name]) for name in table.column_names if name != id_column]):
        return table
    runs = (Records.from_columns([each.span(rows) for each in columns]) for rows in spans(len(table), 65_536))
    hashes = np.concatenate([np.zeros(0, np.uint64), *(row_hashes(run, 0, len(columns)) for run in runs)])
    some = (
        np.argpartition(hashes, _MOST_ROWS)[:_MOST_ROWS] if len(table) > _MOST_ROWS else np.arange(len(table))
    )
    return table.take(as_arrow(some[np.argsort(hashes[some])]))


def stack(sources: Sources, fields: Schema, threads: int | None, *, chosen: bool) -> Stacked:
    """`chosen` says that the fields have the first table's titles. They get its order of dates."""
    parts: list[Stacked] = []

    def first_cells(field: int, n_rows: int) -> list[bytes]:
        return parts[0].records.span(slice(n_rows)).column(field)

    for name, source in sources.items():
        table, own = source.whole(), chosen and not parts
        if not len(table):
            continue
        if parts and not chosen:
            pair_columns(source, table, Reference(fields, len(parts[0].ids), first_cells))
        reading = source.reading | {"mapping": None} if own else source.reading
        reader = Reader(fields, table.column_names, reading, source.name, chosen=own, stored=False)
        ids = named_ids(reader.ids(table), name)
        check_unique(ids, name=source.name)
        records = reader.records(table, ids, threads)
        reader.finish()
        known = [column for part in parts for column in part.raw.column_names]
        parts.append(Stacked(reader.fields, ids, records, _under_common_titles(table, reader, known)))
    if len(parts) == 1:
        return parts[0]
    ids, every = pa.concat_arrays([p.ids for p in parts]), one_set_of_people([p.records for p in parts])
    assert every is not None
    return Stacked(parts[0].fields, ids, every, stack_raw([part.raw for part in parts]))


def _under_common_titles(table: pa.Table, reader: Reader, known: Sequence[str]) -> pa.Table:
    titles = dict(zip(reader.alignment.sources, reader.fields.names, strict=True))
    columns = {titles[name]: table[name] for name in table.column_names if name in titles}
    for name in table.column_names:
        if name not in (*titles, reader.id_column, reader.entity_column):
            columns.setdefault(find_column(known, name) or name, table[name])
    return pa.table(columns)
