"""The steps that lead from a trial to a model: metric, limits of the search, scorer and error rates."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastid.decide.evidence import Evidence
from fastid.decide.learned import Learned, make_describer
from fastid.decide.rivals import odds_of
from fastid.decide.weights import Weights, differs
from fastid.events import progress
from fastid.fields.name import nickname_families
from fastid.learn.budget import choose_metric
from fastid.learn.calibration import fit_scorer, fit_weights, sum_up
from fastid.learn.metric import MOST_CANDIDATES, learn_metric, limits_for, radius_for
from fastid.learn.pairs import Lists, Trial, describe, rehearse
from fastid.learn.relatives import juniors_of, twins_of
from fastid.learn.weights import count_weights
from fastid.search.candidates import Candidates
from fastid.search.metric import Limits, Metric
from fastid.search.registry import Registry
from fastid_ext.features import Style, nickname_keys
from fastid_ext.records import Records

MOST_QUERIES = 24_000

_PILOT_QUERIES = 2500
_DRAWN_PAIRS = 30_000
# Twins, and as many juniors, to each query: of a real trial, and of a simulated one.
_RELATIVE_SHARES = 0.01, 0.06
# By the registry's size: a small one can afford a wider search.
_SLACKS = (20_000, 200_000), (1.1, 1.0)
_LEAST_LOG_ODDS = -2.0  # A match that scores less would be refused anyway, so the search need not reach it.


@dataclass(frozen=True)
class Draft:
    """A metric and weights, good enough to search and to judge with."""

    registry: Registry
    limits: Limits
    counted: Weights
    weights: Weights


class Trainer:
    """Learns on one registry, from one stream of random numbers.

    `refuted` holds pairs that are known to be of two people, beyond those that the trials turn up.
    `simulated_share` is how much of the trial at hand is simulated.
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
        self.fields = registry.metric.fields
        named = any(field.style == Style.NAME for field in self.fields)
        self.nicknames = nickname_keys(nickname_families() if named else {})
        self.describer = make_describer(self.fields, self.nicknames)
        self.refuted: Evidence | None = None
        self.simulated_share = 0.0
        drawn = registry.sample(_DRAWN_PAIRS, rng)
        self._strangers = drawn.take(rng.integers(len(drawn), size=_DRAWN_PAIRS))

    def describe(self, queries: Records, records: Records) -> Evidence:
        """The evidence on each query and the record in the same row."""
        return describe(self.registry, self.describer, queries, np.arange(len(queries)), records)

    def count(self, trial: Trial) -> tuple[Weights, Evidence]:
        """The weights as counted, and the evidence on the trial's own pairs."""
        same = self.describe(trial.queries, trial.own)
        rows = np.arange(len(self._strangers)) % len(trial)
        drawn = describe(self.registry, self.describer, trial.queries, rows, self._strangers)
        return count_weights(same, drawn, self.registry.n_records), same

    def draft(self, trial: Trial, *, guessed: bool = False) -> Draft:
        """A `guessed` trial was simulated or found by a search, so real matches lie further out."""
        progress("Learning the metric")
        trial = trial.first(MOST_QUERIES)
        counted, same = self.count(trial)
        matches = _reachable(trial, same, counted)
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
            radius = radius_for(Registry(metric, self.registry.segments), matches)
            return Limits(MOST_CANDIDATES, radius, 0.6 * radius)

        metric = choose_metric(fit, widest, self.registry, matches, self.budget, self.threads)
        registry, wide = Registry(metric, self.registry.segments), widest(metric)
        lists = rehearse(registry, self.describer, trial.first(_PILOT_QUERIES), wide, counted, self.threads)
        weights, sums = fit_weights(counted, counted, lists, self.rng, self.threads, folds=False)
        limits = limits_for(
            radius_for(registry, _reachable(trial, same, weights)), lists, sums, registry.n_records
        )
        if guessed:
            limits = limits._replace(radius=limits.radius * float(np.interp(registry.n_records, *_SLACKS)))
        return Draft(registry, limits, counted, weights)

    def reweigh(self, draft: Draft, trial: Trial) -> Draft:
        """The draft with weights that suit another trial."""
        counted, _ = self.count(trial)
        asked = rehearse(draft.registry, self.describer, trial, draft.limits, draft.weights, self.threads)
        lists = self._with_strangers(asked, trial)
        weights, _ = fit_weights(draft.weights, counted, lists, self.rng, self.threads, folds=False)
        return replace(draft, counted=counted, weights=weights)

    def judge(self, draft: Draft, queries: Records) -> tuple[Candidates, np.ndarray]:
        """The candidates of real queries, and the odds of each under the draft's weights."""
        found = draft.registry.search_all(queries, draft.limits, self.threads)
        evidence = describe(draft.registry, self.describer, queries, found.query_rows, found.records)
        return found, odds_of(draft.weights.log_odds(evidence))

    def finish(self, draft: Draft, trial: Trial, *, labelled: bool) -> Learned:
        progress("Rehearsing the search")
        asked = rehearse(
            draft.registry,
            self.describer,
            trial.first(MOST_QUERIES),
            draft.limits,
            draft.weights,
            self.threads,
        )
        lists = self._with_strangers(asked, trial.first(MOST_QUERIES))
        progress("Weighing the fields")
        weights, sums = fit_weights(draft.weights, draft.counted, lists, self.rng, self.threads, folds=True)
        progress("Growing the forest")
        scorer, log_odds = fit_scorer(weights, sums, lists, self.trees, self.rng, self.threads)
        rehearsal = sum_up(asked, log_odds[: len(asked.right)], self.registry.n_records)
        return Learned(draft.registry.metric, draft.limits, self.nicknames, scorer, rehearsal, labelled)

    def _with_strangers(self, lists: Lists, trial: Trial) -> Lists:
        known = self._relatives(trial) + ([] if self.refuted is None else [self.refuted])
        return Lists.concatenate([lists, *map(Lists.of_strangers, known)])

    def _relatives(self, trial: Trial) -> list[Evidence]:
        """The evidence on invented twins and juniors of the trial's people."""
        styles = [field.style for field in self.fields]
        if Style.NAME not in styles:
            return []
        count = round(len(trial) * float(np.interp(self.simulated_share, (0, 1), _RELATIVE_SHARES)))
        found = []
        for invent, style in ((twins_of, Style.NAME), (juniors_of, Style.DATE)):
            kin = trial.take(self.rng.integers(len(trial), size=count))
            donors = self._strangers.take(self.rng.integers(len(self._strangers), size=count))
            evidence = self.describe(invent(kin.queries, donors, self.fields, self.rng), kin.own)
            # Where the telling field is missing, the relative is just the person again.
            newly = differs(evidence.outcomes) & ~differs(self.describe(kin.queries, kin.own).outcomes)
            found.append(evidence.take(newly[:, np.array(styles) == style].any(axis=1)))
        return found


def _reachable(trial: Trial, same: Evidence, weights: Weights) -> Trial:
    """The matches that could be accepted, or at least the better half. Wrong labels are not among them."""
    sums = weights.log_odds(same)
    return trial.take(np.flatnonzero(sums >= min(_LEAST_LOG_ODDS, np.median(sums))))
