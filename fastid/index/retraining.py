"""Learns an index's model again from its own records."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress, warn
from fastid.schema.planning import IGNORE
from fastid.schema.reader import ENTITY
from fastid.score.learned import Learned
from fastid.store.base import Keep, Store
from fastid.store.loading import SegmentMaker
from fastid.store.raw import stack_raw
from fastid.store.registry import Registry
from fastid.store.reindexing import in_stored_order, reindexed, under_model
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import find_column
from fastid.training.inputs import TrainingInputs, one_set_of_people
from fastid.training.recipe import Settings, learn, warn_if_weak
from fastid_ext.records import Records

_SAMPLE_ROWS = 20_000
_MOST_PEOPLE = 20_000


def retrain(
    store: Store, inputs: TrainingInputs, kinds: Mapping[str, str], settings: Settings, force: bool | None
) -> None:
    """Other writers wait only for the swap, and what they change meanwhile is kept."""
    progress("Reading")
    before: Snapshot[Learned] = store.now()
    old, threads = before.learned, settings.threads
    some = _some_raw(before)
    fields = in_stored_order(before, inputs.choose_fields(some, _kinds(before, some.column_names, kinds)))
    registry = Registry(fields, reindexed(before, SegmentMaker(fields, threads=threads)))
    learning_on, labelled, marks = inputs.labels(registry, threads)
    own, places = _grouped_records(registry, settings.seed)
    queries = inputs.some_queries(fields, threads)
    if len(own):
        learning_on, labelled = learning_on.without(places), [*labelled, own]
    may_lose_labels = not old.labelled or (queries is not None if force is None else force)
    if not labelled and not may_lose_labels:
        raise _would_lose_labels()
    settings = replace(
        settings,
        max_far=settings.max_far or old.max_far,
        stranger_share=settings.stranger_share or (old.stranger_share if queries is None else None),
    )
    learned = learn(learning_on, one_set_of_people(labelled), marks, queries, settings)
    if not learned.labelled and not may_lose_labels:
        raise _would_lose_labels()
    if old.labelled and not learned.labelled and not force:
        warn("The index's model was learned from labels, and the new one is not. Pass train= to keep them.")
    warn_if_weak(learned, registry.n_records)

    def swap(now: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        if now.registry.segments != before.registry.segments:
            return under_model(now, keep, learned)
        finish = SegmentMaker.of(learned, keep, threads).finish
        return replace(now, learned=learned).with_segments(list(map(finish, registry.segments)))

    store.change(swap)


def _would_lose_labels() -> InputError:
    return InputError(
        "The index's model was learned from labels, and there are too few to learn from now, so it was kept. "
        "Pass the labels again with train= (--train), or go without them with force=True (--force)."
    )


def _some_raw(snapshot: Snapshot[Learned]) -> pa.Table:
    """Records from all over the index, under the titles by which the model knows their columns."""
    registry = snapshot.registry
    step = registry.n_records // _SAMPLE_ROWS + 1
    table = stack_raw([segment.raw(segment.live_rows()[::step]) for segment in registry.segments])
    titles = dict(snapshot.mapping)
    titles |= {
        column: field.name
        for column, field in zip(snapshot.alignment(registry.fields).sources, registry.fields, strict=True)
        if column
    }
    used = {column for columns in snapshot.alignment(registry.fields).used for column in columns}
    kept = [name for name in table.column_names if name not in (snapshot.id_column, snapshot.entity_column)]
    kept = [name for name in kept if name in used or name not in titles.values()]
    return table.select(kept).rename_columns([titles.get(name, name) for name in kept])


def _kinds(snapshot: Snapshot[Learned], columns: list[str], asked: Mapping[str, str]) -> dict[str, str]:
    """What the user chose before still holds: a column left out stays out, and a declared kind stays."""
    fields, titles = snapshot.learned.fields, dict(snapshot.mapping)
    alignment = snapshot.alignment(fields)
    kinds = {name: IGNORE for name in columns if name not in fields.postponed}
    for field, source, used in zip(fields, alignment.sources, alignment.used, strict=True):
        for column in [field.name] if source else [titles.get(name, name) for name in used]:
            kinds.pop(column, None)
            if field.declared and (source or len(used) == field.n_parts > 1) and column in columns:
                kinds[column] = field.kind
    return {name: kind for name, kind in kinds.items() if not find_column(list(asked), name)} | dict(asked)


def _grouped_records(registry: Registry, seed: int) -> tuple[Records, np.ndarray]:
    """The records of some of the people whom the user has grouped by entity, and their places."""
    entities = registry.sample(10 * _MOST_PEOPLE, np.random.default_rng(seed)).column(ENTITY)
    which, places = registry.find(ENTITY, Records.from_cells(list(dict.fromkeys(filter(None, entities))), 1))
    several = np.flatnonzero(np.bincount(which) > 1)[:_MOST_PEOPLE]
    places = places[np.isin(which, several)]
    return registry.take(places), places
