"""The steps from labelled pairs to a model: metric, limits of the search, scorer and error rates."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fastid.events import progress
from fastid.schema.field import NAME_ROLES, Role
from fastid.schema.name import nickname_families
from fastid.score.evidence import Evidence, describer_for
from fastid.score.learned import Learned
from fastid.score.weights import Weights, differs
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.searcher import Searcher
from fastid.store.registry import Registry
from fastid.training.budget import choose_metric
from fastid.training.metric import MOST_CANDIDATES, learn_metric, limits_for, radius_for
from fastid.training.pairs import LabelledPairs, Lists, collect_lists
from fastid.training.relatives import juniors_of, twins_of
from fastid.training.scorer import fit_scorer, fit_weights, sum_up
from fastid.training.weights import count_weights, no_weights
from fastid_ext.features import nickname_keys
from fastid_ext.records import Records

MOST_QUERIES = 24_000

_PILOT_QUERIES = 2500
_DRAWN_PAIRS = 30_000
# Twins, and as many juniors, to each query: among real pairs, and among simulated ones.
_RELATIVE_SHARES = 0.01, 0.06
# By the registry's size: a small one can afford a wider search.
_SLACKS = (20_000, 200_000), (1.1, 1.0)
_LEAST_LOG_ODDS = -2.0  # A match that scores less would be refused anyway, so the search need not reach it.


@dataclass(frozen=True)
class Draft:
    """A metric and weights, good enough to search and to judge with."""

    searcher: Searcher
    counted: Weights
    weights: Weights


class Trainer:
    """Learns on one registry, from one stream of random numbers.

    `refuted` holds pairs that are known to be of two people, beyond those that the search turns up.
    `simulated_share` is the share of the labelled pairs at hand that are simulated.
    """

    def __init__(
        self,
        registry: Registry,
        *,
        trees: int,
        rng: np.random.Generator,
        threads: int | None,
        budget: float | None = None,
    ) -> None:
        self.budget = budget
        self.registry, self.trees, self.rng, self.threads = registry, trees, rng, threads
        self.fields = registry.fields
        self.nicknames = nickname_keys(nickname_families() if any(self.fields.is_name) else {})
        retriever = Retriever(Metric.untrained(self.fields), registry)
        describer = describer_for(self.fields, self.nicknames)
        self.untrained = Searcher(retriever, describer, Limits(1, 0.0, 0.0), no_weights(len(self.fields)))
        self.refuted: Evidence | None = None
        self.simulated_share = 0.0
        drawn = registry.sample(_DRAWN_PAIRS, rng)
        self._strangers = drawn.take(rng.integers(len(drawn), size=_DRAWN_PAIRS))

    def describe(self, queries: Records, records: Records) -> Evidence:
        """The evidence on each query and the record in the same row."""
        return self.untrained.describe(queries, np.arange(len(queries)), records)

    def count(self, pairs: LabelledPairs) -> tuple[Weights, Evidence]:
        """The weights as counted, and the evidence on the pairs themselves."""
        same = self.describe(pairs.queries, pairs.own)
        rows = np.arange(len(self._strangers)) % len(pairs)
        drawn = self.untrained.describe(pairs.queries, rows, self._strangers)
        return count_weights(same, drawn, self.registry.n_records), same

    def draft(self, pairs: LabelledPairs, *, guessed: bool = False) -> Draft:
        """`guessed` pairs were simulated or found by a search, so real matches lie further out."""
        progress("Learning the metric")
        pairs = pairs.first(MOST_QUERIES)
        counted, same = self.count(pairs)
        matches = _reachable(pairs, same, counted)
        # When the distance alone decides, it has to be accurate rather than cheap to search.
        fit = partial(
            learn_metric,
            self.registry,
            matches,
            self._strangers,
            provable=self.trees > 0,
            threads=self.threads,
        )

        def widest(metric: Metric) -> Limits:
            radius = radius_for(Retriever(metric, self.registry), matches)
            return Limits(MOST_CANDIDATES, radius, 0.6 * radius)

        metric = choose_metric(fit, widest, self.registry, matches, self.budget, self.threads)
        retriever, wide, registry = Retriever(metric, self.registry), widest(metric), self.registry
        searcher = self.untrained._replace(retriever=retriever, limits=wide, scorer=counted)
        lists = collect_lists(searcher, pairs.first(_PILOT_QUERIES), self.threads)
        weights, sums = fit_weights(counted, counted, lists, self.rng, self.threads, folds=False)
        radius = radius_for(retriever, _reachable(pairs, same, weights))
        limits = limits_for(radius, lists, sums, registry.n_records)
        if guessed:
            limits = limits._replace(radius=limits.radius * float(np.interp(registry.n_records, *_SLACKS)))
        return Draft(searcher._replace(limits=limits, scorer=weights), counted, weights)

    def reweigh(self, draft: Draft, pairs: LabelledPairs) -> Draft:
        """The draft with weights that suit other pairs."""
        counted, _ = self.count(pairs)
        asked = collect_lists(draft.searcher, pairs, self.threads)
        lists = self._with_strangers(asked, pairs)
        weights, _ = fit_weights(draft.weights, counted, lists, self.rng, self.threads, folds=False)
        return Draft(draft.searcher._replace(scorer=weights), counted, weights)

    def finish(self, draft: Draft, pairs: LabelledPairs, *, labelled: bool) -> Learned:
        progress("Searching for held-out people")
        asked = collect_lists(draft.searcher, pairs.first(MOST_QUERIES), self.threads)
        lists = self._with_strangers(asked, pairs.first(MOST_QUERIES))
        progress("Weighing the fields")
        weights, sums = fit_weights(draft.weights, draft.counted, lists, self.rng, self.threads, folds=True)
        progress("Growing the forest")
        scorer, log_odds = fit_scorer(weights, sums, lists, self.trees, self.rng, self.threads)
        calibration = sum_up(asked, log_odds[: len(asked.right)], self.registry.n_records)
        metric, limits = draft.searcher.retriever.metric, draft.searcher.limits
        return Learned(metric, limits, self.nicknames, scorer, calibration, labelled)

    def _with_strangers(self, lists: Lists, pairs: LabelledPairs) -> Lists:
        known = self._relatives(pairs) + ([] if self.refuted is None else [self.refuted])
        return Lists.concatenate([lists, *map(Lists.of_strangers, known)])

    def _relatives(self, pairs: LabelledPairs) -> list[Evidence]:
        """The evidence on invented twins and juniors of the pairs' people."""
        if not any(self.fields.is_name):
            return []
        count = round(len(pairs) * float(np.interp(self.simulated_share, (0, 1), _RELATIVE_SHARES)))
        found = []
        for invent, roles in ((twins_of, NAME_ROLES), (juniors_of, {Role.BIRTH})):
            kin = pairs.take(self.rng.integers(len(pairs), size=count))
            donors = self._strangers.take(self.rng.integers(len(self._strangers), size=count))
            evidence = self.describe(invent(kin.queries, donors, self.fields, self.rng), kin.own)
            # Where the telling field is missing, the relative is just the person again.
            newly = differs(evidence.outcomes) & ~differs(self.describe(kin.queries, kin.own).outcomes)
            found.append(evidence.take(newly[:, self.fields.having(roles)].any(axis=1)))
        return found


def _reachable(pairs: LabelledPairs, same: Evidence, weights: Weights) -> LabelledPairs:
    """The matches that could be accepted, or at least the better half. Wrong labels are not among them."""
    sums = weights.log_odds(same)
    return pairs.take(np.flatnonzero(sums >= min(_LEAST_LOG_ODDS, np.median(sums))))
