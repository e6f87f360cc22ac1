"""Learns from a table alone how one person's records differ.

Simulated noise gives a first metric and weights. Expectation maximisation on the neighbours of a sample then
replaces them. Last, the clusters label the pairs: two records that say little to each other are shown to be
one person, or two, by the company that they keep.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fastid.events import progress
from fastid.fields.noise import damage, invent
from fastid.fields.records import with_keys
from fastid.fields.schema import Schema
from fastid.index.kinship import Kinship
from fastid.model.evidence import Evidence
from fastid.model.explain import reasons_by
from fastid.model.rivals import odds_of
from fastid.model.weights import Weights
from fastid.resolve.constraints import Facts
from fastid.resolve.groups import Links, distinct_pairs, numbered
from fastid.resolve.partition import partition
from fastid.resolve.pool import nearest
from fastid.resolve.resolver import Method
from fastid.resolve.scoring import LEAST_PEOPLE, CachedScores, PairScores, Scoring, evidence_within
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid.store.segment import SEGMENT_ROWS
from fastid.threads import one_blas_thread
from fastid.training.budget import K_DS
from fastid.training.metric import learn_metric, radius_for
from fastid.training.pairs import LabelledPairs, Lists
from fastid.training.scorer import fit_weights
from fastid.training.trainer import Trainer
from fastid.training.unlabelled import Marks
from fastid.training.weights import count_weights
from fastid_ext.text.records import Records

_NEIGHBOURS = 10
_PROBES = 8000
_PILOTS = 4000  # of the probes, those searched under the first metric
_SIMULATED_PAIRS = 1500
_GUESSED_PAIRS = 150  # simulated pairs that always count, so that a few real ones cannot mislead
_DRAWN_PAIRS = 30_000
_COUNTING_ROUNDS = 6
_FITTING_ROUNDS = 3
_FITTED_SHARE = 0.7
_FAR_PAIRS = 3000


class Grouped:
    """Records in clusters, each of which a search takes for one person."""

    def __init__(self, fields: Schema, records: Records, clusters: np.ndarray, threads: int | None) -> None:
        self.records = with_keys(records, numbered(np.arange(len(records))), numbered(clusters))
        self.registry = Registry.build(fields, self.records, threads)


class UnlabelledLearner:
    """The first `n_real` records are the table's, and the rest are invented."""

    def __init__(
        self, fields: Schema, records: Records, marks: Marks | None, seed: int, threads: int | None
    ) -> None:
        if (n_real := len(records)) < LEAST_PEOPLE:
            records = Records.concatenate([records, invent(fields, LEAST_PEOPLE - n_real, seed)])
        grouped = Grouped(fields, records, np.arange(len(records)), threads)
        self.grouped, self.threads, self.rng = grouped, threads, np.random.default_rng(seed)
        self.rows, self.n_real = np.arange(len(grouped.records)), n_real
        self.trainer = Trainer(grouped.registry, trees=1, rng=self.rng, threads=self.threads)
        self.features = partial(
            evidence_within,
            self.trainer.untrained,
            grouped.records,
            grouped.registry.count(grouped.records, words=True),
        )
        self.probes = self.rng.permutation(n_real)[:_PROBES]
        self.drawn = self.rng.integers(len(self.rows), size=(2, _DRAWN_PAIRS))
        self.strangers = self.features(*distinct_pairs(*self.drawn))
        nobody = grouped.records.span(slice(0))
        marks = marks or Marks(nobody, nobody, np.zeros(0, bool))
        self.marked, self.verdicts = self.trainer.describe(marks.queries, marks.records), marks.same

    @one_blas_thread()
    def learn(self) -> Method:
        progress("Learning the metric")
        own, fields = self.rng.integers(len(self.rows), size=_SIMULATED_PAIRS), self.trainer.fields
        records = self.grouped.records.take(own)
        damaged = damage(records, fields, self.rng)
        simulated = LabelledPairs.of(damaged, records)
        counted, guessed = self.trainer.count(simulated)
        sure = Evidence.concatenate([guessed.take(slice(_GUESSED_PAIRS)), self.marked.take(self.verdicts)])

        pilots = self.probes[:_PILOTS]
        links = self._links(self.grouped, *self._reach(self.grouped, simulated), pilots)
        kinship, same = self._count(Kinship.guess(fields, counted), self.features(*links), sure, len(pilots))

        # Once duplicates are grouped, they no longer pass for the strangers that the metric must keep away.
        clusters = self._merged(links, self._scores(kinship))
        grouped = Grouped(self.grouped.registry.fields, self.grouped.records, clusters, self.threads)
        same = self.rng.permutation(same[clusters[links[0][same]] == clusters[links[1][same]]])
        n_guessed = max(_SIMULATED_PAIRS - len(same), 0)
        found = LabelledPairs.of(*(grouped.records.take(side[same]) for side in links))
        filler = LabelledPairs.of(damaged.span(slice(n_guessed)), grouped.records.take(own[:n_guessed]))
        pairs = LabelledPairs.concatenate([found, filler])
        metric, limits = self._reach(grouped, pairs.take(self.rng.permutation(len(pairs))))
        links = self._links(self.grouped, metric, limits, self.probes)
        kinship, _ = self._count(kinship, self.features(*links), sure, len(self.probes))

        # A record with many duplicates meets nobody else among its nearest, so look past them too.
        # Without pairs drawn at random, nothing would tell the fit that most people are strangers.
        crowded = np.bincount(links[0][clusters[links[0]] == clusters[links[1]]]) > _NEIGHBOURS / 2
        beyond = self._links(grouped, metric, limits._replace(k=_NEIGHBOURS // 2), np.flatnonzero(crowded))
        links = distinct_pairs(*np.hstack([links, beyond, self.drawn[:, :_FAR_PAIRS]]))
        features, weights, n_records = self.features, kinship.weights, len(self.rows)
        scoring = Scoring(
            self._fit(kinship, links),
            lambda left, right: reasons_by(fields, weights, n_records, features(left, right)),
        )
        return Method(metric, limits.radius, lambda clusters: scoring)

    def _merged(self, links: Links, scores: PairScores) -> np.ndarray:
        scores = CachedScores(scores, self.threads)
        likely = scores(*links) > 0
        return partition(
            self.rows, (links[0][likely], links[1][likely]), scores, Facts.of(self.rows).constraints, 0
        )

    def _reach(self, grouped: Grouped, matches: LabelledPairs) -> tuple[Metric, Limits]:
        strangers = grouped.records.take(self.drawn[0])
        metric = learn_metric(
            grouped.registry, matches, strangers, K_DS[0], provable=True, threads=self.threads
        )
        radius = radius_for(Retriever(metric, grouped.registry), matches)
        return metric, Limits(_NEIGHBOURS, radius, np.inf)

    def _links(self, grouped: Grouped, metric: Metric, limits: Limits, rows: np.ndarray) -> Links:
        left, places, _ = nearest(
            Retriever(metric, grouped.registry), limits, grouped.records, rows, self.threads
        )
        right = places[:, 0] * SEGMENT_ROWS + places[:, 1]
        return left[right < self.n_real], right[right < self.n_real]

    def _count(
        self, kinship: Kinship, evidence: Evidence, sure: Evidence, n_asked: int
    ) -> tuple[Kinship, np.ndarray]:
        """Kinship as these pairs show it, and a draw of those that are one person."""
        kinship = kinship.with_locals(self.strangers)
        for _ in range(_COUNTING_ROUNDS):
            log_odds = kinship.log_odds(evidence)
            same = np.flatnonzero(self.rng.logistic(size=len(log_odds)) < log_odds)
            kinship = kinship.refit(evidence, 1 / (1 + odds_of(-log_odds)), n_asked)
            matches = Evidence.concatenate([evidence.take(same), sure])
            kinship = replace(kinship, weights=count_weights(matches, self.strangers, len(self.rows)))
        return kinship, same

    def _fit(self, kinship: Kinship, links: Links) -> PairScores:
        """Scores that are fitted to the clusters which they make."""
        pairs = Lists.of_strangers(Evidence.concatenate([self.features(*links), self.marked]))
        counted, scores = kinship.weights, self._scores(kinship)
        for turn in range(_FITTING_ROUNDS):
            progress("Weighing the fields", turn, _FITTING_ROUNDS)
            clusters = self._merged(links, scores)
            lists = replace(pairs, right=np.append(clusters[links[0]] == clusters[links[1]], self.verdicts))
            fitted, _ = fit_weights(counted, counted, lists, self.rng, self.threads, folds=False)
            scores = self._scores(kinship, fitted)
        return scores

    def _scores(self, kinship: Kinship, fitted: Weights | None = None) -> PairScores:
        """Kinship keeps a share of the say, or the fit would drift by confirming its own mistakes."""
        features = self.features

        def log_odds(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            evidence = features(left, right)
            counted = kinship.log_odds(evidence)
            return counted + _FITTED_SHARE * (fitted.log_odds(evidence) - counted) if fitted else counted

        return log_odds
