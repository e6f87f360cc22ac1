"""Tells an entity's mistakes from its kin, by whether other records repeat what differs.

One pair cannot show whether a second given name is a mistake or a twin's. But a twin's other records repeat
the name, as often as anybody's do, and a mistake is seldom made twice. So it is with a branch's address.
"""

from collections.abc import Iterator

import numpy as np

from fastid.fields.records import column_of
from fastid.fields.schema import Schema
from fastid.model.learned import Learned
from fastid.model.weights import departs
from fastid.profiles.known import profile_of
from fastid.resolve.conflicts import outcomes_of
from fastid.resolve.groups import first_equal, pair_keys
from fastid.resolve.scoring import PairScores
from fastid_ext.text.records import Records

_REPEATED = 0.1  # how often a mistake is repeated, for each time that a true value is
_MOST_ECHOED = 0.5  # of a census's pairs of relatives. A probe's nearest records leave out some of theirs.


def heeding_echoes(scores: PairScores, learned: Learned, records: Records, cores: np.ndarray) -> PairScores:
    """The scores, lowered between two cores that each repeat a value of their own."""
    echoed = {}  # by field: for each row, the first that has the value which its core repeats most, or -1
    for at, values in _values(learned.fields, records):
        times, best = _times_held(keys := cores << 32 | values, keys), np.zeros(len(cores), np.int64)
        np.maximum.at(best, cores, times << 32 | values)
        echoed[at] = np.where(best >> 32 > 1, best & (2**32 - 1), -1)[cores]

    def lowered(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        n_apart = np.zeros(len(left))
        for at, rows in echoed.items():
            unequal = np.flatnonzero((rows[left] != rows[right]) & (np.minimum(rows[left], rows[right]) >= 0))
            keys, back = np.unique(pair_keys(rows[left[unequal]], rows[right[unequal]]), return_inverse=True)
            outcomes = outcomes_of(learned, records, keys & (2**32 - 1), records, keys >> 32)
            n_apart[unequal] += departs(outcomes[:, at])[back]
        return scores(left, right) + np.log(_REPEATED) * n_apart

    return lowered


def hints_from_echoes(
    fields: Schema, probes: np.ndarray, sides: Records, outcomes: np.ndarray, n_probes: int
) -> np.ndarray:
    """The log of how much likelier each pair's echoes are for one person than for two.

    The pairs are of each probe and all the records near it that are its own or its kin's. `sides` holds the
    probe of each, and then the other record of each.
    """
    hints = np.zeros(len(probes))
    for at, values in _values(fields, sides):
        keys = probes << 32 | values.reshape(2, -1)
        ours, theirs = _times_held(keys, keys[1]) > [[0], [1]]
        usual = min((len(np.unique(probes[ours])) / n_probes) ** 2, _MOST_ECHOED)
        ratios = np.where(ours & theirs, _REPEATED, (1 - _REPEATED * usual) / (1 - usual))
        hints += np.log(ratios) * departs(outcomes[:, at])
    return hints


def _values(fields: Schema, records: Records) -> Iterator[tuple[int, np.ndarray]]:
    """Each field that shows kin, with the first row that has each row's value. No missing one is repeated."""
    for at in np.flatnonzero(list(map(profile_of(fields).shows_kin, fields))).tolist():
        cells = column_of(records, at)
        yield at, first_equal(cells, unique=cells.sizes()[:, 0] == 0)


def _times_held(keys: np.ndarray, held: np.ndarray) -> np.ndarray:
    held = np.sort(held)
    return held.searchsorted(keys, "right") - held.searchsorted(keys)
