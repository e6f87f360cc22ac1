"""Derives segments again from their raw records: under another model, or when their stamp is out of date."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice, progress
from fastid.fields.cells import as_records, distinct_cells
from fastid.fields.dates.kind import DateField
from fastid.fields.dates.parsing import infer_order
from fastid.fields.field import Field
from fastid.fields.records import ENTITY, ID, column_of
from fastid.fields.schema import Schema
from fastid.store.base import Keep, in_memory
from fastid.store.loading import SegmentMaker
from fastid.store.origins import Origin, Origins
from fastid.store.packing import verify
from fastid.store.registry import back_in_order
from fastid.store.rows import Rows
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot, StoredModel
from fastid.tables.arrays import as_arrow
from fastid.tables.columns import listed
from fastid.threads import map_chunks
from fastid_ext.text.records import Records


def under_model(snapshot: Snapshot, keep: Keep, learned: StoredModel) -> Snapshot:
    learned = learned.with_fields(in_stored_order(snapshot, learned.fields))
    return replace(snapshot, learned=learned).with_segments(
        reindexed(snapshot, SegmentMaker.of(learned, keep))
    )


def in_stored_order(snapshot: Snapshot, fields: Schema) -> Schema:
    """The fields, with the order of day and month that the index's own dates have."""
    alignment = snapshot.alignment(fields)
    used = np.array(list(map(bool, alignment.used)))
    for segment in snapshot.registry.segments if alignment.absent else ():
        verify(segment)
        # Each table had its own mapping.
        for origin in Origins.of(segment.arrays, segment.live_rows()).distinct:
            used |= list(map(bool, origin.alignment(fields).used))
    if not used.any():
        raise InputError(
            f"The model's fields are {listed(alignment.fields)}, and the index has none of them; it has "
            f"{listed(snapshot.columns)}. Train the model on a table with these names."
        )
    if absent := [name for name in alignment.absent if not used[fields.names.index(name)]]:
        notice(f"No column of the index gives {listed(absent)}, which counts as missing.")
    return fields.with_fields(
        field.in_order(_registry_order(snapshot, column, field) or field.order)
        if column and isinstance(field, DateField)
        else field
        for column, field in zip(alignment.sources, fields, strict=True)
    )


def reindexed(snapshot: Snapshot, maker: SegmentMaker) -> list[Segment]:
    segments: list[Segment] = []
    for segment in snapshot.registry.segments:
        progress("Indexing the registry", sum(done.n_rows for done in segments), snapshot.registry.n_records)
        segments.append(maker.make(_derived(segment, segment.live_rows(), maker.fields), segment.shard))
    return segments


def rederived(segment: Segment, learned: StoredModel) -> Segment:
    """In memory. Every row keeps its number."""
    rows = _derived(segment, np.arange(segment.n_rows), learned.fields)
    return Segment(SegmentMaker.of(learned, in_memory).make(rows, segment.shard).arrays, segment.removed)


def derived(raw: pa.Table, origins: Origins, keys: Records, fields: Schema) -> Rows:
    """The last two columns of `keys` hold the rows' ids and entities."""
    parts = [Records.from_cells([], len(fields) + 2)]
    for number, origin in enumerate(origins.distinct):
        rows = np.flatnonzero(origins.numbers == number)
        table = raw if len(rows) == len(raw) else raw.filter(as_arrow(origins.numbers == number))
        parts.append(_cleaned(table, origin, fields, keys.take(rows)))
    return Rows(Records.concatenate(parts).take(back_in_order(origins.numbers)), raw, origins)


def _registry_order(snapshot: Snapshot, column: str, field: DateField) -> str | None:
    """The order for a lone record's dates: the one in use, or else that of the oldest table with `column`."""
    for source, old in zip(
        snapshot.alignment(snapshot.learned.fields).sources, snapshot.learned.fields, strict=True
    ):
        if source == column and isinstance(old, DateField):
            return old.order
    for segment in snapshot.registry.segments:
        live = segment.live_rows()
        origins = Origins.of(segment.arrays, live)
        for number, origin in enumerate(origins.distinct):
            if column in origin.columns:
                cells = segment.raw(live[origins.numbers == number])[column]
                return _order_in(origin, column, cells, field)
    return None


def _derived(segment: Segment, live: np.ndarray, fields: Schema) -> Rows:
    verify(segment)
    return derived(segment.raw(live), Origins.of(segment.arrays, live), segment.take(live), fields)


def _cleaned(table: pa.Table, origin: Origin, fields: Schema, before: Records) -> Records:
    alignment = origin.alignment(fields)

    def clean(job: tuple[Field, str | None, pa.ChunkedArray]) -> Records:
        field, source, column = job
        if source and isinstance(field, DateField):
            field = field.in_order(_order_in(origin, source, column, field))
        return field.read_column(column)

    jobs = zip(fields, alignment.sources, alignment.table(table), strict=True)
    keys = [column_of(before, key) for key in (ID, ENTITY)]
    return Records.from_columns([*fields.completed(list(map_chunks(clean, jobs))), *keys])


def _order_in(origin: Origin, column: str, cells: pa.ChunkedArray, field: DateField) -> str | None:
    if column in (orders := dict(origin.orders)):
        return orders[column]
    try:  # The model of its day did not take the column for dates.
        return (
            origin.date_order or infer_order(distinct_cells(as_records(cells))[0], field.name) or field.order
        )
    except InputError:
        if field.order is None:
            raise
    notice(f"Some stored dates in {field.name!r} show no order of day and month. Using the model's.")
    return field.order
