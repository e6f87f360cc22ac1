"""Makes labelled pairs: one record of each person joins the registry, the rest ask for it."""

import numpy as np

from fastid.fields.bytewise import holding
from fastid.fields.names.marks import MARKS
from fastid.fields.records import ENTITY, ID, with_keys
from fastid.store.registry import Registry
from fastid.training.pairs import LabelledPairs
from fastid_ext.text.records import Records

_MOST_QUERIES_A_PERSON = 20


def split_labelled(
    labelled: Records, registry: Registry, rng: np.random.Generator
) -> tuple[Records, LabelledPairs]:
    """The records to enrol, and the pairs, in random order. A record with no entity is left out."""
    numbers: dict[bytes, int] = {}
    people = np.array(
        [numbers.setdefault(e, len(numbers)) if e else -1 for e in labelled.column(ENTITY)], int
    )
    labelled, people = labelled.take(np.flatnonzero(people >= 0)), people[people >= 0]
    # With Gumbel noise added, the greatest is a draw in proportion to the odds.
    order = np.lexsort((-_like_registry(labelled, registry, rng) - rng.gumbel(size=len(people)), people))
    firsts = np.flatnonzero(np.diff(people[order], prepend=-1))
    rank = np.arange(len(order)) - firsts[people[order]]

    # No id that a user gives is invalid UTF-8, so these keys are nobody else's.
    keys = Records.from_cells([b"\xff%d" % person for person in range(len(firsts))], 1)
    enrolled = with_keys(labelled.take(order[firsts]), keys, keys)
    asking = rng.permutation(order[(rank > 0) & (rank <= _MOST_QUERIES_A_PERSON)])
    return enrolled, LabelledPairs.of(labelled.take(asking), enrolled.take(people[asking]))


def _like_registry(labelled: Records, registry: Registry, rng: np.random.Generator) -> np.ndarray:
    """The log-odds that each record is of the registry's sort, which is often tidier than a query.

    They rest on whether each value is missing, new to the registry, or in it, and on whether it has marks, as
    a name in another script does.
    """
    stored = registry.sample(5000, rng)
    if len(stored) < 100 or not len(labelled):
        return np.zeros(len(labelled))
    ours = np.where(labelled.sizes()[:, :ID] == 0, 0, 1 + (registry.count(labelled) > 0))
    theirs = np.where(stored.sizes()[:, :ID] == 0, 0, 1 + (registry.count(stored) > 1))
    ours, theirs = ours + 3 * _marked(labelled), theirs + 3 * _marked(stored)
    odds = np.zeros(len(labelled))
    for states, stored_states in zip(ours.T, theirs.T, strict=True):
        wanted = (np.bincount(stored_states, minlength=6) + 1) / (len(stored_states) + 3)
        seen = (np.bincount(states, minlength=6) + 1) / (len(states) + 3)
        odds += 2 * np.log(wanted / seen)[states]
    return odds


def _marked(records: Records) -> np.ndarray:
    cells = Records(records.offsets, records.data, 1)
    return holding(cells, MARKS).reshape(len(records), -1)[:, :ID]
