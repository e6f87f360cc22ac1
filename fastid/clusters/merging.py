"""Merges clusters on the evidence of all the pairs between them, so that one link cannot fuse two people."""

from collections.abc import Callable

import numpy as np

PairScores = Callable[[np.ndarray, np.ndarray], np.ndarray]  # the log-odds of pairs of rows

SPEAKERS = 24  # A larger cluster is judged by its first so many records.

_LEAST_LINK = -4.0  # Two clusters are compared if one pair between them has these log-odds.
_MOST_LOG_ODDS = 12.0  # No one pair counts for more, either way.
_LINKS_AT_ONCE = 50_000
BEST = 0.25
BAR = 0.0


class Members:
    """The records of each cluster. A cluster is named by its first row."""

    def __init__(self, clusters: np.ndarray) -> None:
        self.sizes = np.bincount(clusters, minlength=len(clusters))
        self._rows, self._starts = np.argsort(clusters, kind="stable"), np.cumsum(self.sizes) - self.sizes

    def speakers(self, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `clusters`, and the row, for each record that speaks for one."""
        counts = np.minimum(self.sizes[clusters], SPEAKERS)
        which = np.repeat(np.arange(len(clusters)), counts)
        ranks = np.arange(len(which)) - (np.cumsum(counts) - counts)[which]
        return which, self._rows[self._starts[clusters][which] + ranks]


def pool(which: np.ndarray, log_odds: np.ndarray, n_groups: int) -> np.ndarray:
    """The log-odds of each group of pairs. They repeat each other's evidence, so they are averaged."""
    log_odds, best = np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS), np.full(n_groups, -_MOST_LOG_ODDS)
    np.maximum.at(best, which, log_odds)
    mean = np.bincount(which, log_odds, n_groups) / np.maximum(np.bincount(which, minlength=n_groups), 1)
    return (1 - BEST) * mean + BEST * best


def merge(clusters: np.ndarray, left: np.ndarray, right: np.ndarray, scores: PairScores) -> np.ndarray:
    """Merges clusters that a pair (left, right) links, the best first, while they are likely one person."""
    linked = scores(left, right) >= _LEAST_LINK
    left, right = distinct_pairs(clusters[left[linked]], clusters[right[linked]])
    strengths = _between(Members(clusters), left, right, scores)
    while (strengths > BAR).any():
        joined = _join(np.bincount(clusters, minlength=len(clusters)), left, right, strengths)
        clusters, changed = joined[clusters], np.bincount(joined, minlength=len(joined))[joined] > 1
        stale = changed[left] | changed[right]
        fresh = distinct_pairs(joined[left[stale]], joined[right[stale]])
        strengths = np.append(strengths[~stale], _between(Members(clusters), *fresh, scores))
        left, right = np.append(left[~stale], fresh[0]), np.append(right[~stale], fresh[1])
    return clusters


def distinct_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of two different rows once, the lower first, in order."""
    keys = np.sort(pair_keys(left, right)[left != right])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & (2**32 - 1)


def pair_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)


def _between(members: Members, left: np.ndarray, right: np.ndarray, scores: PairScores) -> np.ndarray:
    parts = [np.zeros(0)]
    for start in range(0, len(left), _LINKS_AT_ONCE):
        ours, theirs = left[start : start + _LINKS_AT_ONCE], right[start : start + _LINKS_AT_ONCE]
        links, our_rows = members.speakers(ours)
        which, their_rows = members.speakers(theirs[links])
        parts.append(pool(links[which], scores(our_rows[which], their_rows), len(ours)))
    return np.concatenate(parts)


def _join(sizes: np.ndarray, left: np.ndarray, right: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """The new name of each cluster, once those that are each other's best are merged."""
    order = np.flatnonzero(strengths > BAR)
    order = order[np.lexsort((right[order], left[order], -strengths[order]))]
    left, right, ranks = left[order], right[order], np.arange(len(order))
    best = np.full(len(sizes), len(order))
    np.minimum.at(best, left, ranks)
    np.minimum.at(best, right, ranks)
    hosts = np.arange(len(sizes))
    mutual = (best[left] == ranks) & (best[right] == ranks)
    hosts[right[mutual]] = left[mutual]
    # A large cluster takes in all the small ones that choose it at once, or they would need a round each.
    for guest, host in ((left, right), (right, left)):
        welcome = ~mutual & (best[guest] == ranks) & (sizes[guest] < SPEAKERS) & (sizes[host] >= SPEAKERS)
        hosts[guest[welcome]] = hosts[host[welcome]]
    return named_by_first(hosts)


def named_by_first(groups: np.ndarray) -> np.ndarray:
    """For each row, the first row with the same number in `groups`."""
    firsts = np.full(groups.max(initial=0) + 1, len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    return firsts[groups]
