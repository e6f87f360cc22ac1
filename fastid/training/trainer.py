"""The steps from labelled pairs to a model: metric, limits of the search, scorer and error rates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastid.events import notice, progress
from fastid.fields.names.letters import starting_counts
from fastid.fields.names.nicknames import nickname_families
from fastid.fields.records import ID
from fastid.model.evidence import Evidence, describer_for
from fastid.model.learned import Learned
from fastid.model.population import MOST_DUPLICATED, Population, survey
from fastid.model.reach import Reach
from fastid.model.scorer import Scorer
from fastid.model.searcher import Searcher
from fastid.model.weights import Weights, differs
from fastid.profiles.known import profile_of
from fastid.profiles.profile import LookAlike
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid.threads import map_chunks, spans
from fastid.training.budget import choose_metric
from fastid.training.calibrating import calibrate
from fastid.training.copies import damaged_like, masked
from fastid.training.letters import fit_letters
from fastid.training.metric import (
    MOST_CANDIDATES,
    learn_metric,
    limits_for,
    link_radius_for,
    radius_for,
    reach_for,
)
from fastid.training.neighbours import PROBES, company_of, has_more_relatives, own_records
from fastid.training.pairs import LabelledPairs, Lists, Trials, ask_both, collect_lists
from fastid.training.scorer import fit_scorer, fit_weights
from fastid.training.weights import count_weights, no_weights, with_exclusives, with_fallbacks, with_priors
from fastid_ext.score.features import nickname_keys
from fastid_ext.text.records import Records

MOST_QUERIES = 24_000

# By the registry's size. In a million, best F1 is the same from 10,000 on, and each costs most.
_REAL_QUERIES = (100_000, 1_000_000), (MOST_QUERIES, 10_000)
_PILOT_QUERIES, _ROUGH_QUERIES = 2500, 800
_DRAWN_PAIRS = 30_000
_DESCRIBED_TOGETHER = 4000
_LEAST_PROBES = 100
# By the registry's size: a small one should be learned quickly, and in a large one each costs most.
_MASKED_QUERIES = (300, 800, 5000, 100_000, 1_000_000), (1800, 3500, 3500, 30_000, 8000)
_MASKS_A_QUERY, _MASKS_A_PATTERN, _FEW_PIECES = 4, 200, 2
# A masked query that more records fit by chance is never matched, and costs as many. They are thinned.
_MANY_LOOK_ALIKES, _THINNED_FROM = 30, 20_000
# Twins, and as many juniors, to each query: in a real registry, which has its own, and in an invented one.
_RELATIVE_SHARES = 0.01, 0.04
# By the registry's size, a factor on the radius that guessed pairs show. In a large one, a tenth more doubles
# the time of a search.
_SLACKS = (20_000, 100_000), (1.1, 1.0)
# With no trees a search reads most rows, so beyond this size fewer queries are asked, down to this share.
_SCANNED_RECORDS, _LEAST_EFFORT = 100_000, 0.1
_LEAST_LOG_ODDS = -2.0  # A match that scores less would be refused anyway, so the search need not reach it.


@dataclass(frozen=True)
class Draft:
    """A metric and weights, good enough to search and to judge with."""

    searcher: Searcher
    counted: Weights
    weights: Weights


class Trainer:
    """Learns on one registry, from one stream of random numbers.

    `judged` gives the pairs whose answer is known, beyond those that the search turns up.
    `unseen` are the look-alikes that no field tells from their person, each with how many a person has.
    `n_invented` of the registry's records only fill it up, and have no kin.
    """

    def __init__(
        self,
        registry: Registry,
        *,
        trees: int,
        rng: np.random.Generator,
        threads: int | None,
        budget: float | None = None,
        n_invented: int = 0,
    ) -> None:
        self.budget, self._invented_share = budget, n_invented / registry.n_records
        self.registry, self.trees, self.rng, self.threads = registry, trees, rng, threads
        self.fields = registry.fields
        sorts = profile_of(self.fields).look_alikes
        self.look_alikes = [each for each in sorts if any(map(each.needs, self.fields))]
        self.letters = starting_counts() if any(self.fields.is_name) else None
        self.nicknames = nickname_keys(nickname_families() if any(self.fields.is_name) else {})
        retriever = Retriever(Metric.untrained(self.fields), registry)
        describer = describer_for(self.fields, self.nicknames, self.letters)
        reach, scorer = Reach.even(len(self.fields)), Scorer.of(no_weights(len(self.fields)), self.fields)
        self.untrained = self.describing = Searcher(retriever, describer, Limits(1, 0.0, 0.0), reach, scorer)
        self.judged: list[Callable[[], Lists]] = []
        self.unseen: list[tuple[LookAlike, float]] = []
        self._effort = 1.0 if trees else np.clip(_SCANNED_RECORDS / registry.n_records, _LEAST_EFFORT, 1)
        self.n_queries = int(np.interp(registry.n_records, *_REAL_QUERIES))
        drawn = registry.sample(_DRAWN_PAIRS, rng)
        self.strangers = drawn.take(rng.integers(len(drawn), size=min(_DRAWN_PAIRS, 30 * len(drawn))))

    def describe(self, queries: Records, records: Records) -> Evidence:
        """The evidence on each query and the record in the same row."""

        def some(rows: slice) -> Evidence:
            return self.describing.describe(
                queries.span(rows), np.arange(rows.stop - rows.start), records.span(rows)
            )

        chunks = spans(len(queries), _DESCRIBED_TOGETHER) or [slice(0, 0)]
        return Evidence.concatenate(list(map_chunks(some, chunks, self.threads)))

    def by_chance(self, queries: Records) -> Evidence:
        """The evidence on the queries and records drawn at random."""
        return self.describe(queries.take(np.arange(len(self.strangers)) % len(queries)), self.strangers)

    def count(self, pairs: LabelledPairs, drawn: Evidence | None = None) -> tuple[Weights, Evidence]:
        """The weights as counted, and the evidence on the pairs themselves. `drawn` is from `by_chance`."""
        same, drawn = self.describe(pairs.queries, pairs.own), drawn or self.by_chance(pairs.queries)
        return with_priors(count_weights(same, drawn, self.registry.n_records), self.fields, same), same

    def draft(self, pairs: LabelledPairs, *, guessed: bool = False, rough: bool = False) -> Draft:
        """`guessed` pairs were simulated or found by a search, so real matches lie further out.

        A `rough` draft only has to find the pairs for a better one.
        """
        progress("Learning the metric")
        pairs = pairs.first(MOST_QUERIES)
        counted, same = self.count(pairs)
        matches = _reachable(pairs, same, counted)
        # When the distance alone decides, it has to be accurate rather than cheap to search.
        fit = partial(
            learn_metric,
            self.registry,
            matches,
            self.strangers,
            provable=self.trees > 0,
            threads=self.threads,
        )

        def widest(metric: Metric) -> Limits:
            radius = radius_for(Retriever(metric, self.registry), matches)
            return Limits(MOST_CANDIDATES, radius, 0.6 * radius)

        metric = choose_metric(fit, widest, self.registry, matches, self.budget, self.threads)
        retriever, wide = Retriever(metric, self.registry), widest(metric)
        searcher = self.untrained._replace(
            retriever=retriever, limits=wide, scorer=Scorer.of(counted, self.fields)
        )
        n_pilots = _ROUGH_QUERIES if rough else max(int(_PILOT_QUERIES * self._effort), _ROUGH_QUERIES)
        lists = collect_lists(searcher, pairs.first(n_pilots), self.threads)
        weights, sums = fit_weights(counted, counted, lists, self.rng, self.threads, folds=False)
        limits = limits_for(retriever, _reachable(pairs, same, weights), lists, sums)
        if rough:
            limits = wide._replace(radius=limits.radius)
        if guessed:
            limits = limits._replace(
                radius=limits.radius * float(np.interp(self.registry.n_records, *_SLACKS))
            )
        return Draft(
            searcher._replace(limits=limits, scorer=Scorer.of(weights, self.fields)), counted, weights
        )

    def reweigh(self, draft: Draft, pairs: LabelledPairs, asked: list[Lists], drawn: Evidence) -> Draft:
        """The draft with weights that suit other pairs, whose lists are `asked`."""
        counted, _ = self.count(pairs, drawn)
        lists = Lists.concatenate([*asked, *self._beside(pairs)])
        weights, _ = fit_weights(draft.weights, counted, lists, self.rng, self.threads, folds=False)
        return Draft(draft.searcher._replace(scorer=Scorer.of(weights, self.fields)), counted, weights)

    def finish(self, draft: Draft, pairs: LabelledPairs, *, labelled: bool) -> Learned:
        progress("Searching for held-out people")
        pairs = pairs.first(int(self.n_queries * self._effort))
        if self.letters is not None:
            self.letters, pairs = fit_letters(self.letters, self.fields, pairs, labelled=labelled)
            describer = describer_for(self.fields, self.nicknames, self.letters)
            draft = replace(draft, searcher=draft.searcher._replace(describer=describer))
            self.describing = draft.searcher
        metric, limits = draft.searcher.retriever.metric, draft.searcher.limits
        strangers, duplicated = self._strangers_for(draft, pairs, labelled=labelled)
        few = self._masked(pairs)
        lone = few if strangers is pairs else self._masked(strangers)
        hopeful = draft.counted.log_odds(self.describe(few.queries, few.own)) >= _LEAST_LOG_ODDS
        reach = reach_for(metric, limits.radius, pairs.queries, few.take(np.flatnonzero(hopeful)))
        searcher = draft.searcher._replace(reach=reach, scorer=Scorer.of(draft.counted, self.fields))
        self.describing = searcher  # A forest would tell the pairs that no search found by their distances.
        real = ask_both(searcher._replace(scorer=draft.searcher.scorer), pairs, strangers, self.threads)
        trials = Trials.concatenate([real, ask_both(searcher, few, lone, self.threads)])

        progress("Weighing the fields")
        lists = Lists.concatenate([trials.lists, *self._beside(pairs)])
        weights, sums = fit_weights(draft.weights, draft.counted, lists, self.rng, self.threads, folds=True)
        weights = with_fallbacks(weights, self.fields, real.lists.evidence.take(real.lists.right))
        weights = with_exclusives(weights, draft.counted, self.fields)
        progress("Growing the forest")
        summed = Scorer.of(weights, self.fields)
        scorer, log_odds = fit_scorer(summed, sums, lists, self.trees, self.rng, self.threads)

        queries = Records.concatenate([side.queries for side in (pairs, strangers, few, lone)])
        rows, counts = np.arange(len(queries)), (trials.counts, trials.counts)
        copies = searcher.describe(queries, rows, queries, np.zeros(len(rows)), counts)
        calibration, bands = calibrate(
            trials,
            log_odds[: len(trials.lists.right)],
            weights.log_odds(copies),
            copies.sparse,
            len(real.filled),
            self.registry,
            self._invented_share,
        )
        learned = Learned(metric, limits, reach, self.nicknames, scorer, calibration, bands, labelled)
        return replace(
            learned,
            population=self._population(real, duplicated),
            letters=self.letters,
            link_radius=link_radius_for(
                searcher.retriever, pairs, draft.weights.log_odds(self.describe(pairs.queries, pairs.own)) > 0
            ),
        )

    def _masked(self, pairs: LabelledPairs) -> LabelledPairs:
        n_pieces = self.fields.n_pieces  # Masked one by one, a name's parts would crowd out the real queries.
        if not self.fields.singles_out:  # Few of its parts could be matched.
            n_pieces = min(n_pieces, _FEW_PIECES)
        by_size = np.interp(self.registry.n_records, *_MASKED_QUERIES) * self._effort
        count = min(int(by_size), _MASKS_A_QUERY * len(pairs), _MASKS_A_PATTERN * 2**n_pieces)
        few, size = masked(pairs, self.fields, count, self.rng), self.registry.n_records
        holders = np.where(few.queries.sizes()[:, :ID] > 0, self.registry.count(few.queries).clip(1), size)
        look_alikes = size * (holders / size).prod(axis=1)
        if look_alikes.max(initial=0) <= _MANY_LOOK_ALIKES or size < _THINNED_FROM:
            return few
        return few.take(np.flatnonzero(self.rng.random(len(few)) * look_alikes < _MANY_LOOK_ALIKES))

    def _strangers_for(
        self, draft: Draft, pairs: LabelledPairs, *, labelled: bool
    ) -> tuple[LabelledPairs, float]:
        """Whom to hide, and the share of the registry's records that seem to be in it twice.

        The pairs' own queries have real mistakes, so they are the better strangers, unless their people lack
        the relatives that the registry's have.
        """
        probes = own_records(self.registry, PROBES, self.rng)
        if len(probes) < _LEAST_PROBES:
            return pairs, 0.0
        stored = company_of(draft.searcher, probes, self.threads)
        duplicated = float(stored.copied.mean())
        # Without labels, the pairs are of the registry's people.
        if not labelled or duplicated > MOST_DUPLICATED:
            return pairs, duplicated
        enrolled = company_of(draft.searcher, pairs.own.span(slice(PROBES)), self.threads)
        if not has_more_relatives(stored, enrolled):
            return pairs, duplicated
        notice(
            "The labelled people have few relatives, so the registry's own records stand in for strangers."
        )
        records = own_records(self.registry, 2 * len(pairs), self.rng)
        records = records.take(np.arange(len(pairs)) % len(records))
        outcomes = self.describe(pairs.queries, pairs.own).outcomes
        return damaged_like(records, pairs, outcomes, self.fields, self.rng), duplicated

    def _population(self, real: Trials, duplicated: float) -> Population:
        filled, counts = (
            array[~real.lists.known, : len(self.fields)] for array in (real.filled, real.counts)
        )
        novel = (filled & (counts <= 0)).sum(axis=0) / np.maximum(filled.sum(axis=0), 1)
        return Population(duplicated, *survey(self.registry), filled.mean(axis=0), novel)

    def _beside(self, pairs: LabelledPairs) -> list[Lists]:
        return [*map(Lists.of_pairs, self._relatives(pairs)), *(lists() for lists in self.judged)]

    def _relatives(self, pairs: LabelledPairs) -> list[Evidence]:
        """The evidence on invented twins, juniors and households of the pairs' people."""
        share = float(np.interp(self._invented_share, (0, 1), _RELATIVE_SHARES))
        sorts = [(share, [each]) for each in self.look_alikes]
        sorts.append((max(share, self._invented_share), list(self.look_alikes)))
        seen = [self.kin(pairs, round(len(pairs) * share), steps) for share, steps in sorts if steps]
        return seen + [self._invented(pairs, round(len(pairs) * n), [each])[1] for each, n in self.unseen]

    def kin(self, pairs: LabelledPairs, count: int, steps: Sequence[LookAlike]) -> Evidence:
        """The evidence on up to `count` invented others, who differ from a pair's query in all these ways."""
        kin, evidence = self._invented(pairs, count, steps)
        # Where the telling field is missing, the relative is just the person again.
        newly = differs(evidence.outcomes) & ~differs(self.describe(kin.queries, kin.own).outcomes)
        return evidence.take(
            newly[:, np.any([each.telling(self.fields) for each in steps], axis=0)].any(axis=1)
        )

    def _invented(
        self, pairs: LabelledPairs, count: int, steps: Sequence[LookAlike]
    ) -> tuple[LabelledPairs, Evidence]:
        kin = pairs.take(self.rng.integers(len(pairs), size=count))
        donors, others = self.strangers.take(self.rng.integers(len(self.strangers), size=count)), kin.queries
        for look_alike in steps:
            others = look_alike.invent(others, donors, self.fields, self.rng)
        return kin, self.describe(others, kin.own)


def _reachable(pairs: LabelledPairs, same: Evidence, weights: Weights) -> LabelledPairs:
    """The matches that could be accepted, or at least the better half. Wrong labels are not among them."""
    sums = weights.log_odds(same)
    return pairs.take(np.flatnonzero(sums >= min(_LEAST_LOG_ODDS, np.median(sums))))
