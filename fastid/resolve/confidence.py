"""Says, once the merging is over, how sure each record's place is and which pairs remain in doubt."""

from typing import NamedTuple

import numpy as np

from fastid.model.rivals import chance_of, odds_of
from fastid.resolve.constraints import Constraints
from fastid.resolve.groups import NO_LINKS, Links, distinct, named_by_first, pair_keys
from fastid.resolve.partition import LEAD, REPRESENTATIVES, Members
from fastid.resolve.scoring import PairScores

LEAST_RIVAL = -4.0  # A neighbour with lower log-odds bears on no probability.


def confidence(
    clusters: np.ndarray, links: Links, scores: PairScores, constraints: Constraints
) -> np.ndarray:
    """The probability that each record belongs where it is, rather than in a linked cluster or alone.

    Another cluster is a joined record's rival only as far as it is not the same person as its own.
    """
    members, (asking, asked) = Members(clusters), _rivals(clusters, links, constraints)
    alone = Members(np.arange(len(clusters)))
    odds = odds_of(alone.support(asking, members, asked, scores).log_odds)
    here, joined = np.ones(len(clusters)), members.sizes[clusters] > 1
    ours, theirs = clusters[asking[joined[asking]]], asked[joined[asking]]
    barred = constraints.between(clusters, ours, clusters, theirs)
    odds[joined[asking]] *= np.where(barred, 1, chance_of(-members.between(ours, theirs, scores).log_odds))
    here[joined] = odds_of(alone.support(np.flatnonzero(joined), members, clusters[joined], scores).log_odds)
    return here / (here + np.bincount(asking, odds, len(clusters)) + joined)


class Seams(NamedTuple):
    """Where a cluster is made of several sure cores: the likest two records across each seam, and its chance.

    `holding` is for each record the probability that its core belongs, if that is the lesser part of several
    records. Their own agreement would hide the doubt, as it does where twins have two records each.
    """

    links: Links
    chances: np.ndarray
    holding: np.ndarray


def seams_in(clusters: np.ndarray, cores: np.ndarray, links: Links, scores: PairScores) -> Seams:
    wholes, parts = Members(clusters), Members(cores)
    # A core that has all of a large cluster's representatives has none to be set against, and need not be.
    loose = np.flatnonzero((parts.sizes > 0) & (2 * parts.sizes <= wholes.sizes[clusters] + 1))
    loose = loose[parts.sizes[loose] < wholes.sizes[clusters[loose]]]
    which, rows = wholes.of(clusters[loose], REPRESENTATIVES)
    loose = loose[np.bincount(which, cores[rows] != loose[which], len(loose)) > 0]
    chances = np.ones(len(cores))
    chances[loose] = chance_of(parts.support(loose, wholes, clusters[loose], scores).log_odds)
    is_lesser = (parts.sizes > 1) & (2 * parts.sizes <= wholes.sizes[clusters])

    across = (clusters[links[0]] == clusters[links[1]]) & (cores[links[0]] != cores[links[1]])
    left, right = links[0][across], links[1][across]
    rows, others = np.append(left, right), np.append(right, left)
    order = np.argsort(-np.tile(scores(left, right), 2), kind="stable")
    best = order[np.unique(cores[rows[order]], return_index=True)[1]]
    best = best[np.isin(cores[rows[best]], loose)]
    best = best[np.argsort(chances[cores[rows[best]]], kind="stable")]
    best = best[np.unique(pair_keys(cores[rows[best]], cores[others[best]]), return_index=True)[1]]
    return Seams(
        (rows[best], others[best]), chances[cores[rows[best]]], np.where(is_lesser, chances, 1)[cores]
    )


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
    alone = Members(np.arange(len(clusters)))
    here, there = (alone.support(asking, members, each, scores) for each in (clusters[asking], asked))
    # Whoever has more records is the likelier to have one more.
    lead = here.ranks - there.ranks + np.log((members.sizes[clusters[asking]] - 1) / members.sizes[asked])
    return leaving_alone(clusters, asking[(there.log_odds > 0) & (lead < LEAD)])


def leaving_alone(clusters: np.ndarray, rows: np.ndarray) -> np.ndarray:
    clusters = clusters.copy()
    clusters[rows] = len(clusters) + rows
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
    kept = constraints.allowed(clusters, ours, theirs, log_odds >= LEAST_RIVAL)
    return (left[best[kept]], right[best[kept]]), chance_of(log_odds[kept])


def chances_missed(clusters: np.ndarray, doubts: Links, chances: np.ndarray) -> np.ndarray:
    """For each record: that its cluster is the person of a larger one, or of an earlier one of its size."""
    sizes, ours, theirs = np.bincount(clusters), clusters[doubts[0]], clusters[doubts[1]]
    lesser = np.where(
        (sizes[ours] < sizes[theirs]) | ((sizes[ours] == sizes[theirs]) & (ours > theirs)), ours, theirs
    )
    odds = np.bincount(lesser, chances / (1 - chances), len(clusters))
    return (odds / (1 + odds))[clusters]
