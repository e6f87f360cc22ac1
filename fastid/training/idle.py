"""Finds the fields that say nothing of who a record is, such as an amount paid."""

import numpy as np

from fastid.model.evidence import LIKENESS, Evidence
from fastid.training.pairs import LabelledPairs
from fastid.training.trainer import Trainer
from fastid_ext.compare import Outcome

_LEAST_PAIRS = 150  # with the field on both sides
_MOST_PAIRS = 4000
_LUCK = 3.0  # standard deviations


class IdleFieldsError(Exception):
    """Stops the learning, so that it can start again without these."""

    def __init__(self, names: list[str]) -> None:
        self.names = names


def refuse_idle(trainer: Trainer, pairs: LabelledPairs) -> None:
    """A field is idle if one person's values are no more often equal, or alike, than two people's."""
    pairs = pairs.first(_MOST_PAIRS)
    if len(pairs) < _LEAST_PAIRS:
        return
    same = trainer.describe(pairs.queries, pairs.own)
    others = trainer.describe(pairs.queries, pairs.own.take(np.roll(np.arange(len(pairs)), len(pairs) // 2)))
    names = [
        field.name
        for at, field in enumerate(trainer.fields)
        if not field.declared and not field.role.calls and _is_idle(_signs(same, at), _signs(others, at))
    ]
    if 0 < len(names) < len(trainer.fields):
        raise IdleFieldsError(names)


def _signs(evidence: Evidence, at: int) -> np.ndarray:
    outcomes = evidence.outcomes[:, at]
    signs = [outcomes == Outcome.SAME, outcomes != Outcome.DIFFERENT, evidence.measures[:, at, LIKENESS]]
    return np.array(signs, float)[:, outcomes != Outcome.MISSING]


def _is_idle(same: np.ndarray, others: np.ndarray) -> bool:
    if min(same.shape[1], others.shape[1]) < _LEAST_PAIRS:
        return False
    luck = np.sqrt(sum(side.var(axis=1) / side.shape[1] for side in (same, others)))
    # A value that nearly everyone has agrees by chance too, yet tells when it differs.
    return bool(others[0].mean() < 0.8 and (same.mean(axis=1) - others.mean(axis=1) <= _LUCK * luck).all())
