"""Learns the metric, and how far to search with it, from the pairs that the search itself turns up."""

import numpy as np

from fastid.estimators.losses import balanced
from fastid.estimators.transforms import FittedMetric, fit_metric
from fastid.fields.records import ID
from fastid.model.reach import Reach
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric, bases
from fastid.store.registry import Registry
from fastid.training.pairs import LabelledPairs, Lists
from fastid_ext.score.reach import N_STEPS, spans_of
from fastid_ext.text.records import Records

MOST_CANDIDATES = 32

_LEAST_CANDIDATES = 10
_FEW_FIELDS = 3  # With so few, the others cannot make up for one that is more than two slips off.
_ROUND_QUERIES = 1000
_NEIGHBOURS = 10
_RELATIVES = 2
_LEAST_WEIGHT = 0.002
_SPARSE_LOST_SHARE = 0.01
_MOST_REACH = 0.9
_USUAL_SHARE = 0.98  # of the real queries are not sparse
_MATCH_WEIGHT = 20  # The search must reach nearly every match, and can afford a few strangers.
# By the registry's size, the share of the matches that could be accepted that is left beyond the radius.
_LOST_SHARES = (100_000, 1_000_000, 10_000_000), (0.0005, 0.0025, 0.003)
# Likewise, a further share for each member who is missed anyway. It halves the time of a million full names.
_SPARE_SHARES = (200_000, 1_000_000), (0.0, 0.04)
# Likewise, the share of the likely links. The last few would take as long as all the others.
_LOST_LINKS = (20_000, 200_000), (0.0, 0.007)


def levels_of(metric: Metric, queries: Records, rows: np.ndarray, records: Records) -> np.ndarray:
    """How queries[rows[i]] and records[i] compare in each field."""
    return metric.kernel.levels(queries, rows, records, np.arange(len(records))).round().astype(np.uint8)


def learn_metric(
    registry: Registry,
    matches: LabelledPairs,
    strangers: Records,
    k_d: float,
    *,
    provable: bool,
    threads: int | None,
    n_rounds: int = 3,
) -> Metric:
    """Starts by telling `matches` from `strangers` drawn at random, then from the nearest strangers.

    `provable` makes the metric cheap to search, for when a forest decides: see `bases`.
    """
    metric, rows = Metric.untrained(registry.fields), np.arange(len(matches))
    rungs = [
        bases(field.comparison, provable=provable and len(metric.fields) > _FEW_FIELDS)
        for field in metric.fields
    ]
    same = levels_of(metric, matches.queries, rows, matches.own)
    drawn = levels_of(metric, matches.queries, np.arange(len(strangers)) % len(matches), strangers)

    def fit(different: list[np.ndarray], start: FittedMetric | None) -> tuple[FittedMetric, Metric]:
        levels = np.concatenate([same, *different])
        is_same = np.arange(len(levels)) < len(same)
        weights = balanced(is_same) * np.where(is_same & bool(start) & provable, _MATCH_WEIGHT, 1)
        steps = 30 * bool(start)
        fitted = fit_metric(levels, is_same, rungs, weights=weights, k_d=k_d, start=start, max_steps=steps)
        return fitted, Metric(metric.fields, np.array(fitted.tables), fitted.matrix)

    counted, metric = fit([drawn], None)
    hard = [drawn[:_ROUND_QUERIES]]
    for turn in range(n_rounds):
        asking = matches.take((turn * _ROUND_QUERIES + rows[:_ROUND_QUERIES]) % len(matches))
        searched = Retriever(metric, registry)
        limits = Limits(_NEIGHBOURS, radius_for(searched, matches), np.inf)
        found = searched.search_all(asking.queries, limits, threads, hide_self=True)
        levels = levels_of(metric, asking.queries, found.query_rows, found.records)
        # The very nearest are often relatives. They cost the search nothing, and the forest rejects them.
        ranks = np.arange(len(levels)) - found.starts[found.query_rows]
        hard.append(levels[ranks >= _RELATIVES * provable])
        _, metric = fit(hard, counted)
    # A field that adds nothing to a full query may be all that a sparse one has.
    floor = _LEAST_WEIGHT * metric.matrix.sum() / len(metric.fields) ** 2
    return Metric(metric.fields, metric.tables, metric.matrix + floor)


def radius_for(retriever: Retriever, matches: LabelledPairs, missed: float = 0.0) -> float:
    """A radius that reaches nearly all matches like these. The last few cost most in a large registry."""
    rows = np.arange(len(matches))
    distances = np.sort(retriever.metric.kernel.distances(matches.queries, rows, matches.own, rows))
    n_lost = _lost_share(retriever.registry.n_records, missed) * len(distances)
    # A few pairs cannot show a far tail, so leave room beyond the last.
    return float(distances[-1 - int(n_lost)] * (1 + 0.06 * max(1 - n_lost / 3, 0)) + 1e-9)


def link_radius_for(retriever: Retriever, pairs: LabelledPairs, likely: np.ndarray) -> float | None:
    """A radius for a table's search of itself, in which a record that misses one link has its others."""
    lost, rows = float(np.interp(retriever.registry.n_records, *_LOST_LINKS)), np.flatnonzero(likely)
    if not lost or not len(rows):
        return None
    distances = retriever.metric.kernel.distances(pairs.queries, rows, pairs.own, rows)
    return float(np.quantile(distances, 1 - lost, method="higher") + 1e-9)


def reach_for(metric: Metric, radius: float, queries: Records, matches: LabelledPairs) -> Reach:
    """What is sparse beside the real `queries`, and how far beyond the radius sparse `matches` lie."""
    lacking = queries.sizes()[:, :ID] == 0
    surprises = -np.log((lacking.sum(axis=0) + 0.5) / (len(lacking) + 1))
    usual = float(np.quantile((lacking * surprises).sum(axis=1), _USUAL_SHARE, method="lower")) + 1e-6
    rows, reach = np.arange(len(matches)), np.zeros(N_STEPS)
    distances = metric.kernel.distances(matches.queries, rows, matches.own, rows)
    least, most, steps = spans_of(metric.kernel, matches.queries.sizes()[:, :ID] > 0)
    shares = (distances > radius) * ((distances - least) / np.maximum(most - least, 1e-300) + 1e-3)
    for step in range(N_STEPS):
        if (steps == step).any():
            reach[step] = np.quantile(shares[steps == step], 1 - _SPARSE_LOST_SHARE, method="higher")
    reach[-1] = max(reach[-1], 1e-3)
    # Short of the whole way, the search can still prove its result from lists.
    return Reach(surprises, usual, np.minimum(np.maximum.accumulate(reach), _MOST_REACH))


def limits_for(retriever: Retriever, matches: LabelledPairs, lists: Lists, log_odds: np.ndarray) -> Limits:
    """Those that would have kept nearly every match, and every candidate with a fair chance in the lists."""
    chances, _ = lists.loss().probabilities(log_odds)
    missed = 1 - float(chances[lists.right].sum() / lists.known.sum())
    radius = radius_for(retriever, matches, missed)
    counts = np.flatnonzero(chances > 0.05)
    firsts, distances = lists.starts[lists.list_of[counts]], lists.evidence.distances
    ranks, lags = np.append(lists.ranks[counts], 0), np.append(distances[counts] - distances[firsts], 0)
    kept = 1 - _lost_share(retriever.registry.n_records, missed)
    k = int(np.clip(1.5 * np.quantile(ranks, kept), _LEAST_CANDIDATES, MOST_CANDIDATES))
    return Limits(k, radius, float(max(1.2 * np.quantile(lags, kept), 0.2 * radius)))


def _lost_share(n_records: int, missed: float) -> float:
    return float(np.interp(n_records, *_LOST_SHARES) + missed * np.interp(n_records, *_SPARE_SHARES))
