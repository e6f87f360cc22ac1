"""The experiments of Hamer & Dupont, and a real search that checks what they extrapolate."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bench.papers.profiles import Profiles, raw_metric
from bench.papers.tradeoff import Tradeoff
from fastid.estimators.mahalanobis import MahalanobisLearner
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.search.prototypes import choose_prototypes, steps_to, with_prototypes
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.threads import spans
from fastid_ext.text.records import Records

K_S = 20
K_DS = (20, 10, 5, 2.5, 1)
NAMES = tuple(f"k_d = {k_d}" for k_d in K_DS)
THETA, FRR_AT_THETA = 1.5, 0.001  # Every metric is scaled so that these go together.
RADII = np.linspace(0, 4, 1601)

_MOST_HITS = 64
_FEW_PAIRS = 16
_BLOCK_QUERIES = 16  # Their gaps stay in the cache.


class Sizes(NamedTuple):
    """The paper's, by default."""

    test_people: int = 25_000  # Rare false matches are counted over all their pairs,
    crowd: int = 160_000  # and the rarest over their pairs with so many others.
    pairs: int = 250_000  # of each kind
    prototypes: int = 500
    budget: int = 7500
    filtered: tuple[int, int] = (4000, 2000)  # the queries and records on which pruning is measured
    queries: int = 1000  # members, and as many strangers, in the real search


class Measured(NamedTuple):
    """One metric on the test people. `pruning` is the share unfiltered at THETA, by number of prototypes."""

    metric: Metric
    same: np.ndarray
    different: np.ndarray
    tradeoff: Tradeoff
    pruning: dict[int, float]


class Searched(NamedTuple):
    """A real search under the metric `name`. The rates are by population size, then by each of RADII."""

    name: str
    radius: float
    n_compared: float
    effective: tuple[float, float]  # FRR and FAR at that radius
    populations: np.ndarray
    frr: np.ndarray
    far: np.ndarray
    fcr: np.ndarray
    reach: float  # The rates hold up to this radius.


def measure(profiles: Profiles, sizes: Sizes) -> dict[str, Measured]:
    if len(profiles.strangers) < sizes.queries:
        raise SystemExit(
            f"The real search needs {sizes.queries:,} strangers. Make a folder with more queries."
        )
    same = np.arange(2 * sizes.pairs) < sizes.pairs
    train, test = profiles.training_pairs(sizes.pairs), profiles.test_pairs(sizes.pairs)
    # The last members, so that the real search, which asks for the first, is an independent check.
    people = slice(len(profiles.members) - sizes.test_people, len(profiles.members))
    stored, asked = profiles.stored.span(people), profiles.members.span(people)

    learners = {name: MahalanobisLearner(k_s=K_S, k_d=k_d) for name, k_d in zip(NAMES, K_DS, strict=True)}
    learners["equation 4"] = MahalanobisLearner(k_s=K_S, loss="logistic")
    matrices = {name: learner.fit(train, same).matrix_ for name, learner in learners.items()}
    matrices["identity"] = np.eye(train.shape[1]) / train.shape[1]
    results = {}
    for name, matrix in matrices.items():
        distances = np.sqrt(np.einsum("if,if->i", test @ matrix, test))
        # Ties are common, so the scale keeps the pairs at that quantile just inside.
        scale = THETA / np.quantile(distances[same], 1 - FRR_AT_THETA) * (1 - 1e-9)
        metric, distances = raw_metric(matrix * scale**2), distances * scale
        near, far = np.sort(distances[same]), np.sort(distances[~same])
        unfiltered = _unfiltered(metric, profiles.segment, stored, asked, sizes)
        false_matches = _false_matches(metric, stored, asked, far)
        if name != "identity":  # It errs so often that the rarest matches do not matter.
            crowd = profiles.stored.span(slice(sizes.crowd))
            false_matches = _recounted(false_matches, metric, crowd, asked, near[-1])
        tradeoff = Tradeoff(
            RADII, 1 - _share_within(near), false_matches, unfiltered[sizes.prototypes], sizes.prototypes
        )
        pruning = {count: float(np.interp(THETA, RADII, shares)) for count, shares in unfiltered.items()}
        results[name] = Measured(metric, near, far, tradeoff, pruning)
    return results


def populations_up_to(largest: int) -> np.ndarray:
    return np.unique(np.rint(np.geomspace(max(largest // 40, 1), largest, 150))).astype(int)


def plans(measured: Measured, populations: np.ndarray, budget: int) -> np.ndarray:
    """The fields of a Plan, for each population."""
    return np.array([measured.tradeoff.plan(population, budget) for population in populations])


def best_name(results: Mapping[str, Measured], population: int, budget: int) -> str:
    """The k_d with the best effective F1. A tie goes to the higher."""
    return max(NAMES, key=lambda name: results[name].tradeoff.plan(population, budget).effective_f1)


def search(profiles: Profiles, results: dict[str, Measured], sizes: Sizes) -> Searched:
    """Searches a whole population with the prototype filter, at the best metric and radius for its size."""
    population, first = len(profiles.stored), slice(sizes.queries)
    name = best_name(results, population, sizes.budget)
    metric, tradeoff = results[name].metric, results[name].tradeoff
    plan = tradeoff.plan(population, sizes.budget)
    radius = min(plan.best_radius, plan.max_radius)
    queries = Records.concatenate([profiles.members.span(first), profiles.strangers.span(first)])
    segment = profiles.segment

    # The first rows are a smaller registry, so one search gives the rates at every size.
    populations = np.unique(np.maximum(population // np.array([100, 10, 1]), sizes.queries))
    reach = float(RADII[tradeoff.far(population) <= 0.6][-1])
    found = _retriever(metric, segment).search(queries, Limits(_MOST_HITS, reach, np.inf))
    frr, far, fcr = np.stack([_rates(found, population) for population in populations], axis=1)

    filtered = _retriever(metric, with_prototypes(segment, metric, sizes.prototypes, threads=1), "prototypes")
    found = filtered.search(queries, Limits(_MOST_HITS, radius, np.inf))
    effective = tuple(_rates(found, population)[:2, -1].tolist())
    return Searched(
        name, radius, found.n_compared / len(queries), effective, populations, frr, far, fcr, reach
    )


def _retriever(metric: Metric, segment: Segment, engine: str = "auto") -> Retriever:
    return Retriever(metric, Registry(metric.fields, [segment]), engine)


def _share_within(distances: np.ndarray, total: int | None = None) -> np.ndarray:
    return np.searchsorted(np.sort(distances), RADII, "right") / (total or len(distances))


def _rates(found: Candidates, population: int) -> np.ndarray:
    """FRR, FAR and FCR. The first half of the queries are members, and query i is the person in row i."""
    n_members, hits = (len(found.starts) - 1) // 2, np.flatnonzero(found.places[:, 1] < population)
    asked, firsts = np.unique(found.query_rows[hits], return_index=True)
    distances, rows, member = found.distances[hits[firsts]], found.places[hits[firsts], 1], asked < n_members
    accepted, far, fcr = (
        _share_within(distances[kind], n_members) for kind in (member, ~member, member & (rows != asked))
    )
    return np.array([1 - accepted, far, fcr])


def _false_matches(metric: Metric, stored: Records, asked: Records, drawn: np.ndarray) -> np.ndarray:
    """Rare false matches are counted over all pairs of test people, and common ones over those `drawn`."""
    reach = min(drawn[len(drawn) // len(stored) // 2], RADII[-1])  # about one for every two queries
    retriever = _retriever(metric, Segment.build(metric.fields, stored))
    found = retriever.search(asked, Limits(4 * _MOST_HITS, reach, np.inf), hide_self=True)
    rare = _share_within(found.distances, len(stored) * (len(stored) - 1))
    return np.maximum(rare, _share_within(drawn) * (reach < RADII))


def _recounted(rough: np.ndarray, metric: Metric, crowd: Records, asked: Records, most: float) -> np.ndarray:
    """Among millions, θ* hangs on a handful of the test people's pairs. So that far, count among more."""
    end = max(int(np.sum((rough * len(asked) ** 2 < _FEW_PAIRS) & (most >= RADII))) - 1, 0)
    retriever = _retriever(metric, Segment.build(metric.fields, crowd, threads=1))
    found = retriever.search(asked, Limits(4 * _MOST_HITS, RADII[end], np.inf), hide_self=True)
    counted = _share_within(found.distances, len(asked) * len(crowd))
    return np.minimum(counted + (rough - rough[end]).clip(0), 1)


def _unfiltered(
    metric: Metric, registry: Segment, stored: Records, asked: Records, sizes: Sizes
) -> dict[int, np.ndarray]:
    """By number of prototypes, the share of other people's records that equation 3 keeps at each radius.

    The prototypes and their table are the engine's: distances are rounded down to whole steps of one byte,
    so a gap of g steps proves only g - 1 of them.
    """
    n_queries, n_records = sizes.filtered
    chosen, step = choose_prototypes(registry, metric, sizes.prototypes)
    parts = [asked.span(slice(n_queries)), stored.span(slice(n_queries, n_queries + n_records))]
    segment = Segment.build(metric.fields, Records.concatenate([*parts, registry.take(chosen)]))
    rows = range(n_queries + n_records, segment.n_rows)
    table = np.array([steps_to(segment, metric, step, row)[: rows.start] for row in rows], np.int16)
    counts = [count for count in (5, 10, 20, 50, 100, 200) if count < sizes.prototypes]
    tallies = {count: np.zeros(256) for count in (*counts, sizes.prototypes)}
    for block in spans(n_queries, _BLOCK_QUERIES):
        gaps = np.zeros((1, n_records), np.int16)
        for count, steps in enumerate(table, 1):
            gaps = np.maximum(gaps, np.abs(steps[:n_queries][block, None] - steps[n_queries:]))
            if count in tallies:
                tallies[count] += np.bincount(gaps.ravel(), minlength=256)
    widest = np.minimum(RADII / step + 1, 255).astype(int)
    return {count: tally.cumsum()[widest] / tally.sum() for count, tally in tallies.items()}
