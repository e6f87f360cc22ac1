"""The one resolver. People are a function of the records, the judgements, the constraints and the model."""

import math
from numbers import Real
from typing import NamedTuple

import numpy as np

from fastid.errors import InputError
from fastid.events import progress
from fastid.model.learned import Learned
from fastid.resolve import confidence
from fastid.resolve.conflicts import Conflicts
from fastid.resolve.groups import NO_LINKS, Links, distinct_pairs, joined, named_by_first
from fastid.resolve.partition import partition
from fastid.resolve.pool import Pool
from fastid.resolve.scoring import Outside, Scoring, scoring_by
from fastid.search.metric import Limits

EVEN = 0.5  # `dedupe` joins from this probability,
SAFE = 0.9  # and an index, whose ids last, from this one.
N_NEIGHBOURS = 16

_SURE = 6.0  # in log-odds. Records that merge with more make a core, and any other merge a seam.
# A clerk should see two clusters that are at least so likely one, and a seam that is at most so likely right.
_LEAST_DOUBT, _MOST_DOUBT = 0.1, 0.99
# On half of historical's people, pair F1 is .972 with one counting, and .975 with two or three.
_COUNTINGS = 2
_VERY_NEAR = 0.5  # of the radius. From 0 to here, that F1 moves by .001; at 0, 200 records of one never meet.


class Expected(NamedTuple):
    """How many records should be found joined to another person's, and how many apart from their own."""

    wrong_joins: float = 0.0
    misses: float = 0.0

    def in_words(self, learned: Learned) -> str:
        unseen = (
            "" if learned.labelled else " Without labels, a miss that looks like a stranger is not counted."
        )
        return (
            f"Expected errors: about {self.wrong_joins:,.0f} records joined wrongly, and {self.misses:,.0f} "
            f"left apart that belong together.{unseen}"
        )


class Resolution(NamedTuple):
    """For each row: its cluster, the probability that it belongs there, and its best link within it or -1.

    `missed` is the probability that its cluster should have joined another. `doubts` holds the pairs that a
    clerk should see, whether they were joined or not, and `chances` how likely each is one person.
    """

    clusters: np.ndarray
    probabilities: np.ndarray
    partners: np.ndarray
    missed: np.ndarray
    doubts: Links
    chances: np.ndarray
    scoring: Scoring

    def expected(self, rows: slice = slice(None)) -> Expected:
        is_joined = np.bincount(self.clusters)[self.clusters] > 1
        return Expected(
            float(((1 - self.probabilities) * is_joined)[rows].sum()), float(self.missed[rows].sum())
        )

    def reordered(self, order: np.ndarray) -> "Resolution":
        """Row i becomes row order[i]."""
        ranks, (log_odds, reasons) = np.argsort(order), self.scoring
        return Resolution(
            named_by_first(self.clusters[ranks]),
            self.probabilities[ranks],
            np.append(order, -1)[self.partners[ranks]],
            self.missed[ranks],
            (order[self.doubts[0]], order[self.doubts[1]]),
            self.chances,
            Scoring(lambda a, b: log_odds(ranks[a], ranks[b]), lambda a, b: reasons(ranks[a], ranks[b])),
        )


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
        raise InputError(f"The threshold is {threshold!r}. Pass a share between 0 and 1, such as 0.9.")


def resolve(pool: Pool, learned: Learned, outside: Outside, threshold: float) -> Resolution:
    """The rows are those that the pool was given. Two clusters merge if likelier than `threshold`."""
    facts, least = pool.facts, math.log(threshold / (1 - threshold))
    limits = Limits(N_NEIGHBOURS, learned.limits.radius, np.inf)
    found, distances = pool.neighbours(
        learned.metric, limits, pool.rows[:0] if learned.guesses else pool.searched
    )
    pairs = distinct_pairs(*found)
    progress("Merging the duplicates")
    # Values are counted by person, and people are found by their values. So the first counts take records
    # that are very near for one person, which distances alone can tell.
    clusters = joined(facts.tied, _among(found, distances < _VERY_NEAR * limits.radius))
    conflicts = Conflicts(learned, pool.records, facts.tied)
    binding = facts.for_the_model._replace(conflicts=conflicts)
    for _ in range(_COUNTINGS):
        scoring, counted = scoring_by(learned, pool, outside, clusters, pairs), clusters
        log_odds = scoring.log_odds(*pairs)
        links = _among(pairs, log_odds > min(least, 0))
        cores = partition(facts.tied, links, scoring.log_odds, binding, max(least, _SURE))
        clusters = partition(cores, links, scoring.log_odds, binding, least)
        if np.array_equal(clusters, counted):
            break
    near = _among(pairs, log_odds > confidence.LEAST_RIVAL)
    return _assessed(pool, clusters, cores, near, scoring, conflicts, threshold).reordered(pool.order)


def _among(pairs: Links, kept: np.ndarray) -> Links:
    return pairs[0][kept], pairs[1][kept]


def _assessed(
    pool: Pool,
    clusters: np.ndarray,
    cores: np.ndarray,
    links: Links,
    scoring: Scoring,
    conflicts: Conflicts,
    threshold: float,
) -> Resolution:
    """Clusters that only a conflict parts are no rivals for a record, but a clerk may overrule it."""
    scores, facts, n_rows = scoring.log_odds, pool.facts, len(clusters)
    if not len(links[0]):
        none = np.zeros(n_rows)
        return Resolution(clusters, none + 1, np.full(n_rows, -1), none, NO_LINKS, none[:0], scoring)
    binding = facts.constraints._replace(conflicts=conflicts)
    is_tied, named = np.bincount(facts.tied)[facts.tied] > 1, np.isfinite(facts.reserved.floors).any(axis=1)
    free = ~is_tied & ~named
    clusters = confidence.without_the_ambiguous(clusters, links, scores, binding, free).copy()
    while True:  # A merge was weighed against no merge. With its rivals, a record may be less sure.
        own = confidence.confidence(clusters, links, scores, binding)
        if not len(
            unsure := np.flatnonzero(free & (own < threshold) & (np.bincount(clusters)[clusters] > 1))
        ):
            break
        clusters = confidence.leaving_alone(clusters, unsure)
    cores = np.unique(clusters << 32 | cores, return_inverse=True)[1]
    seams = confidence.seams_in(clusters, named_by_first(cores), links, scores)
    probabilities = np.where(is_tied, 1.0, np.minimum(own, seams.holding))
    partners = confidence.partners_in(clusters, links, scores)
    apart, chances = confidence.doubts_among(clusters, links, scores, facts.constraints)
    missed = confidence.chances_missed(clusters, apart, chances)
    shown = np.append(chances >= _LEAST_DOUBT, seams.chances <= _MOST_DOUBT)
    doubts = _among((np.append(apart[0], seams.links[0]), np.append(apart[1], seams.links[1])), shown)

    rest, firsts, seconds = pool.copies
    follows = clusters[firsts] == clusters[seconds]
    probabilities[rest], missed[rest] = probabilities[seconds], missed[seconds]
    clusters[rest[follows]], partners[rest[follows]] = clusters[firsts[follows]], firsts[follows]
    chances = np.append(chances, seams.chances)[shown]
    return Resolution(clusters, probabilities, partners, missed, doubts, chances, scoring)
