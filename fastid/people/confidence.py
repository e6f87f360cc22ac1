"""Says, once the merging is over, how sure each record's place is and which pairs remain in doubt."""

from typing import NamedTuple

import numpy as np

from fastid.model.rivals import odds_of
from fastid.people.barriers import Barriers
from fastid.people.groups import NO_LINKS, Links, distinct, named_by_first, pair_keys
from fastid.people.merging import LEAST_LINK, Members, PairScores
from fastid.people.pool import Pool

LEAST_DOUBT = -2.2  # Two clusters with these log-odds, one chance in ten, are worth a clerk's look.
LEAD = 1.0  # in log-odds. With less over another likely person, a record fits both.


class Clustering(NamedTuple):
    """For each row: its cluster, the probability that it belongs there, and its best link within it or -1.

    `doubts` holds the best link between two clusters that may be one, and `chances` how likely that is.
    """

    clusters: np.ndarray
    probabilities: np.ndarray
    partners: np.ndarray
    doubts: Links = NO_LINKS
    chances: np.ndarray = np.zeros(0)

    @classmethod
    def settled(cls, clusters: np.ndarray) -> "Clustering":
        return cls(clusters, np.ones(len(clusters)), np.full(len(clusters), -1))


def assess(
    pool: Pool, clusters: np.ndarray, links: Links, scores: PairScores | None, *, cautious: bool
) -> Clustering:
    if scores is None:
        return Clustering.settled(clusters)
    log_odds, firm = scores(*links), pool.firm_barriers()
    near = log_odds >= LEAST_LINK
    links, log_odds = (links[0][near], links[1][near]), log_odds[near]
    tied = np.bincount(pool.prior)[pool.prior] > 1
    if cautious:
        clusters = _without_the_ambiguous(clusters, links, scores, firm, ~tied)
    tied[pool.n_loose :] = False
    probabilities = np.where(tied, 1.0, confidence(clusters, links, scores, firm))
    partners = _partners(clusters, links, log_odds, pool.n_loose)
    doubts = _doubts(clusters, links, log_odds, scores, firm)
    rest, firsts, seconds = pool.copies
    follows, clusters = clusters[firsts] == clusters[seconds], clusters.copy()
    probabilities[rest] = probabilities[seconds]
    clusters[rest[follows]], partners[rest[follows]] = clusters[firsts[follows]], firsts[follows]
    return Clustering(clusters, probabilities, partners, *doubts)


def confidence(clusters: np.ndarray, links: Links, scores: PairScores, barriers: Barriers) -> np.ndarray:
    """The probability that each record belongs where it is, rather than in a linked cluster or alone."""
    members, rows = Members(clusters), np.arange(len(clusters))
    asking, asked = _rivals(clusters, links, barriers)
    elsewhere = np.bincount(asking, odds_of(members.support(asking, asked, scores)), len(rows))
    alone = members.sizes[clusters] == 1
    here = np.where(alone, 1, odds_of(members.support(rows, clusters, scores)))
    return here / (here + elsewhere + ~alone)


def _rivals(clusters: np.ndarray, links: Links, barriers: Barriers) -> Links:
    """Each row beside each other cluster that it is linked to, and not barred from."""
    left, right = (side[clusters[links[0]] != clusters[links[1]]] for side in links)
    keys = distinct(np.append(left << 32 | clusters[right], right << 32 | clusters[left]))
    asking, asked = keys >> 32, keys & (2**32 - 1)
    free = ~barriers.between(np.arange(len(clusters)), asking, clusters, asked)
    return asking[free], asked[free]


def _without_the_ambiguous(
    clusters: np.ndarray, links: Links, scores: PairScores, barriers: Barriers, free: np.ndarray
) -> np.ndarray:
    """Those of the `free` rows that fit another cluster about as well as their own are left alone."""
    members, (asking, asked) = Members(clusters), _rivals(clusters, links, barriers)
    joiners = free[asking] & (members.sizes[clusters[asking]] > 1)
    if not joiners.any():
        return clusters
    asking, asked = asking[joiners], asked[joiners]
    here, there = (members.support(asking, each, scores, np.inf) for each in (clusters[asking], asked))
    unsure, clusters = asking[(there > 0) & (there > here - LEAD)], clusters.copy()
    clusters[unsure] = len(clusters) + unsure
    return named_by_first(clusters)


def _partners(clusters: np.ndarray, links: Links, log_odds: np.ndarray, n_loose: int) -> np.ndarray:
    """A record that was there before is preferred."""
    inside = clusters[links[0]] == clusters[links[1]]
    left, right = links[0][inside], links[1][inside]
    rows, others, log_odds = np.append(left, right), np.append(right, left), np.tile(log_odds[inside], 2)
    order = np.lexsort((-log_odds, (others > rows) & (others < n_loose), rows))
    best = order[np.searchsorted(rows[order], distinct(rows))]
    partners = np.full(len(clusters), -1)
    partners[rows[best]] = others[best]
    return partners


def _doubts(
    clusters: np.ndarray, links: Links, log_odds: np.ndarray, scores: PairScores, barriers: Barriers
) -> tuple[Links, np.ndarray]:
    across = np.flatnonzero(clusters[links[0]] != clusters[links[1]])
    if not len(across):
        return NO_LINKS, np.zeros(0)
    across = across[np.argsort(-log_odds[across], kind="stable")]
    across = across[np.unique(pair_keys(*(clusters[side[across]] for side in links)), return_index=True)[1]]
    left, right = links[0][across], links[1][across]
    strengths = Members(clusters).between(clusters[left], clusters[right], scores)
    kept = (strengths >= LEAST_DOUBT) & ~barriers.between(clusters, clusters[left], clusters, clusters[right])
    return (left[kept], right[kept]), 1 / (1 + odds_of(-strengths[kept]))
