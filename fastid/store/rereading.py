"""Reads the stored records as they were given: to export them, or to clean them under another model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fastid.decide.learned import Learned
from fastid.errors import InputError
from fastid.events import notice, progress
from fastid.fields.base import Field
from fastid.fields.cleaning import distinct_cells
from fastid.fields.date import DateField
from fastid.fields.dates import infer_order
from fastid.fields.reader import ENTITY, ID, column_of
from fastid.search.registry import Registry
from fastid.search.segment import Segment
from fastid.store.base import Keep
from fastid.store.loading import SegmentMaker
from fastid.store.origins import Origin, Origins
from fastid.store.packing import verify
from fastid.store.state import State
from fastid.tables.arrays import as_arrow
from fastid.tables.columns import listed
from fastid.threads import map_chunks, spans
from fastid_ext.records import Records

EXPORT_ROWS = 65_536


def export_batches(state: State) -> Iterator[pa.Table]:
    """At least one table, all with the same columns."""
    for segment in state.registry.segments:
        verify(segment)
    for segment in state.registry.segments:
        live = segment.live_rows()
        for rows in spans(len(live), EXPORT_ROWS) or [slice(0, 0)]:
            table = segment.given(live[rows])
            present, nothing = set(table.column_names), pa.nulls(len(table), pa.string())
            columns = [table[name] if name in present else nothing for name in state.columns]
            yield pa.Table.from_arrays(columns, list(state.columns))


def under_model(state: State, keep: Keep, learned: Learned) -> State:
    alignment = state.alignment(learned.fields)
    if len(alignment.absent) == len(learned.fields):
        raise InputError(
            f"The model's fields are {listed(alignment.fields)}, and the index has none of them; it has "
            f"{listed(state.columns)}. Train the model on a table with these names."
        )
    if alignment.absent:
        notice(f"No column of the index gives {listed(alignment.absent)}, which counts as missing.")
    fields = tuple(
        field.in_order(_registry_order(state, column, field) or field.order)
        if column and isinstance(field, DateField)
        else field
        for column, field in zip(alignment.sources, learned.fields, strict=True)
    )
    learned = replace(learned, metric=replace(learned.metric, fields=fields))
    maker, segments = SegmentMaker.of(learned, keep), list[Segment]()
    for segment in state.registry.segments:
        progress("Indexing the registry", sum(done.n_rows for done in segments), state.registry.n_records)
        segments.append(_remade(segment, maker))
    return replace(state, learned=learned, registry=Registry(learned.metric, segments))


def _registry_order(state: State, column: str, field: DateField) -> str | None:
    """The order for a lone record's dates: the one in use, or else that of the oldest table with `column`."""
    for source, old in zip(state.alignment(state.learned.fields).sources, state.learned.fields, strict=True):
        if source == column and isinstance(old, DateField):
            return old.order
    for segment in state.registry.segments:
        live = segment.live_rows()
        origins = Origins.of(segment, live)
        for number, origin in enumerate(origins.distinct):
            if column in origin.columns:
                cells = segment.given(live[origins.numbers == number])[column]
                return _order_in(origin, column, cells, field)
    return None


def _remade(segment: Segment, maker: SegmentMaker) -> Segment:
    verify(segment)
    live, fields = segment.live_rows(), maker.metric.fields
    given, origins = segment.given(live), Origins.of(segment, live)
    parts = [Records.from_cells([], len(fields) + 2)]
    for number, origin in enumerate(origins.distinct):
        rows = np.flatnonzero(origins.numbers == number)
        table = given if len(rows) == len(given) else given.filter(as_arrow(origins.numbers == number))
        parts.append(_cleaned(table, origin, fields, segment.take(live[rows])))
    back_in_order = np.argsort(np.argsort(origins.numbers, kind="stable"))
    return maker.make(Records.concatenate(parts).take(back_in_order), given, origins, segment.shard)


def _cleaned(table: pa.Table, origin: Origin, fields: Sequence[Field], before: Records) -> Records:
    alignment = origin.alignment(fields)

    def clean(job: tuple[Field, str | None, pa.ChunkedArray]) -> Records:
        field, source, column = job
        if source and isinstance(field, DateField):
            field = field.in_order(_order_in(origin, source, column, field))
        return field.clean_column(column)

    jobs = zip(fields, alignment.sources, alignment.table(table), strict=True)
    keys = [column_of(before, key) for key in (ID, ENTITY)]
    return Records.from_columns([*map_chunks(clean, jobs), *keys])


def _order_in(origin: Origin, column: str, cells: pa.ChunkedArray, field: DateField) -> str | None:
    if column in (orders := dict(origin.orders)):
        return orders[column]
    try:  # The model of its day did not take the column for dates.
        return origin.date_order or infer_order(distinct_cells(cells)[0], field.name) or field.order
    except InputError:
        if field.order is None:
            raise
    notice(f"Some stored dates in {field.name!r} show no order of day and month. Using the model's.")
    return field.order
