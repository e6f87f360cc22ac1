"""The one pipeline from cleaned queries to decisions: search, count, describe, score, decide.

Each step reads and writes plain arrays, and a query's answer depends on that query alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastid.schema.reader import ID
from fastid.score.bands import Bands
from fastid.score.conflicts import held_down
from fastid.score.evidence import Evidence
from fastid.score.learned import Learned
from fastid.score.rivals import Contest, Policy, hold_contest, odds_of
from fastid.score.scorer import Scorer
from fastid.score.sparse import SparseScorer
from fastid.score.weights import Weights
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.search.pooling import pooled
from fastid.search.reach import radii_of, with_holders
from fastid_ext.features import PairDescriber
from fastid_ext.records import Records

_FEW_FIELDS = 3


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

    def answer(self, queries: Records, hidden: Records | None = None) -> Answers:
        """On this thread. `hidden` holds each query's own record, whose person is then left out."""
        filled, counts = queries.sizes()[:, :ID] > 0, self.retriever.count(queries, words=True)
        # Were the hidden record counted, a relative's shared telephone would look commoner than it will.
        if hidden is not None:
            counts -= self._shared(hidden, np.arange(len(queries)), queries)
        sparse, found = self._search(queries, filled, counts[:, : filled.shape[1]], hidden is not None)
        records, borrowed = pooled(found, self.retriever, queries)
        asked, theirs = found.query_rows, self.retriever.count(records, words=True)
        if hidden is not None:
            theirs -= self._shared(hidden, asked, records)
        evidence = self.describe(queries, asked, records, found.distances, (counts[asked], theirs))
        if borrowed is not None:
            evidence = evidence._replace(borrowed=borrowed)
        strengths, bands = np.zeros(len(queries)), np.zeros(len(queries), int)
        if self.bands is not None:
            strengths = self.strengths(queries, counts)
            bands = self.bands(filled, strengths)
        policy = self.policy.at(bands)
        odds = odds_of(self.log_odds(evidence, sparse[asked])) * np.take(policy.prior, asked)
        winners, contest = hold_contest(odds, found.starts)
        chances = contest.probability()
        statuses = contest.statuses(policy, contest.best, chances)
        answers = Answers(
            found,
            evidence,
            odds,
            winners,
            contest,
            chances,
            statuses,
            filled,
            counts,
            strengths,
            bands,
            policy,
        )
        return answers if self.obey is None else self.obey(self, queries, answers)

    def _search(
        self, queries: Records, filled: np.ndarray, counts: np.ndarray, hide_self: bool = False
    ) -> tuple[np.ndarray, Candidates]:
        """Which queries are sparse, and the candidates of all."""
        retriever, limits = self.retriever, self.limits
        sparse = self.sparse.is_sparse(filled) if self.sparse else np.zeros(len(filled), bool)
        if self.sparse is None or not sparse.any():
            return sparse, retriever.search(queries, limits, hide_self=hide_self)
        n_records, radii = retriever.registry.n_records, np.full(len(filled), limits.radius)
        radii[sparse] = radii_of(
            retriever.metric, limits.radius, self.sparse.reach, filled[sparse], counts[sparse], n_records
        )
        limits = limits._replace(radius=radii)  # type: ignore[arg-type]
        found = retriever.search(queries, limits, hide_self=hide_self)
        few = sparse & (filled.sum(axis=1) <= _FEW_FIELDS)
        return sparse, with_holders(
            found, retriever, queries, counts * filled * few[:, None], limits, hide_self
        )

    def log_odds(self, evidence: Evidence, sparse: np.ndarray) -> np.ndarray:
        fields = self.retriever.metric.fields
        if self.sparse is None or not sparse.any():
            return held_down(self.scorer.log_odds(evidence), evidence, fields)
        log_odds = np.empty(len(sparse))
        for scorer, pairs in ((self.scorer, np.flatnonzero(~sparse)), (self.sparse, np.flatnonzero(sparse))):
            if len(pairs):
                log_odds[pairs] = scorer.log_odds(evidence.take(pairs))
        return held_down(log_odds, evidence, fields)

    def strengths(self, queries: Records, counts: np.ndarray) -> np.ndarray:
        """The log-odds of a record that equals each query, given how many records hold its values."""
        assert self.sparse is not None
        rows = np.arange(len(queries))
        return self.sparse.log_odds(
            self.describe(queries, rows, queries, np.zeros(len(rows)), (counts, counts))
        )

    def candidates(self, queries: Records, threads: int | None) -> Candidates:
        """Those that `answer` would weigh."""

        def search(rows: slice) -> Candidates:
            some = queries.span(rows)
            return self._search(some, some.sizes()[:, :ID] > 0, self.retriever.count(some))[1]

        return Candidates.concatenate(list(self.retriever.in_chunks(search, len(queries), threads)))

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

    def _shared(self, hidden: Records, hidden_rows: np.ndarray, records: Records) -> np.ndarray:
        return self.describer.held_by(hidden, hidden_rows, records, np.arange(len(records)))
