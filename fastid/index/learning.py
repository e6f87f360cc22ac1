"""Learns how to score the pairs of a table that holds people several times, with labels or without."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastid.events import notice
from fastid.fields.records import ID, column_of
from fastid.index.doubts import warn_if_too_little
from fastid.index.sources import Sources, Stacked, every_column, stack
from fastid.model.learned import Learned
from fastid.resolve.groups import NO_LINKS, Links
from fastid.resolve.pool import Pool
from fastid.store.registry import Registry
from fastid.store.segment import SEGMENT_ROWS
from fastid.training.inputs import TrainingInputs, one_set_of_people
from fastid.training.recipe import Settings, learn
from fastid.training.unlabelled import Marks
from fastid_ext.text.records import Records

_LEAST_LABELLED_PAIRS = 500  # With fewer, the table itself shows more than the labels do.


class Supervision(NamedTuple):
    """A model, and the table's own rows that were marked."""

    learned: Learned
    together: Links = NO_LINKS
    apart: Links = NO_LINKS


def read_for_learning(
    sources: Sources, inputs: TrainingInputs, kinds: Mapping[str, str] | None, threads: int | None
) -> Stacked:
    return stack(sources, inputs.choose_fields(every_column(sources), kinds), threads, chosen=True)


def learn_from(pool: Pool, inputs: TrainingInputs, settings: Settings, named: Records | None) -> Supervision:
    """`named` are the records that the pool was given. Only marked pairs need them, for their ids."""
    if inputs.pairs and named is not None:
        registry = Registry.build(pool.fields, named.take(pool.order), settings.threads)
    else:
        registry = pool.registry
    others, people, marks = inputs.labels(registry, settings.threads, asked=named)
    verdicts = (NO_LINKS, NO_LINKS) if marks is None else _marked(marks, registry, pool.order)
    learned = learn(
        others, one_set_of_people(people), marks, None, settings, least_labels=_LEAST_LABELLED_PAIRS
    )
    warn_if_too_little(learned, len(pool.rows))
    return Supervision(learned, *verdicts)


def _marked(marks: Marks, registry: Registry, order: np.ndarray) -> tuple[Links, Links]:
    """Marks on two of the table's own records are obeyed. Any others are only learned from."""
    rows = np.full((2, len(marks.same)), -1)
    for side, records in zip(rows, (marks.queries, marks.records), strict=True):
        which, places = registry.find(ID, column_of(records, ID))
        side[which] = order[places[:, 0] * SEGMENT_ROWS + places[:, 1]]
    own = (rows >= 0).all(axis=0)
    notice(f"Learning from {len(marks.same):,} marked pairs, {own.sum():,} of them within the table.")
    together, apart = (rows[:, own & (marks.same == same)] for same in (True, False))
    return (together[0], together[1]), (apart[0], apart[1])
