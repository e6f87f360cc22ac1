"""Tells a person's mistakes from their relatives, by whether other records repeat what differs.

One pair cannot show whether a second given name is a mistake or a twin's. But a twin's other records repeat
the name, as often as anybody's do, and a mistake is seldom made twice.
"""

from collections.abc import Iterator

import numpy as np

from fastid.fields.records import column_of
from fastid.fields.roles import BORN_WITH
from fastid.fields.schema import Schema
from fastid.model.weights import departs
from fastid.resolve.groups import first_equal
from fastid.resolve.scoring import PairScores
from fastid_ext.text.records import Records

_REPEATED = 0.1  # how often a mistake is repeated, for each time that a true value is
_MOST_ECHOED = 0.5  # of a census's pairs of relatives. A probe's nearest records leave out some of theirs.


def heeding_echoes(scores: PairScores, fields: Schema, records: Records, cores: np.ndarray) -> PairScores:
    """The scores, lowered between two cores that each repeat a value of their own."""
    echoed = []
    for _, values in _values(fields, records):
        times, best = _times_held(keys := cores << 32 | values, keys), np.zeros(len(cores), np.int64)
        np.maximum.at(best, cores, times << 32 | values)
        echoed.append(np.where(best >> 32 > 1, best & (2**32 - 1), -1)[cores])

    def lowered(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        apart = sum(
            (each[left] != each[right]) & (np.minimum(each[left], each[right]) >= 0) for each in echoed
        )
        return scores(left, right) + np.log(_REPEATED) * apart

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
    """Each field that shows relatives, with a number for each row's value. No missing one is repeated."""
    for at in np.flatnonzero(fields.having(BORN_WITH)).tolist():
        cells = column_of(records, at)
        yield at, first_equal(cells, unique=cells.sizes()[:, 0] == 0)


def _times_held(keys: np.ndarray, held: np.ndarray) -> np.ndarray:
    held = np.sort(held)
    return held.searchsorted(keys, "right") - held.searchsorted(keys)
