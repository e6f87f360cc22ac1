"""Learns how to score the pairs of a table that holds people several times, with labels or without."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastid.events import notice
from fastid.fields.records import ENTITY, ID, column_of, with_keys
from fastid.index.sources import Sources, Stacked, every_column, stack
from fastid.model.learned import Learned
from fastid.resolve.groups import NO_LINKS, Links, numbered
from fastid.resolve.pool import canonical_order
from fastid.store.registry import Registry
from fastid.store.segment import SEGMENT_ROWS
from fastid.training.inputs import TrainingInputs, one_set_of_people
from fastid.training.recipe import Settings, learn
from fastid.training.unlabelled import Marks

_LEAST_LABELLED_PAIRS = 500  # With fewer, the table itself shows more than the labels do.


class Supervision(NamedTuple):
    """A model, and the table's own rows that were marked."""

    learned: Learned
    together: Links = NO_LINKS
    apart: Links = NO_LINKS


def read_and_learn(
    sources: Sources, inputs: TrainingInputs, kinds: Mapping[str, str] | None, settings: Settings
) -> tuple[Stacked, Supervision]:
    table = stack(sources, inputs.choose_fields(every_column(sources), kinds), settings.threads, chosen=True)
    order = canonical_order(table.records)
    records = table.records.take(order)
    if not inputs.pairs:  # Ids break the search's ties, and may be the rows' numbers.
        records = with_keys(records, numbered(np.arange(len(order))), column_of(records, ENTITY))
    registry = Registry.build(table.fields, records, settings.threads)
    others, people, marks = inputs.labels(registry, settings.threads, asked=table.records)
    verdicts = (NO_LINKS, NO_LINKS) if marks is None else _marked(marks, registry, order)
    learned = learn(
        others, one_set_of_people(people), marks, None, settings, least_labels=_LEAST_LABELLED_PAIRS
    )
    return table, Supervision(learned, *verdicts)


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
