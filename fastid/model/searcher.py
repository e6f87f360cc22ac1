"""The one pipeline from cleaned queries to decisions: search, count, describe, score, decide.

A query's answer depends on that query alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastid.fields.records import ID
from fastid.model.evidence import Evidence
from fastid.model.learned import Learned
from fastid.model.reach import Reach
from fastid.model.rivals import Contest, Policy
from fastid.model.scorer import Scorer
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid_ext.score.features import PairDescriber
from fastid_ext.score.pipeline import Pipeline
from fastid_ext.text.records import Records

# The least and the most of a registry's records that are taken to have a copy. Any registry may gain some.
_DUPLICATED = 0.02, 0.9


class Answers(NamedTuple):
    """`evidence`, `odds` and `claims` have an entry for each candidate, and the rest one for each query.

    The contest is between the `claims`. They are the odds, but a copy of a likelier candidate has only the
    part that stands for its being someone else.
    """

    queries: Records
    candidates: Candidates
    evidence: Evidence
    odds: np.ndarray
    claims: np.ndarray
    winners: np.ndarray  # the best candidate's position, or -1
    contest: Contest
    probabilities: np.ndarray
    statuses: np.ndarray
    filled: np.ndarray  # by field
    counts: np.ndarray  # by field, then by word of a whole name: the records that hold the query's value
    strengths: np.ndarray
    bands: np.ndarray
    policy: Policy


class Searcher(NamedTuple):
    """A registry at one moment, a model or a draft of one, and a policy.

    `count_scale` turns the registry's counts into those of a registry of the size learned on. `copy_odds`
    multiplies the scorer's odds that two stored records are one person: at 0, all candidates are rivals.
    """

    retriever: Retriever
    describer: PairDescriber
    limits: Limits
    reach: Reach
    scorer: Scorer
    policy: Policy = Policy()
    count_scale: float = 1.0
    edges: np.ndarray = np.zeros(0)  # of the policy's bands
    copy_odds: float = 0.0
    obey: Callable[[Searcher, Records, Answers], Answers] | None = None  # puts the clerks' marks first

    @classmethod
    def of(cls, learned: Learned, retriever: Retriever, policy: Policy) -> Searcher:
        calibration, n_records = learned.calibration, max(retriever.registry.n_records, 1)
        duplicated = np.clip(learned.population.duplicated if learned.population else 0, *_DUPLICATED)
        copy_odds = duplicated / (1 - duplicated) / calibration.crowding(n_records)
        parts = learned.describer, learned.limits, learned.reach, learned.scorer
        return cls(
            retriever, *parts, policy, calibration.n_records / n_records, learned.bands.edges, copy_odds
        )

    def pipeline(self) -> Pipeline:
        retriever, registry = self.retriever, self.retriever.registry
        return Pipeline(
            retriever.metric.kernel,
            registry.kernel,
            self.describer,
            self.scorer.kernel,
            self.reach.kernel,
            engine=retriever.engine,
            limits=self.limits,
            edges=self.edges,
            policy=self.policy,
            count_scale=self.count_scale,
            n_records=registry.n_records,
            copy_odds=self.copy_odds,
        )

    def answer(self, queries: Records, hidden: Records | None = None) -> Answers:
        """On this thread. `hidden` holds each query's own record, whose person is then left out."""
        pipeline = self.pipeline()
        limits = self.limits._replace(radius=pipeline.radii(queries, hidden))  # type: ignore[arg-type]
        nearest = self.retriever.search(queries, limits, hide_self=hidden is not None)
        parts, evidence, odds, claims, filled, counts, verdicts = pipeline.decide(queries, hidden, nearest)
        best, second, others, winners, chances, statuses, strengths, bands = verdicts
        found, bands = Candidates(*parts[:4]), bands.astype(np.int64)
        answers = Answers(
            queries,
            found,
            Evidence(*evidence),
            odds,
            claims,
            np.where(winners < 0, -1, found.starts[:-1] + winners.astype(np.int64)),
            Contest(best, second, others),
            chances,
            statuses.astype(np.int64),
            filled,
            counts,
            strengths,
            bands,
            self.policy.at(bands),
        )
        return answers if self.obey is None else self.obey(self, queries, answers)

    def score(
        self, queries: Records, query_rows: np.ndarray, records: Records
    ) -> tuple[Evidence, np.ndarray]:
        """The evidence on queries[query_rows[i]] and records[i], and its odds as the only candidate."""
        evidence, odds = self.pipeline().score(queries, query_rows, records)
        return Evidence(*evidence), odds

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        return self.scorer.log_odds(evidence)

    def policy_for(self, parts: list[Answers]) -> Policy:
        """The policy with an entry for each of these queries."""
        return self.policy.at(np.concatenate([part.bands for part in parts]))

    def answer_in_chunks(self, queries: Records, threads: int | None) -> Iterator[Answers]:
        return self.retriever.in_chunks(lambda rows: self.answer(queries.span(rows)), len(queries), threads)

    def odds(self, queries: Records, threads: int | None) -> tuple[Candidates, np.ndarray]:
        """The candidates of all the queries, and the claim of each."""
        parts = [(part.candidates, part.claims) for part in self.answer_in_chunks(queries, threads)]
        return Candidates.concatenate([found for found, _ in parts]), np.concatenate([o for _, o in parts])

    def describe(
        self,
        queries: Records,
        query_rows: np.ndarray,
        records: Records,
        distances: np.ndarray | None = None,
        counts: tuple[np.ndarray, np.ndarray] | None = None,
        *,
        is_counted: bool = False,
    ) -> Evidence:
        """The evidence on queries[query_rows[i]] and records[i]. What is not given is worked out."""
        rows, metric = np.arange(len(records)), self.retriever.metric.kernel
        count = partial(self.retriever.registry.count, words=True)
        ours, theirs = counts or (count(queries)[query_rows], count(records))
        if distances is None:
            distances = metric.distances(queries, query_rows, records, rows)
        described = self.describer.describe(
            queries, query_rows, records, rows, ours, theirs, self.count_scale, is_counted
        )
        sparse = self.reach.is_sparse(queries.take(query_rows).sizes()[:, :ID] > 0)
        return Evidence(*described, distances, np.zeros(described[0].shape, bool), sparse)
