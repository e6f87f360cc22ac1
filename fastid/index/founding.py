"""The public `resolve`, which makes the index if there is none."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Unpack

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import listen, notice, progress, warn
from fastid.index import doubts
from fastid.index.building import apply_model
from fastid.index.index import CODEC
from fastid.model import Model, learned_of
from fastid.people import resolving
from fastid.people.dedupe import refuse_both
from fastid.people.grouping import LEAST_PEOPLE
from fastid.people.learning import model_from_the_table, read_and_learn
from fastid.people.links import given_clusters
from fastid.people.merging import NO_BARRIERS
from fastid.people.pool import Pool
from fastid.people.rules import Asked, Names, Orders
from fastid.people.sources import check_name
from fastid.score.learned import Learned
from fastid.store.base import Keep
from fastid.store.changes import table_of
from fastid.store.faults import IndexExistsError
from fastid.store.folder import FolderStore
from fastid.store.snapshot import Snapshot
from fastid.tables import Source
from fastid.tables.source import Input, Reading
from fastid.training.inputs import TrainingInputs
from fastid.training.recipe import Settings, warn_if_weak


def resolve(
    path: str | os.PathLike[str],
    table: Source | Mapping[str, Any],
    source: str | None = None,
    *,
    train: Source | Sequence[Source] | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    must_agree: Names = None,
    one_per: Names = None,
    in_order: Orders = None,
    fields: Mapping[str, str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> pa.Table:
    """`Index.resolve` on the index at `path`.

    If there is none, it is made: under `model`, or one learned from `train`, or else from the table alone.
    """
    refuse_both(model, train, fields)
    store, rows, rules = (
        FolderStore(path, CODEC),
        table_of(table, reading),
        Asked(must_agree, one_per, in_order),
    )
    source = None if source is None else check_name(source)
    results: list[pa.Table] = []

    def make(keep: Keep) -> Snapshot[Learned]:
        progress("Reading")
        if model is None:
            inputs = TrainingInputs(Input.several(train, reading, "the labelled records"), None, rows.reading)
            learned = _learn(rows, source, inputs, fields, Settings(seed=seed, threads=threads))
        else:
            learned = learned_of(model)
        own = rows.reading if model is not None else rows.reading | {"mapping": None}
        with listen(lambda event: None):  # The same is said of the rows themselves.
            empty = apply_model(Input(rows.whole().slice(0, 0), own, rows.name), learned, threads, keep)
        snapshot, result = resolving.resolved(
            None, empty, keep, Input(rows.whole(), own, rows.name), source, rules, threads
        )
        results.append(result)
        return snapshot

    with suppress(IndexExistsError):
        store.create(make)
        doubts.warn_once_if_unfit(store.now())
        return results[0]
    if model is not None:
        notice(f"{os.fspath(path)} has its model already. To put another in its place, run compact --model.")
    elif train is not None or fields:
        warn(f"{os.fspath(path)} has its model already, so nothing was learned. To learn again, run retrain.")
    result = resolving.resolve(store, rows, source, rules, threads)
    doubts.warn_once_if_unfit(store.now())
    return result


def _learn(
    rows: Input,
    source: str | None,
    inputs: TrainingInputs,
    kinds: Mapping[str, str] | None,
    settings: Settings,
) -> Learned:
    if not len(rows.whole()):
        raise InputError(f"There are no records in {rows.name} to make an index from. Pass some, or a model.")
    table, lesson = read_and_learn({source: rows}, inputs, kinds, settings)
    if len(lesson.together[0]) or len(lesson.apart[0]):
        warn("Marked pairs are only learned from here. To make them binding, pass them to 'fastid review'.")
    pool = Pool(table.fields, table.records, given_clusters(table.records), NO_BARRIERS, settings.threads)
    if lesson.learned is None and len(pool.searched) < LEAST_PEOPLE:
        warn(
            f"With fewer than {LEAST_PEOPLE} records to learn from, the model rests on guesses. Pass labels "
            "(--train) or a model (--model), or run retrain once the index has grown."
        )
    learned = lesson.learned or model_from_the_table(pool, lesson.marks, settings)
    warn_if_weak(learned, len(pool.searched))
    return learned
