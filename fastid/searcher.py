"""The one pipeline from cleaned queries to decisions: search, count, describe, score, decide.

Each step reads and writes plain arrays, and a query's answer depends on that query alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastid.score.evidence import Evidence
from fastid.score.learned import Learned
from fastid.score.rivals import Contest, Policy, hold_contest, odds_of
from fastid.score.scorer import Scorer
from fastid.score.weights import Weights
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid_ext.features import PairDescriber
from fastid_ext.records import Records


class Answers(NamedTuple):
    """`evidence` and `odds` have an entry for each candidate, and the rest one for each query."""

    candidates: Candidates
    evidence: Evidence
    odds: np.ndarray
    winners: np.ndarray  # the best candidate's position, or -1
    contest: Contest
    probabilities: np.ndarray
    statuses: np.ndarray


class Searcher(NamedTuple):
    """A registry at one moment, a model or a draft of one, and a policy.

    `count_scale` turns the registry's counts into those of a registry of the size learned on.
    """

    retriever: Retriever
    describer: PairDescriber
    limits: Limits
    scorer: Scorer | Weights
    policy: Policy = Policy()
    count_scale: float = 1.0

    @classmethod
    def of(cls, learned: Learned, retriever: Retriever, policy: Policy) -> Searcher:
        scale = learned.calibration.n_records / max(retriever.registry.n_records, 1)
        return cls(retriever, learned.describer, learned.limits, learned.scorer, policy, scale)

    def answer(self, queries: Records, hidden: Records | None = None) -> Answers:
        """On this thread. `hidden` holds each query's own record, whose person is then left out."""
        found = self.retriever.search(queries, self.limits, hide_self=hidden is not None)
        evidence = self.describe(queries, found.query_rows, found.records, hidden, found.distances)
        odds = odds_of(self.scorer.log_odds(evidence)) * self.policy.prior
        winners, contest = hold_contest(odds, found.starts)
        chances = contest.probability()
        statuses = contest.statuses(self.policy, contest.best, chances)
        return Answers(found, evidence, odds, winners, contest, chances, statuses)

    def policy_for(self, parts: list[Answers]) -> Policy:
        """The policy that these queries were held to."""
        return self.policy

    def answer_in_chunks(self, queries: Records, threads: int | None) -> Iterator[Answers]:
        return self.retriever.in_chunks(lambda rows: self.answer(queries.span(rows)), len(queries), threads)

    def odds(self, queries: Records, threads: int | None) -> tuple[Candidates, np.ndarray]:
        """The candidates of all the queries, and the odds of each."""
        parts = [(part.candidates, part.odds) for part in self.answer_in_chunks(queries, threads)]
        return Candidates.concatenate([found for found, _ in parts]), np.concatenate([o for _, o in parts])

    def describe(
        self,
        queries: Records,
        query_rows: np.ndarray,
        records: Records,
        hidden: Records | None = None,
        distances: np.ndarray | None = None,
        counts: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Evidence:
        """The evidence on queries[query_rows[i]] and records[i]. What is not given is worked out."""
        rows, metric = np.arange(len(records)), self.retriever.metric.kernel
        ours, theirs = counts or (self.retriever.count(queries)[query_rows], self.retriever.count(records))
        # Were the hidden record counted, a relative's shared telephone would look commoner than it will.
        if hidden is not None:
            straight = np.zeros(len(records), np.uint8)
            ours -= metric.levels(hidden, query_rows, queries, query_rows, straight) == 0
            theirs -= metric.levels(hidden, query_rows, records, rows, straight) == 0
        if distances is None:
            distances = metric.distances(queries, query_rows, records, rows)
        described = self.describer.describe(
            queries, query_rows, records, rows, ours, theirs, self.count_scale
        )
        return Evidence(*described, distances)
