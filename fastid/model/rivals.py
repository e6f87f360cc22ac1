"""Weighs a query's candidates against each other and against the chance that it is a stranger."""

from typing import NamedTuple

import numpy as np

from fastid_ext.score.rivals import rank_lists, statuses_of

UNKNOWN, AMBIGUOUS, MATCH = range(3)
STATUSES = ("unknown", "ambiguous", "match")

_MOST_LOG_ODDS = 200.0


class Policy(NamedTuple):
    """A match needs this probability, and must be more than `lead` times as likely as any rival.

    `prior` multiplies the scorer's odds, for the share of strangers and the registry's size. Each of the
    three may be an array, with an entry for each band of queries.
    """

    threshold: float | np.ndarray = 0.5
    lead: float | np.ndarray = 1.0
    prior: float | np.ndarray = 1.0

    def at(self, bands: np.ndarray) -> "Policy":
        """With an entry for each query."""
        return Policy(*(np.asarray(by_band).take(bands, mode="clip") for by_band in self))


class Contest(NamedTuple):
    """For each query: the odds of its best candidate, of the next, and of all but the best."""

    best: np.ndarray
    second: np.ndarray
    others: np.ndarray

    def probability(self, factor: float | np.ndarray = 1.0) -> np.ndarray:
        """That the best candidate is the person, if all the odds are multiplied by `factor`."""
        return self.best / (1 / factor + self.best + self.others)

    def is_clear(self, lead: float | np.ndarray) -> np.ndarray:
        return self.best > lead * self.second

    def statuses(self, policy: Policy, odds: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """`odds` are the best candidate's own, before it met its rivals."""
        table = np.broadcast_arrays(*self, odds, probability, policy.threshold, policy.lead)
        return statuses_of(np.array(table, float))


def odds_of(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(np.maximum(log_odds, -_MOST_LOG_ODDS), _MOST_LOG_ODDS))


def chance_of(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + odds_of(-log_odds))


def hold_contest(odds: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, Contest]:
    """The position of each query's best candidate, or -1, and the contest. A tie goes to the first."""
    winners, table = np.empty(len(starts) - 1, np.int64), np.empty((3, len(starts) - 1))
    rank_lists(odds, starts, winners, table)
    return winners, Contest(*table)
