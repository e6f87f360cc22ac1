"""Changes an index's model: for one that is learned again from its own records, or for a given one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice, progress, warn
from fastid.fields.records import ID, column_of, with_keys
from fastid.index.doubts import warn_if_weak
from fastid.index.kept_labels import kept_labels, with_labels
from fastid.index.labels import own_labels
from fastid.index.marks import with_marks
from fastid.index.resolving import Terms, everyone_judged
from fastid.mapping.pairing import align
from fastid.mapping.planning import IGNORE, contents_of
from fastid.mapping.reader import Reader, key_columns
from fastid.model.learned import Learned
from fastid.model.scorer import DEFAULT_TREES
from fastid.profiles.known import profile_of
from fastid.profiles.meaning import Topic
from fastid.resolve.groups import numbered
from fastid.store.base import Keep, Store
from fastid.store.loading import SegmentMaker
from fastid.store.raw import stack_raw
from fastid.store.registry import Registry
from fastid.store.reindexing import in_stored_order, reindexed, under_model
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import find_column, listed
from fastid.tables.source import Input
from fastid.training.inputs import TrainingInputs, one_set_of_people
from fastid.training.recipe import Settings, learn
from fastid.training.unlabelled import Marks

_SAMPLE_ROWS = 20_000
_LEAST_ROWS = 50  # Fewer teach too little of a column.
_IDENTIFYING = Topic.IDENTIFIER, Topic.EMAIL, Topic.PHONE, Topic.MOBILE, Topic.BIRTH


def retrain(
    store: Store,
    inputs: TrainingInputs,
    kinds: Mapping[str, str],
    settings: Settings,
    force: bool | None,
    arriving: Input | None = None,
) -> None:
    """Other writers wait only for the swap, and what they change meanwhile is kept.

    A table that is `arriving` is learned from too, and its identifying columns become fields.
    """
    progress("Reading")
    before: Snapshot[Learned] = store.now()
    old, threads = before.learned, settings.threads
    some, kept = _some_raw(before), TrainingInputs(kept_labels(before), None, {})
    is_given = bool(inputs.people or inputs.pairs)
    inputs.people, inputs.pairs = inputs.people or kept.people, inputs.pairs or kept.pairs
    kinds = _kinds(before, some, kinds)
    if arriving is not None:
        some = stack_raw([some, arriving.whole().select(_new_identifiers(before, arriving))[:_SAMPLE_ROWS]])
    fields = in_stored_order(before, inputs.choose_fields(some, kinds, old.fields))
    registry = Registry(
        fields, reindexed(before, SegmentMaker(fields, threads=threads)), before.registry.roster
    )
    learning_on, labelled, marks = inputs.labels(registry, threads)
    new_marks = marks
    own, places, refuted = own_labels(store, replace(before, registry=registry), settings.seed)
    if refuted is not None:
        marks = refuted if marks is None else Marks.concatenate([marks, refuted])
    queries = inputs.some_queries(fields, threads)
    if arriving is not None:
        reader = Reader(
            fields, arriving.whole().column_names, arriving.reading, arriving.name, quiet=True, stored=False
        )
        records = reader.records(arriving.whole(), threads=threads)
        records = with_keys(records, numbered(np.arange(len(records))), column_of(records, ID))
        learning_on = learning_on.with_segments(
            [*learning_on.segments, *Registry.build(fields, records, threads).segments]
        )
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


def with_model(snapshot: Snapshot[Learned], keep: Keep, learned: Learned) -> Snapshot[Learned]:
    """A mark knows its query by the cleaned values, so the kept ones are read again under other fields."""
    after = under_model(snapshot, keep, learned)
    if (
        not snapshot.verdicts.marked
        or after.learned.fields.fingerprint == snapshot.learned.fields.fingerprint
    ):
        return after
    kept = TrainingInputs(TrainingInputs(kept_labels(after), None, {}).pairs, None, {})
    try:
        return with_marks(after, kept.labels(after.registry, None)[2])
    except InputError as error:
        warn(f"The marks of the review files no longer hold, as the new model cannot read them. {error}")
        return after


def make_room(store: Store, threads: int | None, table: Input) -> None:
    """Learns again if the table brings a column that identifies, which the model would never compare."""
    snapshot = store.now()
    if (
        not snapshot.learned.labelled
        and snapshot.registry.n_records
        and (new := _new_identifiers(snapshot, table))
    ):
        notice(f"Learning again, so that {listed(new)} of {table.name} can be compared.")
        old = snapshot.learned
        settings = Settings(trees=0 if old.scorer.forest is None else DEFAULT_TREES, threads=threads)
        retrain(store, TrainingInputs([], None, {}), {}, settings, None, table)


def _new_identifiers(snapshot: Snapshot[Learned], table: Input) -> list[str]:
    fields, rows = snapshot.learned.fields, table.whole()
    if len(rows) < _LEAST_ROWS:
        return []
    keys = [key for key in key_columns(rows.column_names, table.reading) if key]
    unused = align(fields, rows.column_names, table.reading.get("mapping"), table.name, keys).unused
    if not (new := [name for name in unused if not find_column(snapshot.columns, name)]):
        return []
    meanings = profile_of(fields).meanings(
        contents_of(rows, [name for name in rows.column_names if name not in keys])
    )
    return [name for name in new if meanings[name].topic in _IDENTIFYING and not meanings[name].whose]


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
