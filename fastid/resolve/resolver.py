"""The one resolver. People are a function of the records, the judgements, the constraints and the model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from fastid.errors import InputError
from fastid.events import progress
from fastid.model.explain import Reason
from fastid.model.learned import Learned
from fastid.resolve.groups import NO_LINKS, among, inverse, joined, named_by_first
from fastid.resolve.pool import Neighbours, Pool
from fastid.resolve.scoring import Outside, odds_of_a_repeat, scored
from fastid.resolve.solving import Part, Solution, parts_of, solve
from fastid.threads import spread

EVEN = 0.5  # `dedupe` joins from this probability,
SAFE = 0.9  # and an index, whose ids last, from this one.
N_NEIGHBOURS = 16

_LIKELY = 2.0  # in log-odds: enough to count two records as one person's
_VERY_NEAR = 0.5  # of the radius. From 0 to here, pair F1 moves by .001; at 0, 200 records of one never meet.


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


@dataclass(frozen=True)
class Resolution(Solution):
    """Of all the rows, with the odds of a repeat that they show, and what each field says of any pairs."""

    repeat_odds: float
    reasons: Callable[[np.ndarray, np.ndarray], list[list[Reason]]]

    def expected(self, rows: slice = slice(None)) -> Expected:
        is_joined = np.bincount(self.clusters)[self.clusters] > 1
        return Expected(
            float(((1 - self.probabilities) * is_joined)[rows].sum()), float(self.missed[rows].sum())
        )


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
        raise InputError(f"The threshold is {threshold!r}. Pass a share between 0 and 1, such as 0.9.")


def resolve(pool: Pool, learned: Learned, outside: Outside, threshold: float) -> Resolution:
    """The rows are those that the pool was given. Two clusters merge if likelier than `threshold`."""
    found = Neighbours(NO_LINKS, np.zeros(0))
    if not learned.guesses:
        found = pool.neighbours(learned.metric, learned.link_limits(N_NEIGHBOURS))
    rough = _roughly(pool, learned, outside, found)
    scoring, pairs, log_odds = scored(learned, pool, outside, rough, found.pairs)
    repeat_odds, odds = odds_of_a_repeat(pool, outside, rough, scoring.n_people, pairs, log_odds)
    scoring = replace(scoring, prior=math.log(odds))
    log_odds += scoring.prior
    del found, rough
    parts = parts_of(pool.facts, pairs, log_odds, threshold)
    del pairs, log_odds
    whole = _gathered(pool, parts, partial(solve, scoring, pool.facts, threshold, pool.threads))
    order, ranks = pool.order, inverse(pool.order)
    return Resolution(
        named_by_first(whole.clusters[ranks]),
        whole.probabilities[ranks],
        np.append(order, -1)[whole.partners[ranks]],
        whole.missed[ranks],
        (order[whole.doubts[0]], order[whole.doubts[1]]),
        whole.chances,
        repeat_odds,
        lambda left, right: scoring.reasons(ranks[left], ranks[right]),
    )


def _roughly(pool: Pool, learned: Learned, outside: Outside, found: Neighbours) -> np.ndarray:
    """Clusters to count values by. Values are counted by person, and people are found by their values.

    So records that are very near count as one, which distances alone can tell, and by those counts each of
    the others is compared with its nearest.
    """
    is_near, pairs = found.distances < _VERY_NEAR * learned.limits.radius, found.pairs
    clusters = joined(pool.facts.tied, among(pairs, is_near))
    nearest = among(pairs, (np.diff(pairs[1], prepend=-1) != 0) & ~is_near)
    if not len(nearest[0]):
        return clusters
    _, nearest, log_odds = scored(learned, pool, outside, clusters, nearest)
    return joined(clusters, among(nearest, log_odds > _LIKELY))


def _gathered(pool: Pool, parts: list[Part], solving: Callable[[Part], Solution]) -> Solution:
    """A row in no part stays as it is tied, and a copy that was not searched follows those that were."""
    clusters, n_rows = pool.facts.tied.copy(), len(pool.rows)
    probabilities, partners, missed = np.ones(n_rows), np.full(n_rows, -1), np.zeros(n_rows)
    doubts, chances = [np.array(NO_LINKS)], [np.zeros(0)]
    for n_done, ((rows, *_), each) in enumerate(
        zip(parts, spread(solving, parts, pool.threads), strict=True)
    ):
        progress("Merging the duplicates", n_done + 1, len(parts))
        clusters[rows], partners[rows] = rows[each.clusters], np.append(rows, -1)[each.partners]
        probabilities[rows], missed[rows] = each.probabilities, each.missed
        doubts.append(rows[np.array(each.doubts)])
        chances.append(each.chances)
    rest, firsts, seconds = pool.copies
    follows = clusters[firsts] == clusters[seconds]
    probabilities[rest], missed[rest] = probabilities[seconds], missed[seconds]
    clusters[rest[follows]], partners[rest[follows]] = clusters[firsts[follows]], firsts[follows]
    left, right = np.hstack(doubts)
    return Solution(clusters, probabilities, partners, missed, (left, right), np.concatenate(chances))
