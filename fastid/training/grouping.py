"""Finds the duplicates in a registry with no labels, so that they can stand in for labels.

Left in the registry they would pass for strangers who are just like a member, and teach that no likeness
proves anything.
"""

from typing import NamedTuple

import numpy as np

from fastid.events import progress
from fastid.fields.noise import damage
from fastid.fields.records import ID
from fastid.resolve.constraints import Facts
from fastid.resolve.groups import Links, distinct, distinct_pairs, given_clusters
from fastid.resolve.partition import partition
from fastid.resolve.scoring import CachedScores, PairScores
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.store.registry import Registry
from fastid.training.budget import K_DS
from fastid.training.census import Census
from fastid.training.kinship import Kinship
from fastid.training.metric import learn_metric, radius_for
from fastid.training.pairs import LabelledPairs
from fastid.training.trainer import Trainer
from fastid_ext.text.records import Records

_SIMULATED_PAIRS = 1500
_PROBES = 3000
_NEIGHBOURS = 8
_MOST_STEPS = 3  # from a record to a duplicate, and on to that one's
_MOST_QUERIES_A_PERSON = 20
_FEW_DUPLICATES = 0.01  # to a record: too few to mislead about the queries


class Grouped(NamedTuple):
    """The places of the records that repeat another, each beside that one, and a record each of some people."""

    repeats: np.ndarray
    pairs: LabelledPairs
    people: Records
    kinship: Kinship


def group(trainer: Trainer, registry: Registry, n_seeds: int, queries: Records | None) -> Grouped:
    """Around `n_seeds` records and the queries. The trainer's registry begins with `registry`'s segments."""
    progress("Looking for duplicates and relatives")
    rng, threads = trainer.rng, trainer.threads
    kinship, retriever, limits = _first_guess(trainer, registry.n_records)
    census = Census(retriever, limits, registry.places(), rng, threads)
    drawn, weights = census.pairs(_PROBES)
    evidence = trainer.describe(*map(census.records, drawn))
    kinship = kinship.fitted(evidence, weights, min(_PROBES, registry.n_records))

    # With logistic noise added, a pair passes 0 as often as it is one person's.
    def draw(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        log_odds = kinship.log_odds(trainer.describe(census.records(left), census.records(right)))
        return log_odds + rng.logistic(size=len(left))

    seeds = asking = np.arange(min(n_seeds, registry.n_records))
    if queries is not None and kinship.duplicates > _FEW_DUPLICATES and len(seeds) < registry.n_records:
        asking = distinct(np.append(seeds, census.nearest(queries, 2)[1]))
    scores = CachedScores(draw, 1)
    likely = kinship.log_odds(evidence) > 0
    links = _links_around(census, asking, (drawn[0][likely], drawn[1][likely]), scores)

    rows, local = np.unique(np.concatenate([seeds, *links]), return_inverse=True)
    records, (left, right) = census.records(rows), np.split(local[len(seeds) :], 2)
    tied = given_clusters(records)
    clusters = partition(
        tied, (left, right), lambda a, b: scores(rows[a], rows[b]), Facts.of(tied).constraints, 0
    )
    repeats = np.flatnonzero(
        np.isin(clusters, clusters[clusters != tied]) & (clusters != np.arange(len(rows)))
    )
    by_person = repeats[np.argsort(clusters[repeats], kind="stable")]
    ranks = np.arange(len(repeats)) - clusters[by_person].searchsorted(clusters[by_person])
    asked = rng.permutation(by_person[ranks < _MOST_QUERIES_A_PERSON])
    return Grouped(
        census.places[rows[repeats]],
        LabelledPairs.of(records.take(asked), records.take(clusters[asked])),
        records.take(np.setdiff1d(np.arange(len(seeds)), repeats)),
        kinship,
    )


def _first_guess(trainer: Trainer, n_records: int) -> tuple[Kinship, Retriever, Limits]:
    """From the registry's values and simulated mistakes alone."""
    fields, rng, registry = trainer.fields, trainer.rng, trainer.registry
    own = registry.sample(_SIMULATED_PAIRS, rng)
    own = own.take(np.arange(_SIMULATED_PAIRS) % len(own))
    simulated, donors = LabelledPairs.of(damage(own, fields, rng), own), own.take(rng.permutation(len(own)))
    kinship = Kinship.guess(
        fields,
        n_records,
        (own.sizes()[:, :ID] > 0).mean(axis=0),
        trainer.describe(simulated.queries, own),
        trainer.by_chance(own),
        [trainer.describe(each.invent(own, donors, fields, rng), own) for each in trainer.look_alikes],
    )
    metric = learn_metric(
        registry, simulated, trainer.strangers, K_DS[0], provable=True, threads=trainer.threads, n_rounds=0
    )
    retriever = Retriever(metric, registry)
    return kinship, retriever, Limits(_NEIGHBOURS, 1.1 * radius_for(retriever, simulated), np.inf)


def _links_around(census: Census, asking: np.ndarray, known: Links, scores: PairScores) -> Links:
    parts, asked = [np.array(known)], asking
    for _ in range(_MOST_STEPS):
        which, found = census.nearest(census.records(asking), _NEIGHBOURS)
        pairs = np.array(distinct_pairs(asking[which], found))
        parts.append(pairs[:, scores(*pairs) > 0])
        asking = np.setdiff1d(np.hstack(parts), asked)
        asked = np.append(asked, asking)
        if not len(asking):
            break
    return distinct_pairs(*np.hstack(parts))
