"""Learns from the pairs at hand which letters stand for which, between scripts and within Latin."""

import numpy as np

from fastid.fields.names.letters import learn_letters
from fastid.fields.names.marks import script_of
from fastid.fields.schema import Schema
from fastid.training.pairs import LabelledPairs
from fastid_ext.compare import SOUNDS

_SET_ASIDE = 4  # One person in so many is set aside to learn the letters of their script.
_MOST_PAIRS = 2000


def fit_letters(
    start: np.ndarray, fields: Schema, pairs: LabelledPairs, *, labelled: bool
) -> tuple[np.ndarray, LabelledPairs]:
    """The counts of the edits, and the pairs that are left to learn the rest from.

    A pair in two scripts that was fitted on would score better than any new one, so it is used up.
    Latin spellings are many and mostly equal, so they count and stay, unless they may be simulated.
    """
    whole = [at for at, field in enumerate(fields) if field.comparison is SOUNDS]
    columns = whole or [at for at in fields.name_parts if at >= 0]
    across = np.zeros(len(pairs), bool)
    for at in columns:
        ours, theirs = (list(map(script_of, side.column(at))) for side in (pairs.queries, pairs.own))
        across |= np.not_equal(ours, theirs)
    chosen = across & (pairs.people % _SET_ASIDE == 0)
    chosen &= np.cumsum(chosen) <= _MOST_PAIRS
    within = np.flatnonzero(~across)[: _MOST_PAIRS if labelled and whole else 0]
    rows, counts = np.append(np.flatnonzero(chosen), within), start
    for at in columns if len(rows) else ():
        counts = counts + learn_letters(pairs.queries.take(rows, [at]), pairs.own.take(rows, [at]), counts)
    return counts, pairs.take(np.flatnonzero(~chosen))
