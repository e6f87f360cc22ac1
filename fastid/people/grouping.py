"""From cleaned records to clusters: what is known already, then the search and the merges."""

from dataclasses import dataclass

import numpy as np

from fastid.events import progress, warn
from fastid.people.links import CachedScores, Grouped, PairFeatures, first_equal
from fastid.people.merging import (
    NO_LINKS,
    Links,
    PairScores,
    confidence,
    distinct_pairs,
    merge,
    named_by_first,
)
from fastid.people.unlabelled import Method, UnlabelledLearner
from fastid.schema.noise import invent
from fastid.schema.reader import ENTITY, ID, column_of
from fastid.schema.schema import Schema
from fastid.score.learned import Learned
from fastid.score.rivals import Policy
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.searcher import Searcher
from fastid.training.unlabelled import Marks
from fastid_ext.records import Records

_LEAST_RECORDS = 300  # A shorter table is filled up with invented people, so that a value can be rare in it.
_NEIGHBOURS = 4
_MARGIN = 0.12  # of the radius
_LATER_REACH = (100_000, 1_000_000), (1.0, 0.65)  # by the table's size, as a share of the radius
_MOST_SEARCHES = 5
_RECOUNTS = 2
_WEAK_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Known:
    """What the user has settled: pairs of rows that are one person or two, and pairs to learn from."""

    together: Links
    apart: Links
    marks: Marks | None = None


def group(
    fields: Schema, records: Records, known: Known, learned: Learned | None, seed: int, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each record, the first row of its cluster, and the probability that it belongs there."""
    rows = np.arange(len(records))
    prior = _known_clusters(records, known.together)
    settled = np.bincount(prior, minlength=len(rows))[prior] > 1
    named = settled.copy()
    named[np.concatenate(known.apart)] = True

    # Many copies of a record would each find all the others. Two are searched, and the rest go as they do.
    firsts = first_equal(records.take(rows, range(records.width + ID)), unique=named)
    stand_ins = np.where(firsts == rows, rows, named_by_first(np.where(firsts == rows, len(rows), firsts)))
    kept = np.flatnonzero(stand_ins == rows)
    place = np.searchsorted(kept, stand_ins)

    searched = records.take(kept)
    if len(kept) < _LEAST_RECORDS:
        searched = Records.concatenate([searched, invent(fields, _LEAST_RECORDS - len(kept), seed)])
    grouped = Grouped(fields, searched, np.arange(len(searched)), threads)
    del searched
    if learned:
        method = _apply(learned, grouped)
    else:
        method = UnlabelledLearner(grouped, len(kept), known.marks, seed).learn()
    apart = place[known.apart[0]], place[known.apart[1]]
    clusters, probabilities = _cluster(grouped, method, place[prior[kept]], apart)

    follows = (stand_ins == rows) | (clusters[place] == clusters[place[firsts]])
    probabilities = np.where(settled, 1.0, probabilities[place])
    # Without names or other words, learning from the table alone can be confidently wrong.
    blind = not learned and not any(field.is_words for field in fields)
    if blind or probabilities.mean() < _WEAK_CONFIDENCE:
        warn(
            "These fields cannot tell people apart well, so many clusters are guesses. More fields, such as "
            "a name or a date of birth, would help, and so would labels (--train)."
        )
    return np.where(follows, kept[clusters[place]], rows), probabilities


def _apply(learned: Learned, grouped: Grouped) -> Method:
    """A model expects one record a person, so values are counted again by cluster as the clusters grow."""
    rows, calibration = np.arange(len(grouped.records)), learned.calibration
    searcher = Searcher.of(learned, Retriever(learned.metric, grouped.registry), Policy())

    def recount(clusters: np.ndarray) -> PairScores:
        n_people = int((clusters == rows).sum())
        features = PairFeatures(
            grouped, searcher._replace(count_scale=calibration.n_records / n_people), clusters
        )
        crowding = np.log(calibration.crowding(n_people))
        return lambda left, right: learned.scorer.log_odds(features(left, right)) - crowding

    return Method(learned.metric, learned.limits.radius, recount(rows), recount)


def _cluster(
    grouped: Grouped, method: Method, clusters: np.ndarray, apart: Links
) -> tuple[np.ndarray, np.ndarray]:
    """`clusters` covers the real records, which come before any invented ones."""
    scores, rows = CachedScores(method.log_odds, grouped.threads), np.arange(len(clusters))
    invented, links = np.arange(len(rows), len(grouped.records)), NO_LINKS
    # A search that stops just past the nearest is cheap, and joins most duplicates. The later ones look
    # for the other pieces of a cluster, from one record of each.
    asking, limits = rows, Limits(_NEIGHBOURS, method.radius, _MARGIN * method.radius)
    for turn in range(_MOST_SEARCHES):
        if turn:
            grouped = Grouped(
                method.metric.fields, grouped.records, np.append(clusters, invented), grouped.threads
            )
        left, right = grouped.links(method.metric, limits, asking)
        left, right = left[right < len(rows)], right[right < len(rows)]
        progress("Merging the duplicates")
        links = distinct_pairs(np.append(links[0], left), np.append(links[1], right))
        clusters = merge(clusters, links, scores, apart)
        if method.recount and turn < _RECOUNTS:
            scores = CachedScores(method.recount(np.append(clusters, invented)), grouped.threads)
            clusters = merge(clusters, links, scores, apart)
        if turn:  # Whoever found only more of themselves may have more still.
            asking = np.flatnonzero(np.bincount(left[clusters[left] == clusters[right]]) == limits.k)
        else:
            asking = np.intersect1d(_fullest(grouped.records, clusters), left)
            limits = Limits(_NEIGHBOURS, float(np.interp(len(rows), *_LATER_REACH)) * method.radius, np.inf)
        if not len(asking):
            break
    return clusters, confidence(clusters, links, scores)


def _fullest(records: Records, clusters: np.ndarray) -> np.ndarray:
    """The row of each cluster that has most values."""
    n_missing = (records.sizes()[: len(clusters), :ID] == 0).sum(axis=1)
    order = np.lexsort((n_missing, clusters))
    return order[np.diff(clusters[order], prepend=-1) > 0]


def _known_clusters(records: Records, together: Links) -> np.ndarray:
    """The clusters that the column of entities and the pairs marked the same make."""
    rows, entities = np.arange(len(records)), column_of(records, ENTITY)
    clusters = first_equal(entities, unique=entities.sizes()[:, 0] == 0)
    if not len(together[0]):
        return clusters
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.append(rows, together[0]), np.append(clusters, together[1])
    graph = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(rows),) * 2)
    return named_by_first(connected_components(graph, directed=False)[1])
