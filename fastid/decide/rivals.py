"""Weighs a query's candidates against each other and against the chance that it is a stranger."""

from typing import NamedTuple

import numpy as np

from fastid_ext.rivals import rank_lists

UNKNOWN, AMBIGUOUS, MATCH = range(3)
STATUSES = ("unknown", "ambiguous", "match")

_MOST_LOG_ODDS = 200.0


class Policy(NamedTuple):
    """A match needs this probability, and must be more than `lead` times as likely as any rival."""

    threshold: float
    lead: float


class Contest(NamedTuple):
    """For each query: the odds of its best candidate, of the next, and of all but the best."""

    best: np.ndarray
    second: np.ndarray
    others: np.ndarray

    def probability(self, factor: float = 1.0) -> np.ndarray:
        """That the best candidate is the person, if all the odds are multiplied by `factor`."""
        return self.best / (1 / factor + self.best + self.others)

    def is_clear(self, lead: float) -> np.ndarray:
        return self.best > lead * self.second

    def statuses(self, policy: Policy) -> np.ndarray:
        """Ambiguous is a candidate that would have been accepted, were it not for its rivals."""
        threshold, lead = policy
        alone = (self.best > 0) & (self.best / (1 + self.best) >= threshold)
        accepted = alone & self.is_clear(lead) & (self.probability() >= threshold)
        contested = alone & (self.others > self.best / 20)
        return np.where(accepted, MATCH, contested * AMBIGUOUS)


def odds_of(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(np.maximum(log_odds, -_MOST_LOG_ODDS), _MOST_LOG_ODDS))


def hold_contest(odds: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, Contest]:
    """The position of each query's best candidate, or -1, and the contest. A tie goes to the first."""
    winners, table = np.empty(len(starts) - 1, np.int64), np.empty((3, len(starts) - 1))
    rank_lists(odds, starts, winners, table)
    return winners, Contest(*table)
