"""Merges clusters on the evidence of all the pairs between them, so that one link cannot fuse two people."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fastid.people.barriers import NO_BARRIERS, Barriers
from fastid.people.groups import Links, distinct_pairs, named_by_first

PairScores = Callable[[np.ndarray, np.ndarray], np.ndarray]  # their log-odds

REPRESENTATIVES = 24  # A larger cluster is judged by its first so many records.
LEAST_LINK = -4.0  # Two clusters are compared if one pair between them has these log-odds.
MOST_LOG_ODDS = 12.0  # No one pair counts for more, either way.
BEST_SHARE = 0.25  # Most pairs of a person's poor records are weak, so the best pair has a say of its own.

_TIE_BREAK = 1e-9  # Of two pairs beyond that limit, the stronger still comes first.
_PAIRS_AT_ONCE = 1_000_000


class Members:
    """The records of each cluster."""

    def __init__(self, clusters: np.ndarray) -> None:
        self.clusters, self.sizes = clusters, np.bincount(clusters, minlength=len(clusters))
        self._rows, self._starts = np.argsort(clusters, kind="stable"), np.cumsum(self.sizes) - self.sizes

    def between(self, left: np.ndarray, right: np.ndarray, scores: PairScores) -> np.ndarray:
        """The log-odds that the clusters left[i] and right[i] are one person."""
        parts = [np.zeros(0)]
        for span in _batches(self._n_representatives(left) * self._n_representatives(right)):
            links, ours = self._representatives(left[span])
            which, theirs = self._representatives(right[span][links])
            parts.append(_pool(links[which], scores(ours[which], theirs), span.stop - span.start))
        return np.concatenate(parts)

    def support(
        self, rows: np.ndarray, clusters: np.ndarray, scores: PairScores, most: float = MOST_LOG_ODDS
    ) -> np.ndarray:
        """The log-odds that rows[i] is the person of the other records in clusters[i]."""
        parts = [np.zeros(0)]
        for span in _batches(self._n_representatives(clusters)):
            which, theirs = self._representatives(clusters[span])
            ours = rows[span][which]
            others = ours != theirs
            log_odds = scores(ours[others], theirs[others])
            parts.append(_pool(which[others], log_odds, span.stop - span.start, most))
        return np.concatenate(parts)

    def _n_representatives(self, clusters: np.ndarray) -> np.ndarray:
        return np.minimum(self.sizes[clusters], REPRESENTATIVES)

    def _representatives(self, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `clusters`, and the row, for each record that represents one."""
        counts = self._n_representatives(clusters)
        which = np.repeat(np.arange(len(clusters)), counts)
        ranks = np.arange(len(which)) - (np.cumsum(counts) - counts)[which]
        return which, self._rows[self._starts[clusters][which] + ranks]


def merge(
    clusters: np.ndarray, links: Links, scores: PairScores, barriers: Barriers = NO_BARRIERS
) -> np.ndarray:
    """Merges linked clusters, the best first, while they are likely one person and no barrier parts them."""
    linked = scores(*links) >= LEAST_LINK
    left, right = distinct_pairs(clusters[links[0][linked]], clusters[links[1][linked]])
    strengths, wary = Members(clusters).between(left, right, scores), barriers.rows()
    while (likely := (strengths > 0) & ~barriers.between(clusters, left, clusters, right)).any():
        sizes = np.bincount(clusters, minlength=len(clusters))
        hosts = _join(sizes, left[likely], right[likely], strengths[likely], clusters[wary])
        clusters, changed = hosts[clusters], np.bincount(hosts, minlength=len(hosts))[hosts] > 1
        stale = changed[left] | changed[right]
        fresh = distinct_pairs(hosts[left[stale]], hosts[right[stale]])
        strengths = np.append(strengths[~stale], Members(clusters).between(*fresh, scores))
        left, right = np.append(left[~stale], fresh[0]), np.append(right[~stale], fresh[1])
    return clusters


def _batches(n_pairs: np.ndarray) -> list[slice]:
    """Slices of items that make about `_PAIRS_AT_ONCE` pairs each."""
    if n_pairs.sum() < _PAIRS_AT_ONCE:
        return [slice(0, len(n_pairs))] if len(n_pairs) else []
    starts = np.flatnonzero(np.diff(np.cumsum(n_pairs) // _PAIRS_AT_ONCE, prepend=-1)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(n_pairs)])]


def _pool(which: np.ndarray, log_odds: np.ndarray, n_groups: int, most: float = MOST_LOG_ODDS) -> np.ndarray:
    """The log-odds of each group of pairs. They repeat each other's evidence, so they are averaged."""
    capped = np.minimum(np.maximum(log_odds, -MOST_LOG_ODDS), most)
    log_odds, best = capped + _TIE_BREAK * (log_odds - capped), np.full(n_groups, -MOST_LOG_ODDS)
    np.maximum.at(best, which, log_odds)
    mean = np.bincount(which, log_odds, n_groups) / np.maximum(np.bincount(which, minlength=n_groups), 1)
    return (1 - BEST_SHARE) * mean + BEST_SHARE * best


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
