"""The one resolver. People are a function of the records, the judgements, the constraints and the model."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from fastid.errors import InputError
from fastid.events import progress
from fastid.model.learned import Learned
from fastid.resolve.confidence import confidence, doubts_among, partners_in, without_the_ambiguous
from fastid.resolve.groups import NO_LINKS, Links, distinct_pairs, joined, named_by_first
from fastid.resolve.partition import partition
from fastid.resolve.pool import Pool
from fastid.resolve.scoring import Outside, Scoring, scoring_by
from fastid.search.metric import Limits, Metric

EVEN = 0.5
N_NEIGHBOURS = 16

_LEAST_RIVAL = -4.0  # A neighbour with lower log-odds bears on no probability.
# On half of historical's people, pair F1 is .972 with one counting, and .975 with two or three.
_COUNTINGS = 2
_VERY_NEAR = 0.5  # of the radius. From 0 to here, that F1 moves by .001; at 0, 200 records of one never meet.


class Method(NamedTuple):
    """How to find a record's neighbours, and how to score pairs if values are counted by some clusters."""

    metric: Metric
    radius: float
    scoring: Callable[[np.ndarray], Scoring]

    @classmethod
    def of(cls, learned: Learned, pool: Pool, outside: Outside) -> "Method":
        return cls(learned.metric, learned.limits.radius, partial(scoring_by, learned, pool, outside))


class Resolution(NamedTuple):
    """For each row: its cluster, the probability that it belongs there, and its best link within it or -1.

    `doubts` holds the best link between two clusters that may be one, and `chances` how likely that is.
    """

    clusters: np.ndarray
    probabilities: np.ndarray
    partners: np.ndarray
    doubts: Links
    chances: np.ndarray
    scoring: Scoring

    def reordered(self, order: np.ndarray) -> "Resolution":
        """Row i becomes row order[i]."""
        ranks, (log_odds, reasons) = np.argsort(order), self.scoring
        return Resolution(
            named_by_first(self.clusters[ranks]),
            self.probabilities[ranks],
            np.append(order, -1)[self.partners[ranks]],
            (order[self.doubts[0]], order[self.doubts[1]]),
            self.chances,
            Scoring(lambda a, b: log_odds(ranks[a], ranks[b]), lambda a, b: reasons(ranks[a], ranks[b])),
        )


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
        raise InputError(f"The threshold is {threshold!r}. Pass a share between 0 and 1, such as 0.9.")


def resolve(pool: Pool, method: Method, threshold: float) -> Resolution:
    """The rows are those that the pool was given. Two clusters merge if likelier than `threshold`."""
    facts, least = pool.facts, math.log(threshold / (1 - threshold))
    limits = Limits(N_NEIGHBOURS, method.radius, np.inf)
    found, distances = pool.neighbours(method.metric, limits, pool.searched)
    pairs = distinct_pairs(*found)
    progress("Merging the duplicates")
    # Values are counted by person, and people are found by their values. So the first counts take records
    # that are very near for one person, which distances alone can tell.
    clusters = joined(facts.tied, _among(found, distances < _VERY_NEAR * method.radius))
    for _ in range(_COUNTINGS):
        scoring, counted = method.scoring(clusters), clusters
        log_odds = scoring.log_odds(*pairs)
        links = _among(pairs, log_odds > min(least, 0))
        clusters = partition(facts.tied, links, scoring.log_odds, facts.for_the_model, least)
        if np.array_equal(clusters, counted):
            break
    return _assessed(pool, clusters, _among(pairs, log_odds > _LEAST_RIVAL), scoring).reordered(pool.order)


def _among(pairs: Links, kept: np.ndarray) -> Links:
    return pairs[0][kept], pairs[1][kept]


def _assessed(pool: Pool, clusters: np.ndarray, links: Links, scoring: Scoring) -> Resolution:
    scores, constraints = scoring.log_odds, pool.facts.constraints
    if not len(links[0]):
        return Resolution(
            clusters, np.ones(len(clusters)), np.full(len(clusters), -1), NO_LINKS, np.zeros(0), scoring
        )
    is_tied = np.bincount(pool.facts.tied)[pool.facts.tied] > 1
    named = np.isfinite(pool.facts.reserved.floors).any(axis=1)
    clusters = without_the_ambiguous(clusters, links, scores, constraints, ~is_tied & ~named).copy()
    probabilities = np.where(is_tied, 1.0, confidence(clusters, links, scores, constraints))
    partners, doubts = (
        partners_in(clusters, links, scores),
        doubts_among(clusters, links, scores, constraints),
    )
    rest, firsts, seconds = pool.copies
    follows = clusters[firsts] == clusters[seconds]
    probabilities[rest] = probabilities[seconds]
    clusters[rest[follows]], partners[rest[follows]] = clusters[firsts[follows]], firsts[follows]
    return Resolution(clusters, probabilities, partners, *doubts, scoring)
