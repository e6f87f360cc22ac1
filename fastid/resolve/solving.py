"""Solves some whole components of the links. None depends on another, so they may be solved anywhere."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastid.resolve import confidence
from fastid.resolve.conflicts import Conflicts
from fastid.resolve.constraints import Facts
from fastid.resolve.echoes import heeding_echoes
from fastid.resolve.groups import Links, among, joined, named_by_first
from fastid.resolve.partition import partition
from fastid.resolve.scoring import CachedScores, PairScores, Scoring

PART_ROWS = 16_384  # about. The arrays of so many stay in the processor's cache.

_SURE = 6.0  # in log-odds. Records that merge with more make a core, and any other merge a seam.
# A clerk should see two clusters that are at least so likely one, and a seam that is at most so likely right.
_LEAST_DOUBT, _MOST_DOUBT = 0.1, 0.985


class Part(NamedTuple):
    """The rows of some components, in order, and the pairs within those that were scored."""

    rows: np.ndarray
    pairs: Links
    log_odds: np.ndarray


@dataclass(frozen=True)
class Solution:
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


def parts_of(facts: Facts, pairs: Links, log_odds: np.ndarray, threshold: float) -> list[Part]:
    """Of the components that have a link."""
    links = among(pairs, log_odds > min(_log_odds(threshold), confidence.LEAST_RIVAL))
    components = joined(joined(facts.tied, facts.constraints.apart), links)
    is_linked = np.bincount(components[links[0]], minlength=len(components)) > 0
    sizes = np.bincount(components, minlength=len(components)) * is_linked
    numbers = np.where(is_linked, (np.cumsum(sizes) - sizes) // PART_ROWS + 1, 0).astype(np.uint32)[
        components
    ]
    inner = np.flatnonzero(components[pairs[0]] == components[pairs[1]])
    groups = (_by_number(each, numbers.max(initial=0)) for each in (numbers, numbers[pairs[0][inner]]))
    return [
        Part(rows, among(pairs, inner[at]), log_odds[inner[at]])
        for rows, at in zip(*groups, strict=True)
        if len(rows)
    ]


def _by_number(numbers: np.ndarray, most: int) -> list[np.ndarray]:
    """The positions of each number from 1 to `most`."""
    order = np.argsort(numbers, kind="stable")
    return [
        order[start:stop] for start, stop in pairwise(numbers[order].searchsorted(np.arange(1, most + 2)))
    ]


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def solve(scoring: Scoring, facts: Facts, threshold: float, threads: int | None, part: Part) -> Solution:
    """A row of the solution is a position among the part's. Clusters merge if likelier than `threshold`."""
    scoring, facts, least = scoring.within(part.rows), facts.within(part.rows), _log_odds(threshold)
    left, right = (part.rows.searchsorted(side) for side in part.pairs)
    order = np.argsort(left << 32 | right)
    pairs, log_odds = (left[order], right[order]), part.log_odds[order]
    scores: PairScores = CachedScores(scoring.log_odds, threads).knowing(pairs, log_odds)
    conflicts = Conflicts(scoring.learned, scoring.records, facts.tied)
    links, binding = among(pairs, log_odds > min(least, 0)), facts.for_the_model._replace(conflicts=conflicts)
    cores = partition(facts.tied, links, scores, binding, max(least, _SURE))
    scores = heeding_echoes(scores, scoring.learned, scoring.records, cores)
    clusters = partition(cores, links, scores, binding, least)
    near = among(pairs, log_odds > min(least, confidence.LEAST_RIVAL))
    return _assessed(facts, clusters, cores, near, scores, conflicts, threshold)


def _assessed(
    facts: Facts,
    clusters: np.ndarray,
    cores: np.ndarray,
    links: Links,
    scores: PairScores,
    conflicts: Conflicts,
    threshold: float,
) -> Solution:
    """Clusters that only a conflict parts are no rivals for a record, but a clerk may overrule it."""
    binding = facts.constraints._replace(conflicts=conflicts)
    is_tied, named = np.bincount(facts.tied)[facts.tied] > 1, np.isfinite(facts.reserved.floors).any(axis=1)
    free = ~is_tied & ~named
    clusters = confidence.without_the_ambiguous(clusters, links, scores, binding, free)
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
    doubts = among((np.append(apart[0], seams.links[0]), np.append(apart[1], seams.links[1])), shown)
    return Solution(
        clusters, probabilities, partners, missed, doubts, np.append(chances, seams.chances)[shown]
    )
