"""Merges clusters on the evidence of all the pairs between them, so that one link cannot fuse two people.

A clustering is an array that gives, for each row, the first row of its cluster.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fastid.score.rivals import odds_of

Links = tuple[np.ndarray, np.ndarray]  # pairs of rows
PairScores = Callable[[np.ndarray, np.ndarray], np.ndarray]  # their log-odds

NO_LINKS = np.zeros(0, np.int64), np.zeros(0, np.int64)
SPEAKERS = 24  # A larger cluster is judged by its first so many records.
LEAST_LINK = -4.0  # Two clusters are compared if one pair between them has these log-odds.
MOST_LOG_ODDS = 12.0  # No one pair counts for more, either way.
BEST_SHARE = 0.25  # Most pairs of a person's poor records are weak, so the best pair has a say of its own.

_PAIRS_AT_ONCE = 1_000_000


class Members:
    """The records of each cluster."""

    def __init__(self, clusters: np.ndarray) -> None:
        self.clusters, self.sizes = clusters, np.bincount(clusters, minlength=len(clusters))
        self._rows, self._starts = np.argsort(clusters, kind="stable"), np.cumsum(self.sizes) - self.sizes

    def between(self, left: np.ndarray, right: np.ndarray, scores: PairScores) -> np.ndarray:
        """The log-odds that the clusters left[i] and right[i] are one person."""
        parts = [np.zeros(0)]
        for span in _batches(self._voices(left) * self._voices(right)):
            links, ours = self._speakers(left[span])
            which, theirs = self._speakers(right[span][links])
            parts.append(_pool(links[which], scores(ours[which], theirs), span.stop - span.start))
        return np.concatenate(parts)

    def support(self, rows: np.ndarray, clusters: np.ndarray, scores: PairScores) -> np.ndarray:
        """The log-odds that rows[i] is the person of the other records in clusters[i]."""
        parts = [np.zeros(0)]
        for span in _batches(self._voices(clusters)):
            which, theirs = self._speakers(clusters[span])
            ours = rows[span][which]
            others = ours != theirs
            parts.append(_pool(which[others], scores(ours[others], theirs[others]), span.stop - span.start))
        return np.concatenate(parts)

    def _voices(self, clusters: np.ndarray) -> np.ndarray:
        return np.minimum(self.sizes[clusters], SPEAKERS)

    def _speakers(self, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `clusters`, and the row, for each record that speaks for one."""
        counts = self._voices(clusters)
        which = np.repeat(np.arange(len(clusters)), counts)
        ranks = np.arange(len(which)) - (np.cumsum(counts) - counts)[which]
        return which, self._rows[self._starts[clusters][which] + ranks]


def merge(clusters: np.ndarray, links: Links, scores: PairScores, apart: Links = NO_LINKS) -> np.ndarray:
    """Merges linked clusters, the best first, while they are likely one person. Pairs in `apart` stay so."""
    linked = scores(*links) >= LEAST_LINK
    left, right = distinct_pairs(clusters[links[0][linked]], clusters[links[1][linked]])
    strengths = Members(clusters).between(left, right, scores)
    while True:
        barred = clusters[apart[0]], clusters[apart[1]]
        likely = (strengths > 0) & ~np.isin(pair_keys(left, right), pair_keys(*barred))
        if not likely.any():
            return clusters
        sizes = np.bincount(clusters, minlength=len(clusters))
        joined = _join(sizes, left[likely], right[likely], strengths[likely], np.concatenate(barred))
        clusters, changed = joined[clusters], np.bincount(joined, minlength=len(joined))[joined] > 1
        stale = changed[left] | changed[right]
        fresh = distinct_pairs(joined[left[stale]], joined[right[stale]])
        strengths = np.append(strengths[~stale], Members(clusters).between(*fresh, scores))
        left, right = np.append(left[~stale], fresh[0]), np.append(right[~stale], fresh[1])


def confidence(clusters: np.ndarray, links: Links, scores: PairScores) -> np.ndarray:
    """The probability that each record belongs where it is, rather than in a linked cluster or alone."""
    members, rows = Members(clusters), np.arange(len(clusters))
    rival = (clusters[links[0]] != clusters[links[1]]) & (scores(*links) >= LEAST_LINK)
    left, right = links[0][rival], links[1][rival]
    keys = np.unique(np.append(left << 32 | clusters[right], right << 32 | clusters[left]))
    asking, asked = keys >> 32, keys & (2**32 - 1)
    elsewhere = np.bincount(asking, odds_of(members.support(asking, asked, scores)), len(rows))
    alone = members.sizes[clusters] == 1
    here = np.where(alone, 1, odds_of(members.support(rows, clusters, scores)))
    return here / (here + elsewhere + ~alone)


def distinct_pairs(left: np.ndarray, right: np.ndarray) -> Links:
    """Each pair of two different rows once, the lower first, in order."""
    keys = np.sort(pair_keys(left, right)[left != right])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & (2**32 - 1)


def pair_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)


def named_by_first(groups: np.ndarray) -> np.ndarray:
    """For each row, the first row with the same number in `groups`."""
    firsts = np.full(groups.max(initial=0) + 1, len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    return firsts[groups]


def _batches(n_pairs: np.ndarray) -> list[slice]:
    """Slices of items that make about `_PAIRS_AT_ONCE` pairs each."""
    starts = np.flatnonzero(np.diff(np.cumsum(n_pairs) // _PAIRS_AT_ONCE, prepend=-1)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(n_pairs)])]


def _pool(which: np.ndarray, log_odds: np.ndarray, n_groups: int) -> np.ndarray:
    """The log-odds of each group of pairs. They repeat each other's evidence, so they are averaged."""
    log_odds, best = np.clip(log_odds, -MOST_LOG_ODDS, MOST_LOG_ODDS), np.full(n_groups, -MOST_LOG_ODDS)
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
    small = sizes < SPEAKERS
    small[barred] = False
    for guest, host in ((left, right), (right, left)):
        welcome = ~mutual & (best[guest] == ranks) & small[guest] & (sizes[host] >= SPEAKERS)
        hosts[guest[welcome]] = hosts[host[welcome]]
    return named_by_first(hosts)
