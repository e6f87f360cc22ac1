"""The one pipeline from cleaned queries to decisions: search, count, describe, score, decide.

The kernel in pipeline.pyx takes each query the whole way, so a query's answer depends on that query alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastid.fields.roles import Role
from fastid.model.bands import Bands
from fastid.model.evidence import Evidence
from fastid.model.learned import Learned
from fastid.model.rivals import Contest, Policy
from fastid.model.scorer import Scorer
from fastid.model.sparse import SparseScorer
from fastid.model.weights import Weights
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.threads import stop_if_cancelled
from fastid_ext.score.features import PairDescriber
from fastid_ext.score.pipeline import Elsewhere, Pipeline
from fastid_ext.score.scoring import HeldDown, PairScorer
from fastid_ext.text.records import Records


class Answers(NamedTuple):
    """`evidence` and `odds` have an entry for each candidate, and the rest one for each query."""

    candidates: Candidates
    evidence: Evidence
    odds: np.ndarray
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

    `count_scale` turns the registry's counts into those of a registry of the size learned on.
    """

    retriever: Retriever
    describer: PairDescriber
    limits: Limits
    scorer: Scorer | Weights
    policy: Policy = Policy()
    count_scale: float = 1.0
    sparse: SparseScorer | None = None
    bands: Bands | None = None
    obey: Callable[[Searcher, Records, Answers], Answers] | None = None  # puts the clerks' marks first

    @classmethod
    def of(cls, learned: Learned, retriever: Retriever, policy: Policy) -> Searcher:
        scale = learned.calibration.n_records / max(retriever.registry.n_records, 1)
        return cls(
            retriever,
            learned.describer,
            learned.limits,
            learned.scorer,
            policy,
            scale,
            learned.sparse,
            learned.bands,
        )

    def pipeline(self) -> Pipeline:
        retriever, registry, sparse, bands = self.retriever, self.retriever.registry, self.sparse, self.bands
        return Pipeline(
            retriever.metric.kernel,
            registry.kernel,
            self.describer,
            engine=retriever.engine,
            limits=self.limits,
            scorers=(*self._scorers(), (sparse or self.scorer).kernel),
            reach=sparse.reach_kernel if sparse else None,
            bands=(bands.risks, bands.edges) if bands else None,
            policy=self.policy,
            count_scale=self.count_scale,
            n_records=registry.n_records,
        )

    def _scorers(self) -> tuple[PairScorer, PairScorer]:
        """Of full queries, and of sparse ones."""
        confirming = self.retriever.metric.fields.having({Role.BIRTH, Role.IDENTIFIER})
        of_sparse = self.sparse or self.scorer
        return HeldDown(self.scorer.kernel, confirming), HeldDown(of_sparse.kernel, confirming)

    def answer(self, queries: Records, hidden: Records | None = None) -> Answers:
        """On this thread. `hidden` holds each query's own record, whose person is then left out."""
        pipeline, retriever, outer = self.pipeline(), self.retriever, None
        if not retriever.is_plain:
            counts = retriever.count(queries, words=True)
            limits = self.limits._replace(radius=pipeline.radii(queries, hidden, counts))  # type: ignore[arg-type]
            found = retriever.search(queries, limits, hide_self=hidden is not None)
            outer = Elsewhere(counts, found, retriever.count(found.records, words=True))
        parts, evidence, odds, filled, counts, verdicts = pipeline.answer(
            queries, hidden, outer, stop_if_cancelled
        )
        best, second, others, winners, chances, statuses, strengths, bands = verdicts
        found, bands = Candidates(*parts), bands.astype(np.int64)
        answers = Answers(
            found,
            Evidence(*evidence),
            odds,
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

    def log_odds(self, evidence: Evidence, sparse: np.ndarray) -> np.ndarray:
        of_full, of_sparse = self._scorers()
        log_odds = of_full.log_odds(evidence)
        log_odds[sparse] = of_sparse.log_odds(evidence.take(sparse))
        return log_odds

    def strengths(self, queries: Records, counts: np.ndarray) -> np.ndarray:
        """The log-odds of a record that equals each query, given how many records hold its values."""
        assert self.sparse is not None
        rows = np.arange(len(queries))
        return self.sparse.log_odds(
            self.describe(queries, rows, queries, np.zeros(len(rows)), (counts, counts))
        )

    def candidates(self, queries: Records, threads: int | None) -> Candidates:
        """Those that `answer` would weigh."""
        return Candidates.concatenate([part.candidates for part in self.answer_in_chunks(queries, threads)])

    def policy_for(self, parts: list[Answers]) -> Policy:
        """The policy with an entry for each of these queries."""
        return self.policy.at(np.concatenate([part.bands for part in parts]))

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
        distances: np.ndarray | None = None,
        counts: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Evidence:
        """The evidence on queries[query_rows[i]] and records[i]. What is not given is worked out."""
        rows, metric = np.arange(len(records)), self.retriever.metric.kernel
        count = partial(self.retriever.count, words=True)
        ours, theirs = counts or (count(queries)[query_rows], count(records))
        if distances is None:
            distances = metric.distances(queries, query_rows, records, rows)
        described = self.describer.describe(
            queries, query_rows, records, rows, ours, theirs, self.count_scale
        )
        return Evidence(*described, distances, np.zeros(described[0].shape, bool))
