"""The one method of clustering, for a table and for an index: search, merge, and search from the merged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastid.events import progress
from fastid.fields.records import ID
from fastid.model.explain import Reason, reasons
from fastid.model.learned import Learned
from fastid.model.rivals import Policy
from fastid.model.searcher import Searcher
from fastid.people.confidence import Clustering, assess
from fastid.people.groups import NO_LINKS, distinct_pairs, joined
from fastid.people.merging import PairScores, merge
from fastid.people.pool import Pool
from fastid.people.scores import CachedScores, pair_features
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid_ext.text.records import Records

LEAST_PEOPLE = 300  # Fewer are taken for so many, so that a value can be rare among them.

_NEIGHBOURS = 4
_MARGIN = 0.12  # of the radius
_LATER_REACH = (100_000, 1_000_000), (1.0, 0.65)  # by the number of records, as a share of the radius
_MOST_SEARCHES = 5
_RECOUNTS = 2


class Scoring(NamedTuple):
    """Of pairs of rows: their log-odds, and what each field says."""

    log_odds: PairScores
    reasons: Callable[[np.ndarray, np.ndarray], list[list[Reason]]]


class Method(NamedTuple):
    """How to find a record's possible duplicates, and how to score them once some clusters are known."""

    metric: Metric
    radius: float
    scoring: Callable[[np.ndarray], Scoring]
    recounts: bool = True  # whether the clusters make any difference


def by_model(learned: Learned, pool: Pool) -> Method:
    """A model expects one record a person, so values are counted by cluster."""
    retriever = Retriever(learned.metric, Registry(learned.fields, []))

    def scoring(clusters: np.ndarray) -> Scoring:
        n_people = int((clusters == np.arange(len(clusters))).sum()) + pool.n_people_elsewhere
        n_people = max(n_people, LEAST_PEOPLE)
        searcher = Searcher.of(learned, retriever, Policy())
        searcher = searcher._replace(count_scale=learned.calibration.n_records / n_people)
        evidence = pair_features(pool.records, searcher, clusters, pool.threads, pool.counts_elsewhere())
        crowding = np.log(learned.calibration.crowding(n_people))
        filled = pool.records.sizes()[:, :ID] > 0
        sparse = learned.sparse.is_sparse(filled) if learned.sparse else np.zeros(len(filled), bool)
        return Scoring(
            lambda left, right: (
                searcher.log_odds(evidence(left, right), sparse[left] | sparse[right]) - crowding
            ),
            lambda left, right: reasons(learned, evidence(left, right)),
        )

    return Method(learned.metric, learned.limits.radius, scoring)


def cluster(pool: Pool, method: Method, *, cautious: bool = False) -> Clustering:
    """With `cautious`, a record that fits two people joins neither."""
    clusters, links, scores = pool.prior, NO_LINKS, None
    several, n_counted = len(pool.searched) > 1 and method.recounts, 0

    def counted_by(clusters: np.ndarray) -> PairScores:
        clusters = clusters.copy()
        clusters[pool.copies[0]] = clusters[pool.copies[2]]
        return CachedScores(method.scoring(clusters).log_odds, pool.threads)

    # A search that stops just past the nearest is cheap, and joins most duplicates. The later ones look
    # for the other pieces of a cluster, from one record of each.
    asking = pool.searched[pool.seeking[pool.searched]]
    limits = Limits(_NEIGHBOURS, method.radius, _MARGIN * method.radius)
    for turn in range(_MOST_SEARCHES):
        if not len(asking):
            break
        left, right = pool.links(method.metric, limits, asking, clusters)
        clusters = np.append(clusters, pool.prior[len(clusters) :])
        if not len(left):
            break
        progress("Merging the duplicates")
        links = distinct_pairs(np.append(links[0], left), np.append(links[1], right))
        if scores is None or len(clusters) > n_counted:
            # Many records of one person would make their own values look common, and so never merge.
            guessed = joined(clusters, pool.namesakes()) if several and not turn else clusters
            scores, n_counted = counted_by(guessed), len(clusters)
        clusters = merge(clusters, links, scores, pool.barriers)
        if several and turn < _RECOUNTS:
            scores = counted_by(clusters)
            clusters = merge(clusters, links, scores, pool.barriers)
        if turn:  # Whoever found only more of themselves may have more still.
            asking = np.flatnonzero(np.bincount(left[clusters[left] == clusters[right]]) >= limits.k)
        else:
            asking = _asking_again(pool, clusters, left)
            reach = np.interp(pool.n_loose + pool.n_people_elsewhere, *_LATER_REACH)
            limits = Limits(_NEIGHBOURS, float(reach) * method.radius, np.inf)
    return assess(pool, clusters, links, scores, cautious=cautious)


def _asking_again(pool: Pool, clusters: np.ndarray, finders: np.ndarray) -> np.ndarray:
    """The fullest row of each cluster that found anyone, and the stored records that were alone until now."""
    active = np.zeros(len(clusters), bool)
    active[clusters[finders]] = True
    asking = active[clusters]
    lone = asking & (np.bincount(pool.prior)[pool.prior] == 1)
    lone[: pool.n_loose] = False
    fullest = _fullest(pool.records, clusters)
    lone[fullest[asking[fullest]]] = True
    return np.flatnonzero(lone)


def _fullest(records: Records, clusters: np.ndarray) -> np.ndarray:
    """The row of each cluster that has most values."""
    order = np.lexsort(((records.sizes()[:, :ID] == 0).sum(axis=1), clusters))
    return order[np.diff(clusters[order], prepend=-1) > 0]
