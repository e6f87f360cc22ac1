"""The public `dedupe`: reads a table and its labels, and writes a cluster for each row."""

import os
from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice, progress
from fastid.model import Model, learned_of
from fastid.people.grouping import Known, group
from fastid.people.merging import NO_LINKS
from fastid.schema.reader import ID, Reader, column_of
from fastid.score.learned import Learned
from fastid.store.registry import Registry
from fastid.store.segment import SEGMENT_ROWS
from fastid.tables import Source, check_unique
from fastid.tables.arrays import as_arrow
from fastid.tables.source import Input, Reading
from fastid.training.inputs import TrainingInputs, one_set_of_people
from fastid.training.labels import split_labelled
from fastid.training.recipe import Settings, learn
from fastid.training.unlabelled import Marks
from fastid_ext.records import Records

_LEAST_LABELLED_PAIRS = 500  # With fewer, the table itself shows more than the labels do.


def dedupe(
    table: Source,
    *,
    train: Source | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    fields: Mapping[str, str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> pa.Table:
    """Find the records of one person. Gives `id`, `cluster_id` and `probability` for each row, in order.

    `cluster_id` is the id of the cluster's first record, and `probability` is that the record belongs where
    it was put. `train` holds records with an `entity` column, or pairs of ids marked in a column `same`.
    With neither `train` nor `model`, the table alone is learned from.
    """
    settings = Settings(seed=seed, threads=threads)
    if model is not None and (train is not None or fields):
        raise InputError("A model is already trained, and fixes the fields. Pass a model or train, not both.")
    learned = None if model is None else learned_of(model)
    progress("Reading")
    source = Input.of(table, reading, "the table")
    inputs = TrainingInputs(Input.several(train, reading, "the labelled records"), None, source.reading)
    rows, name, reading = next(source.batches(2**62)), source.name, source.reading
    if not len(rows):
        return _result(pa.nulls(0, pa.string()), np.zeros(0, np.int64), np.zeros(0))

    if learned:
        reader = Reader(learned.fields, rows.column_names, reading, name)
    else:
        chosen = inputs.choose_fields(rows, fields)
        reader = Reader(chosen, rows.column_names, {**reading, "mapping": None}, name, chosen=True)
    ids = reader.ids(rows)
    check_unique(ids, name=name)
    records = reader.records(rows, ids, threads)
    reader.finish()
    del rows

    known = Known(NO_LINKS, NO_LINKS)
    if train is not None:
        registry = Registry.build(reader.fields, records, threads)
        others, people, marks = inputs.labels(registry, threads, asked=records)
        if (labelled := one_set_of_people(people)) is not None:
            known, learned = _from_labels(labelled, others, settings)
        if marks is not None:
            known = _marked(marks, registry)
        del registry, others
    elif not learned:
        notice(f"Learning without labels, from {name} alone. Labelled records (--train) often do better.")
    return _result(ids, *group(reader.fields, records, known, learned, seed, threads))


def _marked(marks: Marks, registry: Registry) -> Known:
    """Marks on two of the table's own records are obeyed. Any others are only learned from."""
    notice(f"Learning from the table, held to the {len(marks.same):,} marked pairs.")
    rows = np.full((2, len(marks.same)), -1)
    for side, records in zip(rows, (marks.queries, marks.records), strict=True):
        which, places = registry.find(ID, column_of(records, ID))
        side[which] = places[:, 0] * SEGMENT_ROWS + places[:, 1]
    together, apart = (rows[:, (rows >= 0).all(axis=0) & (marks.same == same)] for same in (True, False))
    return Known((together[0], together[1]), (apart[0], apart[1]), marks)


def _from_labels(labelled: Records, registry: Registry, settings: Settings) -> tuple[Known, Learned | None]:
    _, pairs = split_labelled(labelled, registry, np.random.default_rng(settings.seed))
    if len(pairs) >= _LEAST_LABELLED_PAIRS:
        return Known(NO_LINKS, NO_LINKS), learn(registry, labelled, None, None, settings)
    notice(f"The labels give only {len(pairs):,} matching pairs, so the table itself is learned from too.")
    return Known(NO_LINKS, NO_LINKS, Marks(pairs.queries, pairs.own, np.ones(len(pairs), bool))), None


def _result(ids: pa.Array, clusters: np.ndarray, probabilities: np.ndarray) -> pa.Table:
    columns = [ids, ids.take(as_arrow(clusters)), as_arrow(probabilities)]
    return pa.Table.from_arrays(columns, names=["id", "cluster_id", "probability"])
