"""Answers queries: searches, weighs the candidates, and accepts the best or nobody."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastid.decide.evidence import Evidence
from fastid.decide.learned import Learned
from fastid.decide.rates import Curves, ErrorRates, Rehearsal
from fastid.decide.rivals import Contest, Policy, hold_contest, odds_of
from fastid.errors import InputError
from fastid.search.candidates import Candidates
from fastid_ext.records import Records


class Answers(NamedTuple):
    """`evidence` and `odds` have an entry for each candidate, and the rest one for each query."""

    candidates: Candidates
    evidence: Evidence
    odds: np.ndarray
    winners: np.ndarray  # the best candidate's position, or -1
    contest: Contest
    statuses: np.ndarray


def check_decision(stranger_share: float | None, max_far: float | None) -> None:
    if stranger_share is not None and not 0 < stranger_share < 1:
        raise InputError(f"The share of strangers is {stranger_share}. Pass a number between 0 and 1.")
    if max_far is not None and not 0 < max_far < 1:
        raise InputError(
            f"The cap on false accepts is {max_far}. Pass a share between 0 and 1, such as 0.01."
        )


class Judge:
    """A model's decision for a registry of one size. Each query's answer depends on that query alone."""

    def __init__(
        self,
        learned: Learned,
        n_records: int,
        stranger_share: float | None = None,
        max_far: float | None = None,
    ) -> None:
        check_decision(stranger_share, max_far)
        self.learned = learned
        self.stranger_share = stranger_share or learned.stranger_share
        self._count_scale = learned.rehearsal.n_records / max(n_records, 1)
        self._crowding = learned.rehearsal.crowding(n_records)
        self._factor = (1 - self.stranger_share) / self.stranger_share / self._crowding
        self.rates = _choose(learned.rehearsal, self._crowding, self._factor, max_far or learned.max_far)
        self.policy = Policy(self.rates.threshold, learned.rehearsal.lead)

    def curves(self) -> Curves:
        return self.learned.rehearsal.curves(self._crowding, self._factor)

    def answer(
        self, queries: Records, found: Candidates, query_counts: np.ndarray, counts: np.ndarray
    ) -> Answers:
        """The counts are the registry's for the values of the queries and of the candidates."""
        asked = found.query_rows
        described = self.learned.describer.describe(
            queries,
            asked,
            found.records,
            np.arange(len(asked)),
            query_counts[asked],
            counts,
            self._count_scale,
        )
        evidence = Evidence(*described, found.distances)
        odds = odds_of(self.learned.scorer.log_odds(evidence)) * self._factor
        winners, contest = hold_contest(odds, found.starts)
        return Answers(found, evidence, odds, winners, contest, contest.statuses(self.policy))


@lru_cache(maxsize=16)
def _choose(rehearsal: Rehearsal, crowding: float, factor: float, max_far: float | None) -> ErrorRates:
    return rehearsal.choose(crowding, factor, max_far)


def estimate_stranger_share(odds: np.ndarray, missed: float) -> float:
    """The likeliest share of strangers among some queries.

    `odds` is the sum of each query's odds at a share of a half.
    `missed` is the share of members who look like strangers, as they are not among their own candidates.
    """
    evidence = missed + (1 + missed) * np.minimum(odds, 1e12)  # how much likelier each query is for a member
    share = 0.5
    for _ in range(200):  # Five imagined queries of each kind keep a small batch from deciding too much.
        share = ((share / (share + (1 - share) * evidence)).sum() + 5) / (len(odds) + 10)
    return float(np.clip(share, 0.02, 0.98))
