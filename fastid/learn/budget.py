"""The time budget of Hamer & Dupont: at most so many distance computations a query, on average.

A smaller radius lets the search skip more records, so a budget sets a greatest radius, θ_max. Where that is
below the best threshold θ*, members are lost, and a metric that separates worse but prunes better may win.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastid.decide.decision import Judge
from fastid.decide.learned import Learned
from fastid.decide.rates import RIGHT, f1_of
from fastid.errors import InputError
from fastid.events import notice, progress, warn
from fastid.learn.pairs import Trial
from fastid.search.metric import Limits, Metric
from fastid.search.registry import Registry
from fastid.threads import spans

K_DS = (10.0, 20.0, 5.0, 2.5, 1.0)  # The first is what training uses without a budget.

_PROBES = 256
_HALVINGS = 10
_TRIAL_QUERIES = 2000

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


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """One metric measured on pairs, which tells how it would fare in a population of any size.

    At each of the rising `radii`: the share of one person's pairs beyond it, the share of two people's pairs
    within it, and the share of the records that `n_prototypes` leave unfiltered.
    """

    radii: np.ndarray
    frr: np.ndarray
    false_matches: np.ndarray
    unfiltered: np.ndarray
    n_prototypes: int

    def far(self, n_records: int) -> np.ndarray:
        """Holds for unrelated people."""
        return 1 - (1 - self.false_matches) ** n_records

    def plan(self, n_records: int, budget: float) -> Plan:
        affordable = self.radii[self.n_prototypes + n_records * self.unfiltered <= budget]
        max_radius = float(affordable[-1]) if len(affordable) else np.nan
        return plan(self.radii, self.frr, self.far(n_records), max_radius)


def check_budget(budget: float | None) -> None:
    if budget is not None and (isinstance(budget, bool) or not isinstance(budget, Real) or not budget >= 1):
        raise InputError(f"The budget is {budget!r}. Pass the distances to compute for a query, 1 or more.")


def max_radius(registry: Registry, limits: Limits, budget: float, engine: str = "auto") -> float:
    """The greatest radius up to the limits' that keeps within the budget, or NaN if none does.

    The probes are the registry's own records, each hidden from its search. So they are strangers, who cost
    more than members, and the radius does not depend on any query.
    """
    probes, searched = registry.sample(_PROBES, np.random.default_rng(0)), registry.ready_for(engine)

    def affordable(radius: float) -> bool:
        left = budget * len(probes)
        for rows in spans(len(probes), 4):  # Stopping early bounds the cost of asking, too.
            found = searched.search(probes.span(rows), limits._replace(radius=radius), engine, hide_self=True)
            if (left := left - found.n_compared) < 0:
                return False
        return True

    if affordable(limits.radius):
        return limits.radius
    if not affordable(0.0):
        return np.nan
    low, high = 0.0, limits.radius
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if affordable(middle) else (low, middle)
    return low


def within_budget(
    learned: Learned, registry: Registry, budget: float | None, engine: str = "auto"
) -> Learned:
    """The model with a radius that keeps within the budget, and the error rates that follow from it."""
    check_budget(budget)
    if budget is None:
        return learned
    known, key = _fitted.setdefault(registry, {}), (learned, budget, engine)
    if key not in known:
        radius = max_radius(registry, learned.limits, budget, engine)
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
    matches: Trial,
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
    trial, tried = matches.first(_TRIAL_QUERIES), dict[float, tuple[Metric, Plan]]()
    for k_d in K_DS:
        progress("Trying metrics against the budget", len(tried), len(K_DS))
        metric = fit(k_d)
        searched, limits = Registry(metric, registry.segments), limits_of(metric)
        radius = max_radius(searched, limits, budget)
        if radius == limits.radius and not tried:
            return metric
        tried[k_d] = metric, _rehearsed_plan(searched, trial, limits, radius, threads)
    best = max(tried, key=lambda k_d: tried[k_d][1].effective_f1)
    scores = ", ".join(f"{tried[k_d][1].effective_f1:.3f} at {k_d:g}" for k_d in sorted(tried))
    notice(f"Within the budget, k_d = {best:g} does best. By distance alone, F1 is {scores}.")
    return tried[best][0]


def _rehearsed_plan(
    registry: Registry, trial: Trial, limits: Limits, radius: float, threads: int | None
) -> Plan:
    """FAR is measured on the trial's queries with their people hidden, so relatives count."""
    rows = np.arange(len(trial))
    own = np.sort(registry.metric.kernel.distances(trial.queries, rows, trial.own, rows))
    others = registry.search_all(trial.queries, limits._replace(k=1), threads, hide_self=True).distances
    radii = np.unique(np.append(own[own <= limits.radius], 0.0))
    found, far = (np.searchsorted(each, radii, "right") / len(trial) for each in (own, np.sort(others)))
    return plan(radii, 1 - found, far, radius)


def _narrowed(learned: Learned, radius: float) -> Learned:
    """A rehearsed query whose best candidate lies beyond the radius now counts as having none."""
    old = learned.rehearsal
    kept = old.distances <= radius
    lost = int((old.truths[~kept] == RIGHT).sum()) / old.n_queries
    rehearsal = replace(
        old,
        log_odds=old.log_odds[:, kept],
        truths=old.truths[kept],
        distances=old.distances[kept],
        recall=max(old.recall - lost, 0.0),
    )
    return replace(learned, limits=learned.limits._replace(radius=radius), rehearsal=rehearsal)
