"""The figures of the Hamer & Dupont experiments, as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import numpy as np

from bench.papers.hamer import RADII, THETA, Measured, Searched, Sizes, best_name
from bench.papers.households import SHORTLISTS, Clinic

_FAR_LEVELS = (0.01, 0.03, 0.1, 0.3)


def metrics(noise: str, measured: Mapping[str, Measured], populations: np.ndarray, sizes: Sizes) -> str:
    largest, counts, rows = int(populations[-1]), (5, sizes.prototypes), []
    for name, each in measured.items():
        plan = each.tradeoff.plan(largest, sizes.budget)
        pruning = (f"{each.pruning[count]:.5f}" for count in counts)
        spread = f"{each.different.mean():.2f} ± {each.different.std():.2f}"
        radii = (
            f"{plan.best_radius:.2f}",
            "≥ " * (plan.max_radius == RADII[-1].item()) + f"{plan.max_radius:.2f}",
        )
        errors = f"{1 - plan.best_f1:.5f}", f"{1 - plan.effective_f1:.5f}"
        rows.append([name, spread, *pruning, *radii, *errors])
    heading = [
        "Metric",
        "Two people's D",
        *(f"Left by {n} at θ = {THETA}" for n in counts),
        "θ*",
        "θ_max",
        "1 − F1*",
    ]
    title = f"{noise}: {largest:,} people, {sizes.prototypes} prototypes, a budget of {sizes.budget:,}"
    runs = groupby(populations.tolist(), lambda population: best_name(measured, population, sizes.budget))
    winners = [[name, f"{(run := list(group))[0]:,} to {run[-1]:,}"] for name, group in runs]
    return _table(title, [*heading, "1 − effective F1"], rows) + _table(
        f"{noise}: the best k_d within the budget", ["Metric", "Population"], winners
    )


def search(searched: Searched, measured: Measured, sizes: Sizes) -> str:
    tradeoff, largest = measured.tradeoff, int(searched.populations[-1])
    at = int(np.searchsorted(RADII, searched.radius))
    expected = sizes.prototypes + largest * tradeoff.unfiltered[at]
    point = [
        ["Distances a query", f"{expected:,.0f}", f"{searched.n_compared:,.0f}"],
        ["FRR", f"{tradeoff.frr[at]:.4f}", f"{searched.effective[0]:.4f}"],
        ["FAR", f"{tradeoff.far(largest)[at]:.4f}", f"{searched.effective[1]:.4f}"],
    ]
    rows = []
    for level in _FAR_LEVELS:
        at = int(min(np.searchsorted(tradeoff.far(largest), level), np.searchsorted(RADII, searched.reach)))
        for size, n in enumerate(searched.populations):
            rates = searched.frr[size], searched.fcr[size], searched.far[size], tradeoff.far(n)
            rows.append([f"{RADII[at]:.2f}", f"{n:,}", *(f"{rate[at]:.4f}" for rate in rates)])
    title = f"A real search of {largest:,} records, {searched.name}, θ = {searched.radius:.2f}"
    return _table(title, ["", "Predicted from pairs", "Measured"], point) + _table(
        f"Error rates of {sizes.queries:,} members and as many strangers",
        ["θ", "Population", "FRR", "FCR", "FAR", "1 − (1 − p)ⁿ"],
        rows,
    )


def clinic(measured: Clinic) -> str:
    rows, shares = [], measured.household_share()
    rates = measured.frr, measured.fcr, measured.far, measured.household_form(), measured.paper_form()
    points = np.searchsorted(measured.far[0], _FAR_LEVELS).clip(max=len(measured.radii) - 1)
    for at in np.unique(points):
        for size, n in enumerate(measured.populations):
            cells = (f"{rate[size, at]:.4f}" for rate in rates)
            rows.append([f"{measured.radii[at]:.2f}", f"{shares[at]:.4f}", f"{n:,}", *cells])
    heading = ["θ", "h", "Population", "FRR", "FCR", "FAR", "1 − (1 − h)(1 − p)ⁿ", "1 − (1 − p)ⁿ"]
    recalls = [
        [f"{n:,}", *(f"{recall:.4f}" for recall in row)]
        for n, row in zip(measured.populations, measured.recalls, strict=True)
    ]
    return _table("Error rates, with both forms fitted on the smallest registry", heading, rows) + _table(
        "Of the members whom the exact search puts first, the share that the approximate search does",
        ["Population", *(f"{count:,} compared" for count in SHORTLISTS)],
        recalls,
    )


def _table(title: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *rows))
    return f"**{title}**\n\n{''.join(lines)}\n"
