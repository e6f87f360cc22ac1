"""Says, once the merging is over, how sure each record's place is and which pairs remain in doubt."""

import numpy as np

from fastid.model.rivals import odds_of
from fastid.resolve.constraints import Constraints
from fastid.resolve.groups import NO_LINKS, Links, distinct, named_by_first, pair_keys
from fastid.resolve.partition import LEAD, Members
from fastid.resolve.scoring import PairScores

LEAST_DOUBT = -2.2  # Two clusters with these log-odds, one chance in ten, are worth a clerk's look.


def confidence(
    clusters: np.ndarray, links: Links, scores: PairScores, constraints: Constraints
) -> np.ndarray:
    """The probability that each record belongs where it is, rather than in a linked cluster or alone."""
    members, (asking, asked) = Members(clusters), _rivals(clusters, links, constraints)
    elsewhere = np.bincount(asking, odds_of(members.support(asking, asked, scores).log_odds), len(clusters))
    here, joined = np.ones(len(clusters)), members.sizes[clusters] > 1
    here[joined] = odds_of(members.support(np.flatnonzero(joined), clusters[joined], scores).log_odds)
    return here / (here + elsewhere + joined)


def _rivals(clusters: np.ndarray, links: Links, constraints: Constraints) -> Links:
    """Each row beside each other cluster that it is linked to, and not barred from."""
    left, right = (side[clusters[links[0]] != clusters[links[1]]] for side in links)
    if not len(left):
        return NO_LINKS
    keys = distinct(np.append(left << 32 | clusters[right], right << 32 | clusters[left]))
    asking, asked = keys >> 32, keys & (2**32 - 1)
    free = ~constraints.between(np.arange(len(clusters)), asking, clusters, asked)
    return asking[free], asked[free]


def without_the_ambiguous(
    clusters: np.ndarray, links: Links, scores: PairScores, constraints: Constraints, free: np.ndarray
) -> np.ndarray:
    """Those of the `free` rows that fit another cluster about as well as their own are left alone."""
    members, (asking, asked) = Members(clusters), _rivals(clusters, links, constraints)
    joiners = free[asking] & (members.sizes[clusters[asking]] > 1)
    if not joiners.any():
        return clusters
    asking, asked = asking[joiners], asked[joiners]
    here, there = (members.support(asking, each, scores) for each in (clusters[asking], asked))
    # Whoever has more records is the likelier to have one more.
    lead = here.ranks - there.ranks + np.log((members.sizes[clusters[asking]] - 1) / members.sizes[asked])
    unsure, clusters = asking[(there.log_odds > 0) & (lead < LEAD)], clusters.copy()
    clusters[unsure] = len(clusters) + unsure
    return named_by_first(clusters)


def partners_in(clusters: np.ndarray, links: Links, scores: PairScores) -> np.ndarray:
    """Each row's best link within its cluster, or -1."""
    left, right = (side[clusters[links[0]] == clusters[links[1]]] for side in links)
    rows, others = np.append(left, right), np.append(right, left)
    order = np.lexsort((-np.tile(scores(left, right), 2), rows))
    best = order[np.searchsorted(rows[order], distinct(rows))]
    partners = np.full(len(clusters), -1)
    partners[rows[best]] = others[best]
    return partners


def doubts_among(
    clusters: np.ndarray, links: Links, scores: PairScores, constraints: Constraints
) -> tuple[Links, np.ndarray]:
    """The best link between each two clusters that may be one, and how likely that is."""
    left, right = (side[clusters[links[0]] != clusters[links[1]]] for side in links)
    if not len(left):
        return NO_LINKS, np.zeros(0)
    best = np.argsort(-scores(left, right), kind="stable")
    best = best[np.unique(pair_keys(clusters[left[best]], clusters[right[best]]), return_index=True)[1]]
    ours, theirs = clusters[left[best]], clusters[right[best]]
    log_odds = Members(clusters).between(ours, theirs, scores).log_odds
    kept = (log_odds >= LEAST_DOUBT) & ~constraints.between(clusters, ours, clusters, theirs)
    return (left[best[kept]], right[best[kept]]), 1 / (1 + odds_of(-log_odds[kept]))
