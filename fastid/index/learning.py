"""Learns how to score the pairs of a table that holds people several times, with labels or without."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastid.events import listen, notice, progress
from fastid.fields.records import ENTITY, ID, column_of, with_keys
from fastid.index.sources import Sources, Stacked, every_column, stack
from fastid.index.unlabelled import UnlabelledLearner
from fastid.model.learned import Learned
from fastid.resolve.groups import NO_LINKS, Links, numbered
from fastid.resolve.pool import Pool, canonical_order
from fastid.resolve.resolver import EVEN, Method, resolve
from fastid.resolve.scoring import CachedScores, Scoring
from fastid.store.registry import Registry
from fastid.store.segment import SEGMENT_ROWS
from fastid.training.inputs import TrainingInputs, one_set_of_people
from fastid.training.labels import split_labelled
from fastid.training.recipe import Settings, learn
from fastid.training.unlabelled import Marks

_LEAST_LABELLED_PAIRS = 500  # With fewer, the table itself shows more than the labels do.
_LEAST_FOUND_PAIRS = 200


class Supervision(NamedTuple):
    """What labels gave: a model or else pairs to learn from, and the table's own rows that were marked."""

    learned: Learned | None = None
    marks: Marks | None = None
    together: Links = NO_LINKS
    apart: Links = NO_LINKS


def read_and_learn(
    sources: Sources, inputs: TrainingInputs, kinds: Mapping[str, str] | None, settings: Settings
) -> tuple[Stacked, Supervision]:
    table = stack(sources, inputs.choose_fields(every_column(sources), kinds), settings.threads, chosen=True)
    if not inputs.people + inputs.pairs:
        names = ", ".join(source.name for source in sources.values())
        notice(f"Learning without labels, from {names} alone. Labelled records (--train) often do better.")
        return table, Supervision()
    order = canonical_order(table.records)
    records = table.records.take(order)
    if not inputs.pairs:  # Ids break the search's ties, and may be the rows' numbers.
        records = with_keys(records, numbered(np.arange(len(order))), column_of(records, ENTITY))
    registry = Registry.build(table.fields, records, settings.threads)
    others, people, marks = inputs.labels(registry, settings.threads, asked=table.records)
    supervision = Supervision() if marks is None else _marked(marks, registry, order)
    if (labelled := one_set_of_people(people)) is None:
        return table, supervision
    _, pairs = split_labelled(labelled, others, np.random.default_rng(settings.seed))
    if len(pairs) >= _LEAST_LABELLED_PAIRS:
        return table, supervision._replace(learned=learn(others, labelled, None, None, settings))
    notice(f"The labels give only {len(pairs):,} matching pairs, so the table itself is learned from too.")
    few = Marks(pairs.queries, pairs.own, np.ones(len(pairs), bool))
    return table, supervision._replace(marks=few if marks is None else Marks.concatenate([marks, few]))


def by_the_table(pool: Pool, marks: Marks | None, seed: int) -> Method:
    learner = UnlabelledLearner(pool.fields, pool.records.take(pool.searched), marks, seed, pool.threads)
    method, places = learner.learn(), np.zeros(len(pool.rows), np.int64)
    places[pool.searched] = np.arange(len(pool.searched))
    places[pool.copies[0]] = places[pool.copies[2]]
    log_odds, reasons = method.scoring(learner.rows)
    scores = CachedScores(lambda a, b: log_odds(places[a], places[b]), pool.threads)
    scoring = Scoring(scores, lambda a, b: reasons(places[a], places[b]))
    return method._replace(scoring=lambda clusters: scoring)


def model_from_the_table(pool: Pool, marks: Marks | None, settings: Settings) -> Learned:
    """An index needs a whole model. The people that the table shows by itself stand in for its labels."""
    method, rows = by_the_table(pool, marks, settings.seed), pool.searched
    found = resolve(pool, method, EVEN).reordered(np.argsort(pool.order))
    # The smaller of two clusters that may be one would pass for a stranger who is very like the larger.
    sizes, (left, right) = np.bincount(found.clusters), (found.clusters[side] for side in found.doubts)
    rows = rows[~np.isin(found.clusters[rows], np.where(sizes[left] < sizes[right], left, right))]
    clusters = found.clusters[rows]
    if np.count_nonzero(clusters != rows) >= _LEAST_FOUND_PAIRS:
        several = sizes[clusters] > 1
        records, rest = pool.records.take(rows[several]), rows[~several]
        labelled = with_keys(records, column_of(records, ID), numbered(clusters[several]))
    else:
        labelled, rest = None, rows[clusters == rows]
    progress("Learning from the people found")
    with listen(lambda event: None):  # It would speak of labels and queries, and the user gave none.
        registry = Registry.build(pool.fields, pool.records.take(rest), pool.threads)
        return replace(learn(registry, labelled, None, None, settings), labelled=False)


def _marked(marks: Marks, registry: Registry, order: np.ndarray) -> Supervision:
    """Marks on two of the table's own records are obeyed. Any others are only learned from."""
    rows = np.full((2, len(marks.same)), -1)
    for side, records in zip(rows, (marks.queries, marks.records), strict=True):
        which, places = registry.find(ID, column_of(records, ID))
        side[which] = order[places[:, 0] * SEGMENT_ROWS + places[:, 1]]
    own = (rows >= 0).all(axis=0)
    notice(f"Learning from {len(marks.same):,} marked pairs, {own.sum():,} of them within the table.")
    together, apart = (rows[:, own & (marks.same == same)] for same in (True, False))
    return Supervision(None, marks, (together[0], together[1]), (apart[0], apart[1]))
