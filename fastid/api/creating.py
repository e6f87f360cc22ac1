"""Resolves a table into the index in a folder, and creates that index if there is none."""

from collections.abc import Mapping
from functools import partial

import pyarrow as pa

from fastid.api.model import learned_of
from fastid.errors import InputError
from fastid.events import listen, notice, progress, warn
from fastid.index import doubts, resolving
from fastid.index.building import apply_model
from fastid.index.kept_labels import with_labels
from fastid.index.learning import learn_from, read_for_learning
from fastid.index.resolving import Terms
from fastid.index.retraining import make_room
from fastid.model.learned import Learned
from fastid.resolve.constraints import Facts
from fastid.resolve.groups import given_clusters
from fastid.resolve.pool import Pool
from fastid.store.base import Keep, MemoryStore
from fastid.store.faults import IndexExistsError
from fastid.store.folder import FolderStore
from fastid.store.snapshot import Snapshot
from fastid.tables.source import Input
from fastid.training.inputs import TrainingInputs
from fastid.training.recipe import Settings


def resolve_at(
    store: FolderStore,
    rows: Input,
    terms: Terms,
    inputs: TrainingInputs,
    model: str | None,
    kinds: Mapping[str, str],
    settings: Settings,
) -> pa.Table:
    """A new index gets `model`, or one learned from `inputs`, or else from the rows alone."""
    path, threads = store.path, settings.threads
    terms.check()
    results: list[pa.Table] = []

    def make(keep: Keep) -> Snapshot[Learned]:
        progress("Reading")
        if model is None:
            learned = _learn(rows, terms.source, inputs, kinds, settings)
            rows.reading = rows.reading | {"mapping": None}  # The fields have these rows' own titles.
        else:
            learned = learned_of(model)
        with listen(lambda event: None):  # The same is said of the rows themselves.
            empty = apply_model(Input(rows.whole()[:0], rows.reading, rows.name), learned, threads, keep)
        snapshot, result = resolving.resolved(MemoryStore(empty), empty, keep, table=rows, terms=terms)
        results.append(result)
        return with_labels(snapshot, inputs)

    try:
        store.create(make)
    except IndexExistsError:
        if model is not None:
            notice(f"{path} has its model already. To put another in its place, run compact --model.")
        elif inputs.people or inputs.pairs or inputs.synonyms or kinds:
            warn(f"{path} has its model already, so nothing was learned. To learn again, run retrain.")
        results.append(resolving.resolve(store, rows, terms, partial(make_room, store, threads)))
    doubts.warn_once_if_unfit(store.now())
    return results[0]


def _learn(
    rows: Input,
    source: str | None,
    inputs: TrainingInputs,
    kinds: Mapping[str, str] | None,
    settings: Settings,
) -> Learned:
    if not len(rows.whole()):
        raise InputError(f"There are no records in {rows.name} to make an index from. Pass some, or a model.")
    table = read_for_learning({source: rows}, inputs, kinds, settings.threads)
    pool = Pool(table.fields, table.records, Facts.of(given_clusters(table.records)), settings.threads)
    supervision = learn_from(pool, inputs, settings, table.records)
    if len(supervision.together[0]) or len(supervision.apart[0]):
        warn("Marked pairs are only learned from here. To make them binding, pass them to 'fastid review'.")
    return supervision.learned
