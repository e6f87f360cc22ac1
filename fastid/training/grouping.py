"""Finds the duplicates in a registry with no labels, so that they can stand in for labels.

Left in the registry they would pass for strangers who are just like a member, and teach that no likeness
proves anything.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastid.events import progress
from fastid.fields.noise import damage
from fastid.fields.records import ID
from fastid.model.rivals import chance_of
from fastid.resolve.constraints import Facts
from fastid.resolve.echoes import hints_from_echoes
from fastid.resolve.groups import Links, distinct, distinct_pairs, given_clusters
from fastid.resolve.partition import partition
from fastid.resolve.scoring import LEAST_ODDS, CachedScores, PairScores, evidence_within
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.store.registry import Registry
from fastid.training.budget import K_DS
from fastid.training.census import Census
from fastid.training.kinship import Kinship
from fastid.training.metric import learn_metric, radius_for
from fastid.training.pairs import LabelledPairs, Lists
from fastid.training.trainer import MOST_QUERIES, Trainer
from fastid_ext.text.records import Records

_SIMULATED_PAIRS = 1500
_PROBES = 3000
_NEIGHBOURS = 8
_MOST_STEPS = 3  # from a record to a duplicate, and on to that one's
_MOST_QUERIES_A_PERSON = 20
# Beside queries, a registry is taken to hold each person once, unless a record has so many duplicates of such
# log-odds. Fewer mislead little, and are as likely to be namesakes, who should teach caution.
_FEW_DUPLICATES, _CLEAR = 0.05, 2.0
_DOUBTFUL = 4.5  # in log-odds, either way
# The resolver's odds of a repeat run higher than these, as a record meets only those before it. More keeps
# more twins apart, but a list with no births then states too many errors, and misses those who moved.
_SEEN_BEFORE = 1.2
_DRAWS, _MOST_DRAWS = 6, 6000  # of each doubtful pair, and of all


class Doubts(NamedTuple):
    """Pairs of records, and the log-odds that a scorer should give each.

    A forest that met such a pair once, as a match or as a stranger, would be sure of it.
    """

    records: Records  # the first of each pair, and then the second
    log_odds: np.ndarray

    def drawn(self, trainer: Trainer) -> Lists:
        """Each several times, and a match as often as it is likely to be."""
        n_pairs, counts = len(self.log_odds), trainer.registry.count(self.records, words=True)
        pairs = np.tile(np.arange(n_pairs), _DRAWS)
        chances = (np.arange(len(pairs)) // max(n_pairs, 1) + trainer.rng.random(n_pairs)[pairs]) / _DRAWS
        evidence = evidence_within(trainer.describing, self.records, counts, pairs, n_pairs + pairs)
        return replace(Lists.of_pairs(evidence, chances < chance_of(self.log_odds[pairs])), people=pairs)


class Grouped(NamedTuple):
    """The places of the records that repeat another, each beside that one, and some people's one record."""

    repeats: np.ndarray
    pairs: LabelledPairs
    people: Records
    doubts: Doubts
    kinship: Kinship
    odds: float  # of a repeat, by which a scorer's odds that two records are one person are multiplied


def group(trainer: Trainer, registry: Registry, n_seeds: int, queries: Records | None) -> Grouped | None:
    """Around `n_seeds` records and the queries. The trainer's registry begins with `registry`'s segments."""
    progress("Looking for duplicates and relatives")
    rng, threads = trainer.rng, trainer.threads
    kinship, retriever, limits = _first_guess(trainer, registry.n_records)
    census = Census(retriever, limits, registry.places(), rng, threads)
    drawn, weights, is_near = census.pairs(_PROBES)
    evidence, n_probes = trainer.describe(*map(census.records, drawn)), min(_PROBES, registry.n_records)
    kin, hints = np.flatnonzero(is_near & kinship.are_close(evidence)), np.zeros(len(weights))
    sides = census.records(np.append(drawn[0][kin], drawn[1][kin]))
    hints[kin] = hints_from_echoes(trainer.fields, drawn[0][kin], sides, evidence.outcomes[kin], n_probes)
    kinship = kinship.fitted(evidence, weights, n_probes, hints)
    log_odds = kinship.log_odds(evidence)
    if queries is not None and weights[log_odds > _CLEAR].sum() < _FEW_DUPLICATES:
        return None

    def judge(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return kinship.log_odds(trainer.describe(census.records(left), census.records(right)))

    if trainer.n_queries < MOST_QUERIES:  # In a large registry, no more are sought than will be learned from.
        n_seeds = int(np.clip(trainer.n_queries / kinship.duplicates, _PROBES, n_seeds))
    seeds = asking = np.arange(min(n_seeds, registry.n_records))
    if queries is not None and len(seeds) < registry.n_records:
        asking = distinct(np.append(seeds, census.nearest(queries, 2)[1]))
    # With logistic noise added, a pair passes 0 as often as it is one person's.
    judged = CachedScores(judge, 1)
    scores = CachedScores(lambda left, right: judged(left, right) + rng.logistic(size=len(left)), 1)
    links, met = _links_around(census, asking, (drawn[0][log_odds > 0], drawn[1][log_odds > 0]), scores)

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
    doubtful = rng.permutation(np.flatnonzero(np.abs(judged(*met)) < _DOUBTFUL))[: _MOST_DRAWS // _DRAWS]
    met = met[0][doubtful], met[1][doubtful]
    odds = max(kinship.duplicates * (1 - len(repeats) / len(rows)), LEAST_ODDS)
    return Grouped(
        census.places[rows[repeats]],
        LabelledPairs.of(records.take(asked), records.take(clusters[asked])),
        records.take(np.setdiff1d(np.arange(len(seeds)), repeats)),
        Doubts(census.records(np.concatenate(met)), judged(*met) - np.log(_SEEN_BEFORE * odds)),
        kinship,
        odds,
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


def _links_around(
    census: Census, asking: np.ndarray, known: Links, scores: PairScores
) -> tuple[Links, Links]:
    """The links that lead on from some rows, and all the pairs that were met."""
    parts, met, asked = [np.array(known)], [], asking
    for _ in range(_MOST_STEPS):
        which, found = census.nearest(census.records(asking), _NEIGHBOURS)
        pairs = np.array(distinct_pairs(asking[which], found))
        met.append(pairs)
        parts.append(pairs[:, scores(*pairs) > 0])
        asking = np.setdiff1d(np.hstack(parts), asked)
        asked = np.append(asked, asking)
        if not len(asking):
            break
    return distinct_pairs(*np.hstack(parts)), distinct_pairs(*np.hstack(met))
