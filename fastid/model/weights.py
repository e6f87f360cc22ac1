"""Adds up what each field says for or against a pair, in the manner of Fellegi and Sunter."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from fastid.model.evidence import COMMON, LIKENESS, N_OUTCOMES, OVERLAP, RARE, Evidence
from fastid_ext.compare import Outcome
from fastid_ext.score.scoring import COUPLED_FIELDS, N_STATES, Sum

SLOPED = [LIKENESS, OVERLAP, COMMON, RARE]  # the measures on which a weight depends

# What two fields' joint weight depends on: missing, agreeing, nearly agreeing or differing.
_STATES = np.full(N_OUTCOMES, 2)
_STATES[[Outcome.MISSING, Outcome.MOVED]] = 0
_STATES[[Outcome.SAME, Outcome.SLIP, Outcome.NEIGHBOURS_SWAPPED, Outcome.NICKNAME]] = 1
_STATES[[Outcome.SOUNDS_SAME, Outcome.SOUNDS_ALIKE, Outcome.SAME_WORDS, Outcome.SAME_CODE]] = 1
_STATES[[Outcome.DIFFERENT, Outcome.FAINT, Outcome.OTHER_INITIAL, Outcome.NEAR]] = 3
_STATES[[Outcome.OTHER_GENERATION, Outcome.OTHER_BIRTH_ORDER, Outcome.OTHER_NUMBER, Outcome.OTHER_CODE]] = 3
_PARTIAL = [
    Outcome.INITIAL,
    Outcome.SHORTENED,
    Outcome.WORDS_WITHIN,
    Outcome.WORDS_ALIKE,
    Outcome.PARTS_AGREE,
]


@dataclass(frozen=True, eq=False)
class Weights:
    """Log-odds. A field's weight is linear in its measures, with one line for each outcome.

    `couples` corrects for fields that agree together, as the surname and the address of relatives do.
    """

    levels: np.ndarray  # by field, then outcome
    slopes: np.ndarray  # by field, outcome, then sloped measure
    couples: np.ndarray  # by couple of fields, then their states
    constants: np.ndarray  # for names as given, and swapped
    extras: np.ndarray = field(default_factory=lambda: np.zeros(0))  # a slope for each of the evidence's
    usual_extras: np.ndarray = field(default_factory=lambda: np.zeros(0))  # those that `levels` allow for

    @cached_property
    def kernel(self) -> Sum:
        return Sum(self.levels, self.slopes, self.couples, self.constants, self.extras, _STATES)

    def by_field(self, evidence: Evidence) -> np.ndarray:
        return self.kernel.sums(evidence)[1]

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        return self.kernel.sums(evidence)[0]


def differs(outcomes: np.ndarray) -> np.ndarray:
    """Which outcomes are plain disagreements."""
    return _STATES.take(outcomes) == 3


def departs(outcomes: np.ndarray) -> np.ndarray:
    """Which outcomes are neither a slip, nor a nickname, nor a value that leaves out part of the other."""
    return (_STATES.take(outcomes) >= 2) & ~np.isin(outcomes, _PARTIAL)


def couple_cells(outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's pattern of states; and by pattern and couple, its position in the flattened `couples`."""
    first, second, starts = _couples(outcomes.shape[1])
    states = _STATES.take(outcomes[:, :COUPLED_FIELDS])
    keys = states @ N_STATES ** np.arange(states.shape[1])
    _, rows, patterns = np.unique(keys, return_index=True, return_inverse=True)
    return patterns, states[rows].take(first, axis=1) * N_STATES + states[rows].take(second, axis=1) + starts


def n_couples(n_fields: int) -> int:
    return len(_couples(n_fields)[0])


@cache
def _couples(n_fields: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, second = np.triu_indices(min(n_fields, COUPLED_FIELDS), 1)
    return first, second, np.arange(len(first)) * N_STATES**2
