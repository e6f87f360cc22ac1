"""Merges clusters on the evidence of all the pairs between them, so that one link cannot fuse two people.

No merge leaves a connected component of the links, and none depends on another component.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastid.resolve.constraints import Constraints
from fastid.resolve.groups import Grouped, Links, distinct_pairs, named_by_first
from fastid.resolve.scoring import PairScores

REPRESENTATIVES = 24  # A larger cluster is judged by its fullest so many records.
MOST_LOG_ODDS = 12.0  # No one pair counts for more, either way.
BEST_SHARE = 0.25  # Most pairs of a person's poor records are weak, so the best pair has a say of its own.
LEAD = 1.0  # in log-odds. Two people who are nearer than this fit a record alike.

_PAIRS_AT_ONCE = 1_000_000


class Strengths(NamedTuple):
    """The log-odds of some groups of pairs. `ranks` has no upper limit, so it orders the strong ones."""

    log_odds: np.ndarray
    ranks: np.ndarray


class Members(Grouped):
    """The records of each cluster."""

    def __init__(self, clusters: np.ndarray) -> None:
        super().__init__(clusters, np.arange(len(clusters)))
        self.clusters = clusters

    def between(self, left: np.ndarray, right: np.ndarray, scores: PairScores) -> Strengths:
        """That the clusters left[i] and right[i] are one person."""
        return self.support(left, self, right, scores)

    def support(self, own: np.ndarray, others: "Members", right: np.ndarray, scores: PairScores) -> Strengths:
        """That the cluster own[i] is the person of the other records in right[i] of `others`."""
        parts = [np.zeros((2, 0))]
        n_pairs = np.minimum(self.sizes[own], REPRESENTATIVES) * np.minimum(
            others.sizes[right], REPRESENTATIVES
        )
        for span in _batches(n_pairs):
            links, ours = self.of(own[span], REPRESENTATIVES)
            which, theirs = others.of(right[span][links], REPRESENTATIVES)
            other = self.clusters[theirs] != own[span][links[which]]
            which, theirs = which[other], theirs[other]
            parts.append(_pooled(links[which], scores(ours[which], theirs), span.stop - span.start))
        return Strengths(*np.hstack(parts))


def partition(
    clusters: np.ndarray, links: Links, scores: PairScores, constraints: Constraints, least: float
) -> np.ndarray:
    """Merges linked clusters, the best first, while they pass `least` log-odds and break no constraint."""
    left, right = distinct_pairs(clusters[links[0]], clusters[links[1]])
    strengths = np.array(Members(clusters).between(left, right, scores))
    judged, bound = (
        np.concatenate(constraints.apart),
        np.nonzero(np.isfinite(np.hstack(constraints.bounds)))[0],
    )
    while len(likely := constraints.allowed(clusters, left, right, strengths[0] > least)):
        sizes = np.bincount(clusters, minlength=len(clusters))
        # Records that fit two people who were judged apart alike stay together, so that the fewest move.
        late = LEAD * (np.bincount(clusters[judged], minlength=len(clusters)) > 0)
        ranks = strengths[1] - np.maximum(late[left], late[right])
        links, barred = (left[likely], right[likely]), clusters[np.append(judged, bound)]
        hosts = _join(
            sizes, *links, ranks[likely], np.append(barred, _risky(clusters, links, sizes, constraints))
        )
        clusters, changed = hosts[clusters], np.bincount(hosts, minlength=len(hosts))[hosts] > 1
        stale = changed[left] | changed[right]
        fresh = distinct_pairs(hosts[left[stale]], hosts[right[stale]])
        strengths = np.hstack([strengths[:, ~stale], Members(clusters).between(*fresh, scores)])
        left, right = np.append(left[~stale], fresh[0]), np.append(right[~stale], fresh[1])
    return clusters


def _batches(n_pairs: np.ndarray) -> list[slice]:
    """Slices of items that make about `_PAIRS_AT_ONCE` pairs each."""
    if n_pairs.sum() < _PAIRS_AT_ONCE:
        return [slice(0, len(n_pairs))] if len(n_pairs) else []
    starts = np.flatnonzero(np.diff(np.cumsum(n_pairs) // _PAIRS_AT_ONCE, prepend=-1)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(n_pairs)])]


def _pooled(which: np.ndarray, log_odds: np.ndarray, n_groups: int) -> np.ndarray:
    """The `Strengths` of each group of pairs. They repeat each other's evidence, so they are averaged."""
    floored, best = np.maximum(log_odds, -MOST_LOG_ODDS), np.full(n_groups, -MOST_LOG_ODDS)
    np.maximum.at(best, which, floored)
    sums = [np.bincount(which, each, n_groups) for each in (np.minimum(floored, MOST_LOG_ODDS), floored)]
    means = np.array(sums) / np.maximum(np.bincount(which, minlength=n_groups), 1)
    return (1 - BEST_SHARE) * means + BEST_SHARE * np.array([np.minimum(best, MOST_LOG_ODDS), best])


def _risky(clusters: np.ndarray, links: Links, sizes: np.ndarray, constraints: Constraints) -> np.ndarray:
    """The clusters that might conflict with another guest of a large one."""
    guests, hosts = np.concatenate(links), np.concatenate(links[::-1])
    guests, hosts = guests[sizes[hosts] >= REPRESENTATIVES], hosts[sizes[hosts] >= REPRESENTATIVES]
    conflicts = constraints.conflicts
    return guests[conflicts.bringing_more(clusters, guests, hosts)] if conflicts else guests[:0]


def _join(
    sizes: np.ndarray, left: np.ndarray, right: np.ndarray, strengths: np.ndarray, barred: np.ndarray
) -> np.ndarray:
    """The new name of each cluster, once those that are each other's best are merged."""
    order = np.lexsort((right, left, -strengths))
    left, right, ranks = left[order], right[order], np.arange(len(order))
    best = np.full(len(sizes), len(order))
    np.minimum.at(best, left, ranks)
    np.minimum.at(best, right, ranks)
    hosts = np.arange(len(sizes))
    mutual = (best[left] == ranks) & (best[right] == ranks)
    hosts[right[mutual]] = left[mutual]
    # A large cluster takes in all the small ones that choose it at once, or they would need a round each.
    small = sizes < REPRESENTATIVES
    small[barred] = False
    for guest, host in ((left, right), (right, left)):
        welcome = ~mutual & (best[guest] == ranks) & small[guest] & (sizes[host] >= REPRESENTATIVES)
        hosts[guest[welcome]] = hosts[host[welcome]]
    return named_by_first(hosts)
