"""Fits a model to the time budget of Hamer & Dupont.

A smaller radius lets the search skip more records, so a budget sets a greatest radius, θ_max. Where that is
below the best threshold θ*, members are lost, and a metric that separates worse but prunes better may win.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastid.errors import InputError
from fastid.events import notice, progress, warn
from fastid.model.calibration import RIGHT, f1_of
from fastid.model.decision import Judge
from fastid.model.learned import Learned
from fastid.search.budget import check_budget, max_radius
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.search.prototypes import retriever_for
from fastid.store.registry import Registry
from fastid.training.pairs import LabelledPairs

K_DS = (10.0, 20.0, 5.0, 2.5, 1.0)  # The first is what training uses without a budget.

_PLANNING_QUERIES = 2000

_fitted: WeakKeyDictionary[Registry, dict[tuple[Learned, float, str], Learned]] = WeakKeyDictionary()


class Plan(NamedTuple):
    """θ* with its F1, and θ_max with the F1 at the lesser of the two. θ_max is NaN if no radius fits."""

    best_radius: float
    best_f1: float
    max_radius: float
    effective_f1: float


def plan(radii: np.ndarray, frr: np.ndarray, far: np.ndarray, max_radius: float) -> Plan:
    """From the error rates at rising radii."""
    f1 = f1_of(1 - frr, far)
    affordable = f1[radii <= max_radius]
    return Plan(float(radii[f1.argmax()]), float(f1.max()), max_radius, float(affordable.max(initial=0.0)))


def within_budget(
    learned: Learned, registry: Registry, budget: float | None, engine: str = "auto"
) -> Learned:
    """The model with a radius that keeps within the budget, and the error rates that follow from it."""
    check_budget(budget)
    if budget is None:
        return learned
    known, key = _fitted.setdefault(registry, {}), (learned, budget, engine)
    if key not in known:
        radius = max_radius(retriever_for(learned.metric, registry, engine), learned.limits, budget)
        if np.isnan(radius):
            raise InputError(
                f"A budget of {budget:,g} distances a query is too small for this search of "
                f"{registry.n_records:,} records at any radius. Raise it"
                + ("." if engine == "auto" else ", or use the engine 'auto'.")
            )
        known[key] = learned if radius == learned.limits.radius else _narrowed(learned, radius)
    if known[key] is not learned:
        before, after = (Judge(each, registry.n_records).rates for each in (learned, known[key]))
        warn(
            f"The budget of {budget:,g} distances a query cuts the radius from {learned.limits.radius:.3g} "
            f"to {known[key].limits.radius:.3g}. Expect to miss {after.frr:.2%} of the members instead of "
            f"{before.frr:.2%}, and to accept {after.far:.2%} of the strangers instead of {before.far:.2%}."
        )
    return known[key]


def choose_metric(
    fit: Callable[[float], Metric],
    limits_of: Callable[[Metric], Limits],
    registry: Registry,
    matches: LabelledPairs,
    budget: float | None,
    threads: int | None = None,
) -> Metric:
    """Of the metrics that `fit` gives for each k_d, the one with the best effective F1 in this registry.

    `limits_of` says how far a metric would search if time were free. The usual k_d is kept, and no other is
    fitted, when the budget allows that much.
    """
    check_budget(budget)
    if budget is None:
        return fit(K_DS[0])
    pairs, tried = matches.first(_PLANNING_QUERIES), dict[float, tuple[Metric, Plan]]()
    for k_d in K_DS:
        progress("Trying metrics against the budget", len(tried), len(K_DS))
        metric = fit(k_d)
        searched, limits = Retriever(metric, registry), limits_of(metric)
        radius = max_radius(searched, limits, budget)
        if radius == limits.radius and not tried:
            return metric
        tried[k_d] = metric, _measured_plan(searched, pairs, limits, radius, threads)
    best = max(tried, key=lambda k_d: tried[k_d][1].effective_f1)
    scores = ", ".join(f"{tried[k_d][1].effective_f1:.3f} at {k_d:g}" for k_d in sorted(tried))
    notice(f"Within the budget, k_d = {best:g} does best. By distance alone, F1 is {scores}.")
    return tried[best][0]


def _measured_plan(
    retriever: Retriever, pairs: LabelledPairs, limits: Limits, radius: float, threads: int | None
) -> Plan:
    """FAR is measured on the labelled queries with their people hidden, so relatives count."""
    rows = np.arange(len(pairs))
    own = np.sort(retriever.metric.kernel.distances(pairs.queries, rows, pairs.own, rows))
    others = retriever.search_all(pairs.queries, limits._replace(k=1), threads, hide_self=True).distances
    radii = np.unique(np.append(own[own <= limits.radius], 0.0))
    found, far = (np.searchsorted(each, radii, "right") / len(pairs) for each in (own, np.sort(others)))
    return plan(radii, 1 - found, far, radius)


def _narrowed(learned: Learned, radius: float) -> Learned:
    """No query searches further. A held-out one whose best candidate lies beyond counts as having none."""
    old, bands = learned.calibration, learned.bands
    kept = old.held_out.distances <= radius
    lost = int((old.held_out.truths[~kept] == RIGHT).sum()) / old.n_members
    return replace(
        learned,
        limits=learned.limits._replace(radius=radius),
        calibration=replace(old, held_out=old.held_out.take(kept), recall=max(old.recall - lost, 0.0)),
        reach=replace(learned.reach, shares=0 * learned.reach.shares),
        bands=replace(bands, masked=bands.masked.take(bands.masked.distances <= radius)),
    )
