"""Learns the metric, and how far to search with it, from the pairs that the search itself turns up."""

import numpy as np
from fastid_ext.records import Records

from fastid.learn.listwise import ListLoss
from fastid.learn.pairs import Lists, Trial, search_all
from fastid.learn.transforms import FittedMetric, fit_metric
from fastid.search.metric import Limits, Metric, bases
from fastid.search.registry import Registry

MOST_CANDIDATES = 32

_LEAST_CANDIDATES = 10
_ROUNDS = 3
_ROUND_QUERIES = 1500
_NEIGHBOURS = 10
_LOST_SHARE = 0.0005  # of the matches that could be accepted, left beyond the radius


def levels_of(metric: Metric, queries: Records, rows: np.ndarray, records: Records) -> np.ndarray:
    """How queries[rows[i]] and records[i] compare in each field, with the names whichever way is nearer."""
    kernel, everyone = metric.kernel, np.arange(len(records))
    straight = kernel.distances(queries, rows, records, everyone, variants=False)
    swapped = kernel.distances(queries, rows, records, everyone) < straight
    return kernel.levels(queries, rows, records, everyone, swapped.view(np.uint8)).round().astype(np.uint8)


def learn_metric(
    registry: Registry, matches: Trial, strangers: Records, *, provable: bool, threads: int | None
) -> Metric:
    """Starts by telling `matches` from `strangers` drawn at random, then from the nearest strangers."""
    metric, rows = registry.metric, np.arange(len(matches))
    rungs = [bases(field.comparison, provable=provable) for field in metric.fields]
    same = levels_of(metric, matches.queries, rows, matches.own)
    drawn = levels_of(metric, matches.queries, np.arange(len(strangers)) % len(matches), strangers)

    def fit(different: list[np.ndarray], start: FittedMetric | None) -> tuple[FittedMetric, Metric]:
        levels = np.concatenate([same, *different])
        fitted = fit_metric(
            levels, np.arange(len(levels)) < len(same), rungs, start=start, max_steps=30 * bool(start)
        )
        return fitted, Metric(metric.fields, np.array(fitted.tables), fitted.matrix)

    counted, metric = fit([drawn], None)
    hard = [drawn[:_ROUND_QUERIES]]
    for turn in range(_ROUNDS):
        asking = matches.take(np.arange(turn * _ROUND_QUERIES, (turn + 1) * _ROUND_QUERIES) % len(matches))
        asking = asking.first(len(matches))
        limits = Limits(_NEIGHBOURS, radius_for(metric, matches, 0.002), np.inf)
        found = search_all(
            Registry(metric, registry.segments), asking.queries, limits, threads, hide_self=True
        )
        hard.append(levels_of(metric, asking.queries, found.query_rows, found.records))
        _, metric = fit(hard, counted)
    return metric


def radius_for(metric: Metric, matches: Trial, lost_share: float = _LOST_SHARE) -> float:
    """A radius that leaves out about this share of matches like these."""
    rows = np.arange(len(matches))
    distances = np.sort(metric.kernel.distances(matches.queries, rows, matches.own, rows))
    n_lost = lost_share * len(distances)
    # A few pairs cannot show a far tail, so leave room beyond the last.
    return float(distances[-1 - int(n_lost)] * (1 + 0.06 * max(1 - n_lost / 3, 0)) + 1e-9)


def limits_for(radius: float, lists: Lists, log_odds: np.ndarray) -> Limits:
    """The k and the margin that would have kept every candidate with a fair chance in these lists."""
    chances, _ = ListLoss(lists).probabilities(log_odds)
    counts = np.flatnonzero(chances > 0.05)
    firsts, distances = lists.starts[lists.list_of[counts]], lists.evidence.distances
    ranks, lags = np.append(counts - firsts, 0), np.append(distances[counts] - distances[firsts], 0)
    k = int(np.clip(1.5 * np.quantile(ranks, 0.9995), _LEAST_CANDIDATES, MOST_CANDIDATES))
    return Limits(k, radius, float(max(1.2 * np.quantile(lags, 0.9995), 0.2 * radius)))
