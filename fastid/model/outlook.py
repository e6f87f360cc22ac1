"""The errors to expect of some queries, from the probabilities that they were given."""

from typing import NamedTuple

import numpy as np

from fastid.model.calibration import ErrorRates
from fastid.model.decision import Judge, estimate_stranger_share

_MOST_QUERIES = 100_000  # Of more, an even sample is kept.
# For a batch that has few, the calibration counts as so many members and strangers. More would mislead, as a
# band mixes many subsets of the fields.
_PRIOR_QUERIES = 25


class Seen(NamedTuple):
    """One entry a query. The odds are those that the policy gave."""

    best: np.ndarray
    others: np.ndarray
    statuses: np.ndarray
    bands: np.ndarray
    strengths: np.ndarray
    filled: np.ndarray  # by field
    novel: np.ndarray  # by field: whether no record has the value

    def take(self, rows: slice | np.ndarray) -> "Seen":
        return Seen(*(array[rows] for array in self))


class Sample:
    """Keeps every query, or every second one, or every fourth, so that memory does not grow."""

    def __init__(self) -> None:
        self._parts: list[Seen] = []
        self.n_queries, self._step = 0, 1

    def add(self, part: Seen) -> None:
        self._parts.append(part.take(np.arange(-self.n_queries % self._step, len(part.best), self._step)))
        self.n_queries += len(part.best)
        if self.n_queries > _MOST_QUERIES * self._step:
            self._parts, self._step = [self.seen.take(slice(None, None, 2))], 2 * self._step

    @property
    def seen(self) -> Seen:
        self._parts = [Seen(*map(np.concatenate, zip(*self._parts, strict=True)))]
        return self._parts[0]


class Outlook(NamedTuple):
    """`stranger_share` is that of these queries, whatever the policy assumed."""

    rates: ErrorRates
    stranger_share: float
    precision: float


def outlook_of(judge: Judge, seen: Seen, accepted: np.ndarray) -> Outlook:
    """Each query counts as a member and as a stranger, by the chance that it is one."""
    calibration, bands = judge.learned.calibration, judge.learned.bands
    missed = bands.missed(seen.filled, judge.learned.reach.is_sparse(seen.filled), seen.strengths)
    assumed = (1 - judge.stranger_share) / judge.stranger_share
    best, others = (np.minimum(odds / assumed, 1e100) for odds in (seen.best, seen.others))
    share = estimate_stranger_share(best + others, missed)
    right, wrong = (1 - share) * (1 + missed) * best, (1 - share) * (missed + (1 + missed) * others)
    right, wrong, stranger = np.array([right, wrong, np.full(len(best), share)]) / (right + wrong + share)
    n_right, n_wrong, n_false = (chances[accepted].sum() for chances in (right, wrong, stranger))
    n_strangers = stranger.sum()
    n_members = len(best) - n_strangers
    errors = np.array([n_members - n_right, n_false, n_wrong])
    sizes = np.array([n_members, n_strangers, n_members])
    calibrated = judge.rates_by_band[seen.bands].mean(axis=0)
    rates = (errors + _PRIOR_QUERIES * calibrated) / (sizes + _PRIOR_QUERIES)
    # Both the held-out queries and these have their luck.
    n_held_out = min(calibration.n_members, bands.sizes[seen.bands, 0].mean())
    behind = 1 / (1 / n_held_out + 1 / (sizes[:2] + _PRIOR_QUERIES))
    threshold = np.take(judge.policy.threshold, seen.bands).min()
    precision = n_right / accepted.sum() if accepted.any() else 1.0
    return Outlook(
        ErrorRates.of(threshold, rates, behind[0], behind[1], calibration.unseen), share, float(precision)
    )
