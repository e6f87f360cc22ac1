"""Marks that exist to tell relatives apart. A shared home cannot outweigh them, as relatives do share one."""

import numpy as np

from fastid.schema.field import Role
from fastid.schema.schema import Schema
from fastid.score.evidence import Evidence
from fastid_ext.compare import Outcome

_MOST_LOG_ODDS = -2.5


def held_down(log_odds: np.ndarray, evidence: Evidence, fields: Schema) -> np.ndarray:
    """Training sees too few such pairs to learn this. Jr and Sr with one birth are a clerk's mistake."""
    outcomes = evidence.outcomes
    juniors, twins = outcomes == Outcome.OTHER_GENERATION.value, outcomes == Outcome.OTHER_BIRTH_ORDER.value
    if not (juniors.any() or twins.any()):
        return log_odds
    confirmed = (outcomes == Outcome.SAME) & fields.having({Role.BIRTH, Role.IDENTIFIER})
    conflicts = twins.any(axis=1) | (juniors.any(axis=1) & ~confirmed.any(axis=1))
    return np.where(conflicts, np.minimum(log_odds, _MOST_LOG_ODDS), log_odds)
