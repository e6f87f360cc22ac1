"""The public `dedupe`: reads a table and its labels, and writes a cluster for each row."""

import os
from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pyarrow as pa

from fastid.clusters.grouping import Known, group
from fastid.clusters.merging import NO_LINKS
from fastid.decide.learned import Learned
from fastid.errors import InputError
from fastid.events import notice, progress
from fastid.fields.base import Field
from fastid.fields.reader import ID, Reader, Reading, column_of, read_options
from fastid.index.building import holds_pairs, shared_fields
from fastid.index.index import DEFAULT_TREES
from fastid.index.pairfile import read_pairs
from fastid.learn.labels import split_labelled
from fastid.learn.recipe import Settings, learn
from fastid.learn.unlabelled import Marks
from fastid.model import Model, learned_of
from fastid.search.metric import Metric
from fastid.search.registry import Registry
from fastid.search.segment import SEGMENT_ROWS, Segment
from fastid.tables import Source, check_unique, name_of, read_table
from fastid.tables.arrays import as_arrow
from fastid.threads import spans
from fastid_ext.records import Records

_LEAST_LABELLED_PAIRS = 500  # With fewer, the table itself teaches more than the labels do.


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
    settings = Settings(trees=DEFAULT_TREES, seed=seed, threads=threads)
    if model is not None and (train is not None or fields):
        raise InputError("A model is already trained, and fixes the fields. Pass a model or train, not both.")
    learned = None if model is None else learned_of(model)
    progress("Reading")
    name, train_name = name_of(table, "the table"), name_of(train, "the labelled records")
    rows = read_table(table, read_options(reading), name=name)
    labels = None if train is None else read_table(train, read_options(reading), name=train_name)
    if not len(rows):
        return _result(pa.nulls(0, pa.string()), np.zeros(0, np.int64), np.zeros(0))

    people = None if labels is None or holds_pairs(labels, reading, train_name) else labels
    if learned:
        reader = Reader(learned.fields, rows.column_names, reading, name)
    else:
        chosen = shared_fields(rows, [(people, train_name)] if people else [], people, fields, reading)
        reader = Reader(chosen, rows.column_names, {**reading, "mapping": None}, name, chosen=True)
    ids = reader.ids(rows)
    check_unique(ids, name=name)
    records = reader.records(rows, ids, threads)
    reader.finish()
    del rows

    known = Known(NO_LINKS, NO_LINKS)
    if labels is not None:
        registry = _registry(tuple(reader.fields), records, threads)
        if people is None:
            others, labelled, marks = read_pairs(labels, registry, lambda: records, reading, train_name)
        else:
            label_reader = Reader(reader.fields, labels.column_names, reading, train_name)
            others, labelled, marks = registry, label_reader.records(labels, None, threads), None
            label_reader.finish()
        if marks is not None:
            known = _marked(marks, registry)
        elif labelled is not None:
            known, learned = _taught(labelled, others, settings)
        del registry, others
    elif not learned:
        notice(f"Learning without labels, from {name} alone. Labelled records (--train) often do better.")
    return _result(ids, *group(tuple(reader.fields), records, known, learned, seed, threads))


def _registry(fields: tuple[Field, ...], records: Records, threads: int | None) -> Registry:
    metric = Metric.untrained(fields)
    parts = (records.span(rows) for rows in spans(len(records), SEGMENT_ROWS))
    return Registry(metric, [Segment.build(metric, part, threads=threads) for part in parts])


def _marked(marks: Marks, registry: Registry) -> Known:
    """Marks on two of the table's own records are obeyed. Any others only teach."""
    notice(f"Learning from the table, held to the {len(marks.same):,} marked pairs.")
    rows = np.full((2, len(marks.same)), -1)
    for side, records in zip(rows, (marks.queries, marks.records), strict=True):
        which, places = registry.find(ID, column_of(records, ID))
        side[which] = places[:, 0] * SEGMENT_ROWS + places[:, 1]
    together, apart = (rows[:, (rows >= 0).all(axis=0) & (marks.same == same)] for same in (True, False))
    return Known((together[0], together[1]), (apart[0], apart[1]), marks)


def _taught(labelled: Records, registry: Registry, settings: Settings) -> tuple[Known, Learned | None]:
    _, trial = split_labelled(labelled, registry, np.random.default_rng(settings.seed))
    if len(trial) >= _LEAST_LABELLED_PAIRS:
        return Known(NO_LINKS, NO_LINKS), learn(registry, labelled, None, None, settings)
    notice(f"The labels give only {len(trial):,} matching pairs, so the table itself is learned from too.")
    return Known(NO_LINKS, NO_LINKS, Marks(trial.queries, trial.own, np.ones(len(trial), bool))), None


def _result(ids: pa.Array, clusters: np.ndarray, probabilities: np.ndarray) -> pa.Table:
    columns = [ids, ids.take(as_arrow(clusters)), as_arrow(probabilities)]
    return pa.Table.from_arrays(columns, names=["id", "cluster_id", "probability"])
