"""From the user's tables to a registry and the model that serves it."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from fastid.errors import StoreError
from fastid.events import listen, notice, progress
from fastid.index.doubts import warn_if_weak
from fastid.index.marks import with_marks
from fastid.mapping.reader import Reader
from fastid.model.learned import Learned
from fastid.store.base import Keep, Store, in_memory
from fastid.store.faults import UnreadableError
from fastid.store.loading import SegmentMaker, load_segments
from fastid.store.naming import Naming
from fastid.store.registry import Registry
from fastid.store.reindexing import reindexed
from fastid.store.segment import SEGMENT_ROWS, Segment
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import listed
from fastid.tables.source import Input, Reading
from fastid.training.idle import IdleFieldsError
from fastid.training.inputs import TrainingInputs, no_entity, one_set_of_people
from fastid.training.recipe import Settings, learn


def apply_model(table: Input, learned: Learned, threads: int | None, keep: Keep) -> Snapshot[Learned]:
    columns = table.head(SEGMENT_ROWS).column_names
    reader = Reader(learned.fields, columns, table.reading, table.name)
    naming, maker = Naming.of(reader, columns, table.reading), SegmentMaker.of(learned, keep, threads)
    segments = list(load_segments(reader, naming, table.batches(SEGMENT_ROWS), maker))
    return _snapshot(learned.with_fields(reader.fields), segments, naming)  # with its order of dates


def learn_model(
    table: Input | None,
    inputs: TrainingInputs,
    kinds: Mapping[str, str] | None,
    settings: Settings,
    keep: Keep = in_memory,
) -> Snapshot[Learned]:
    """With no `table` the registry is empty, and the labelled records define the fields."""
    progress("Reading")
    if table is None:
        first, source = inputs.stand_in()
        batches, reading = iter([first.slice(0, 0)]), Reading(date_order=source.reading.get("date_order"))
    else:
        first, source = table.head(SEGMENT_ROWS), table
        batches, reading = table.batches(SEGMENT_ROWS), table.reading | {"mapping": None}
    fields = inputs.choose_fields(first, kinds)
    if not first.num_columns:  # An empty list names no columns.
        batches = iter([pa.table({name: pa.nulls(0, pa.string()) for name in fields.names})])
    columns = first.column_names or fields.names
    reader = Reader(fields, columns, reading, source.name, chosen=True)
    if reading.get("entity") and not inputs.people + inputs.pairs and reader.entity_column is None:
        raise no_entity(first.column_names, reading, source.name)
    del first
    naming = Naming.of(reader, columns, reading)
    segments = list(load_segments(reader, naming, batches, SegmentMaker(fields, keep, settings.threads)))
    registry = Registry(reader.fields, segments)

    marks = None

    def learn_on(registry: Registry, *, choosy: bool) -> Learned:
        nonlocal marks
        learning_on, labelled, marks = inputs.labels(
            registry, settings.threads, quiet=table is None or not choosy
        )
        queries = inputs.some_queries(registry.fields, settings.threads)
        return learn(learning_on, one_set_of_people(labelled), marks, queries, settings, choosy=choosy)

    try:
        learned = learn_on(registry, choosy=True)
    except IdleFieldsError as idle:
        notice(
            f"Not using {listed(idle.names)}: one person's records agree there no more than two people's. "
            "To use such a column, pass --field NAME=KIND."
        )
        fields = registry.fields.with_fields(f for f in registry.fields if f.name not in idle.names)
        unlearned: Snapshot[Any] = Snapshot(None, registry, naming.id_column, naming.entity_column)
        segments = reindexed(unlearned, SegmentMaker(fields, keep, settings.threads))
        learned = learn_on(Registry(fields, segments), choosy=False)
    warn_if_weak(learned, registry.n_records)
    maker = SegmentMaker.of(learned, keep, settings.threads)
    return with_marks(_snapshot(learned, list(map(maker.finish, segments)), naming), marks)


def refuse_to_lose_decisions(store: Store) -> None:
    """An index that cannot be read may be built over."""
    try:
        with listen(lambda event: None), store.reading() as (snapshot, ledger):
            events = {each.event for each in ledger.judgements()} - {None}
    except UnreadableError:
        return
    if events and snapshot.head:
        raise StoreError(
            f"The index there holds {len(events):,} decisions of clerks, and the ids and history of "
            f"{snapshot.head.n_people:,} people, which would be lost. To keep them, use resolve, "
            "or build from 'fastid export --people'. To go on, pass force=True (--force)."
        )


def _snapshot(learned: Learned, segments: list[Segment], naming: Naming) -> Snapshot[Learned]:
    registry = Registry(learned.fields, segments)
    return Snapshot(learned, registry, naming.id_column, naming.entity_column, naming.columns, naming.mapping)
