"""Learns an index's model again from its own records."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress, warn
from fastid.index.doubts import warn_if_weak
from fastid.index.kept_labels import kept_labels, with_labels
from fastid.index.labels import own_labels
from fastid.index.marks import with_marks
from fastid.index.resolving import Terms, everyone_judged
from fastid.mapping.planning import IGNORE
from fastid.model.learned import Learned
from fastid.store.base import Keep, Store
from fastid.store.loading import SegmentMaker
from fastid.store.raw import stack_raw
from fastid.store.registry import Registry
from fastid.store.reindexing import in_stored_order, reindexed, under_model
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import find_column
from fastid.training.inputs import TrainingInputs, one_set_of_people
from fastid.training.recipe import Settings, learn
from fastid.training.unlabelled import Marks

_SAMPLE_ROWS = 20_000


def retrain(
    store: Store, inputs: TrainingInputs, kinds: Mapping[str, str], settings: Settings, force: bool | None
) -> None:
    """Other writers wait only for the swap, and what they change meanwhile is kept."""
    progress("Reading")
    before: Snapshot[Learned] = store.now()
    old, threads = before.learned, settings.threads
    some, kept = _some_raw(before), TrainingInputs(kept_labels(before), None, {})
    is_given = bool(inputs.people or inputs.pairs)
    inputs.people, inputs.pairs = inputs.people or kept.people, inputs.pairs or kept.pairs
    fields = in_stored_order(before, inputs.choose_fields(some, _kinds(before, some, kinds)))
    registry = Registry(
        fields, reindexed(before, SegmentMaker(fields, threads=threads)), before.registry.roster
    )
    learning_on, labelled, marks = inputs.labels(registry, threads)
    new_marks = marks
    own, places, refuted = own_labels(store, replace(before, registry=registry), settings.seed)
    if refuted is not None:
        marks = refuted if marks is None else Marks.concatenate([marks, refuted])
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
        now = with_marks(with_labels(now, inputs) if is_given else now, new_marks)
        if now.registry.segments != before.registry.segments:
            now = under_model(now, keep, learned)
        else:
            finish = SegmentMaker.of(learned, keep, threads).finish
            now = replace(now, learned=learned).with_segments(list(map(finish, registry.segments)))
        return everyone_judged(store, now, keep, Terms(threads=threads))[0] if now.head else now

    store.change(swap)


def _would_lose_labels() -> InputError:
    return InputError(
        "The index's model was learned from labels, and there are too few to learn from now, so it was kept. "
        "Pass labels with train= (--train), or go without them with force=True (--force)."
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


def _kinds(snapshot: Snapshot[Learned], table: pa.Table, asked: Mapping[str, str]) -> dict[str, str]:
    """What the user chose before still holds: a column left out stays out, and a declared kind stays."""
    fields, titles = snapshot.learned.fields, dict(snapshot.mapping)
    alignment, columns = snapshot.alignment(fields), table.column_names
    kinds = {name: IGNORE for name in columns if name not in fields.postponed}
    for field, source, used in zip(fields, alignment.sources, alignment.used, strict=True):
        if field.derived:
            continue
        for column in [field.name] if source else [titles.get(name, name) for name in used]:
            kinds.pop(column, None)
            if field.declared and (source or len(used) == field.n_parts > 1) and column in columns:
                kinds[column] = field.kind
    return {name: kind for name, kind in kinds.items() if not find_column(list(asked), name)} | dict(asked)
