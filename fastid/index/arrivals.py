"""Reads a table that arrives at an index, and refuses one that would be taken for other people's."""

from contextlib import nullcontext, suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.cells import as_records
from fastid.fields.records import ENTITY, ID, column_of
from fastid.fields.roles import Role
from fastid.index import layouts
from fastid.index.sources import named_ids
from fastid.mapping.reader import Reader
from fastid.mapping.references import pair_with_registry
from fastid.model.learned import Learned
from fastid.profiles.headings import read_title
from fastid.resolve.strangers import are_strangers
from fastid.store.naming import like_the_registry, reader_for, with_columns
from fastid.store.rows import Rows
from fastid.store.snapshot import Snapshot
from fastid.tables import check_unique
from fastid.tables.columns import listed
from fastid.tables.source import Input

FEW_ROWS = 10  # So few may hold nothing that identifies, as an unconscious patient's record does.


def pair_with_index(snapshot: Snapshot[Learned], table: Input, first_rows: pa.Table) -> None:
    table.reading = like_the_registry(snapshot, first_rows.column_names, table.reading)
    with suppress(InputError) if len(first_rows) < FEW_ROWS else nullcontext():
        pair_with_registry(table, first_rows, snapshot.registry)


def read_arrivals(
    snapshot: Snapshot[Learned], table: Input, source: str | None, threads: int | None, *, may_number: bool
) -> tuple[Snapshot[Learned], Rows | None]:
    """The snapshot with the table's columns. Rows' numbers serve as ids only where they replace no record."""
    raw = table.whole()
    if not len(raw):
        return snapshot, None
    may_number = may_number and (source is not None or not snapshot.registry.n_records)
    reader, naming = reader_for(snapshot, raw.column_names, table, may_number=may_number)
    _refuse_blind(reader, raw)
    ids = named_ids(reader.ids(raw), source)
    check_unique(ids, name=table.name)
    if reader.id_column is not None:
        raw = raw.set_column(raw.column_names.index(reader.id_column), reader.id_column, ids)
    elif len(snapshot.registry.find(ID, as_records(ids))[0]):
        raise InputError(
            f"The rows of {table.name} have no ids, and their numbers are taken in this source. Name the "
            "column of ids with id= (--id), or give the table a source of its own."
        )
    rows = Rows.read(reader, naming, raw, ids, threads, snapshot.registry.next_arrival())
    reader.finish()
    if snapshot.head is None and not snapshot.registry.n_records:  # A build too keeps the order of dates.
        snapshot = replace(snapshot, learned=snapshot.learned.with_fields(reader.fields))
    return layouts.remembering(with_columns(snapshot, naming), source, table), rows


def _refuse_blind(reader: Reader, raw: pa.Table) -> None:
    """With its name and its birth under titles that found no field, a daughter's record is her mother's."""
    alignment = reader.alignment
    telling = {
        field.name: bool(columns)
        for field, columns in zip(reader.fields, alignment.used, strict=True)
        if (field.role.lasts or field.role is Role.FULL_NAME) and not field.derived
    }
    spare = [name for name in alignment.unused if as_records(raw[name]).data.size]
    if (
        telling
        and not any(telling.values())
        and (spare := [name for name in spare if not read_title(name).topic])
    ):
        raise InputError(
            f"No column of {reader.name} gives {listed(list(telling))}, and the rest cannot tell "
            f"relatives apart, so nothing was changed. Pair {listed(spare)} with --map THEIRS=OURS, "
            "or map them to 'ignore'."
        )


def taken_by_strangers(
    snapshot: Snapshot[Learned], rows: Rows | None, which: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Whether each of these rows is of another person than the stored record that has its id."""
    if rows is None or not len(which):
        return np.zeros(0, bool)
    registry = snapshot.registry
    return are_strangers(snapshot.learned, registry, rows.records.take(which), registry.take(places))


def refuse_foreign_entities(snapshot: Snapshot[Learned], rows: Rows | None, name: str) -> None:
    """An entity is a person's id in the index, which a source's own numbers would be by accident."""
    if rows is None or len(rows.records) < FEW_ROWS:
        return
    which, places = snapshot.registry.find(ENTITY, column_of(rows.records, ENTITY))
    which, firsts = np.unique(which, return_index=True)
    if len(which) >= FEW_ROWS and taken_by_strangers(snapshot, rows, which, places[firsts]).mean() > 0.5:
        raise InputError(
            f"The entities of {name} are those of other people in the index, so nothing was changed. If the "
            "source numbers its own, give them a prefix, or leave that column out."
        )
