"""Draws the four figures of Hamer & Dupont, and the error rates by threshold and population."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.papers.hamer import NAMES, RADII, THETA, Measured, Searched, plans
from bench.papers.households import Clinic

Results = Mapping[str, Mapping[str, Measured]]  # by noise, then by metric

_COLOURS = dict(
    zip(
        (*NAMES, "equation 4", "identity"),
        ("tab:blue", "tab:green", "tab:orange", "tab:red", "tab:purple", "black", "0.6"),
        strict=True,
    )
)
_SIZE_COLOURS = ("tab:blue", "tab:orange", "tab:purple", "tab:green", "tab:red")


def draw_paper(results: Results, populations: np.ndarray, budget: int, out: Path) -> None:
    figure, grid = _panels(1, len(results), 2.6)
    for axes, (noise, measured) in zip(grid[0], results.items(), strict=True):
        _densities(axes, measured["identity"], f"Identity matrix, {noise}")
    grid[0, 0].legend(frameon=False)
    _save(figure, out / "hamer_1.png")

    figure, grid = _panels(len(results), len(NAMES) + 1, 2.1, sharex="row", sharey="row")
    for row, (noise, measured) in zip(grid, results.items(), strict=True):
        for axes, name in zip(row, ("equation 4", *NAMES), strict=True):
            _densities(axes, measured[name], name)
            axes.set(ylabel=noise if axes is row[0] else "")
    _save(figure, out / "hamer_2.png")

    third, grid = _panels(len(results), 3, 2.9)
    fourth, effective = _panels(1, len(results), 3.4)
    for (a, b, c), d, (noise, measured) in zip(grid, effective[0], results.items(), strict=True):
        for name, each in measured.items():
            best_radius, best_f1, max_radius, effective_f1 = plans(each, populations, budget).T
            colour, errors = _COLOURS[name], 1 - effective_f1
            a.plot(populations, 1 - best_f1, color=colour, label=name)
            b.plot(list(each.pruning), list(each.pruning.values()), color=colour)
            c.plot(populations, max_radius, color=colour)
            c.plot(populations, best_radius, "--", color=colour)
            d.plot(populations, errors, "--", color=colour)
            d.plot(populations, np.where(max_radius >= best_radius, errors, np.nan), color=colour, label=name)
        by_size = {"xscale": "log", "xlabel": "Population"}
        a.set(title=f"(a) {noise}", ylabel="1 − F1 at θ*", **by_size)
        b.set(title=f"(b) θ = {THETA}", xlabel="Prototypes", ylabel="Share unfiltered")
        b.set(xscale="log", yscale="log")
        c.set(title="(c) θ_max (solid) and θ* (dashed)", ylabel="Threshold", **by_size)
        if c.dataLim.y1 == RADII[-1]:
            c.text(0.03, 0.86, f"Measured up to {RADII[-1]:g}", transform=c.transAxes)
        d.set(title=f"{noise}; dashed where θ_max < θ*", ylabel="1 − effective F1", **by_size)
        for axes in (a, d):
            _scale_errors(axes)
    for figure, axes, name in ((third, grid[0, 0], "hamer_3.png"), (fourth, effective[0, 0], "hamer_4.png")):
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
        _save(figure, out / name)


def draw_search(searched: Searched, measured: Measured, out: Path) -> None:
    shown = searched.reach >= RADII
    predicted = np.array([measured.tradeoff.far(population) for population in searched.populations])
    forms = {"1 − (1 − p)ⁿ": ("--", predicted[:, shown])}
    rates = [rate[:, shown] for rate in (searched.frr, searched.far, searched.fcr)]
    _rates(RADII[shown], searched.populations, rates, forms, out / "rates_profile15.png")


def draw_clinic(clinic: Clinic, out: Path) -> None:
    forms = {
        "1 − (1 − h)(1 − p)ⁿ": ("--", clinic.household_form()),
        "1 − (1 − p)ⁿ": (":", clinic.paper_form()),
    }
    rates = [clinic.frr, clinic.far, clinic.fcr]
    _rates(clinic.radii, clinic.populations, rates, forms, out / "rates_clinic.png")


def _rates(
    radii: np.ndarray,
    populations: np.ndarray,
    rates: list[np.ndarray],
    forms: Mapping[str, tuple[str, np.ndarray]],
    path: Path,
) -> None:
    """FRR, FAR and FCR as measured, with each form's prediction beside the FAR."""
    figure, (row,) = _panels(1, 3, 3.1, sharex=True, sharey=True)
    row[0].set(yscale="log", ylim=(1e-4, 1.2), ylabel="Rate")
    for size, population in enumerate(populations):
        colour = _SIZE_COLOURS[size % len(_SIZE_COLOURS)]
        for axes, rate, title in zip(row, rates, ("FRR", "FAR", "FCR"), strict=True):
            axes.plot(radii, rate[size], color=colour, label=f"n = {population:,}" * (title == "FRR"))
            axes.set(title=title, xlabel="Threshold θ")
        for dashes, predicted in forms.values():
            row[1].plot(radii, predicted[size], dashes, color=colour)
    for name, (dashes, _) in forms.items():
        row[1].plot([], [], dashes, color="0.3", label=name)
    _scale_errors(row[2])
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    _save(figure, path)


def _scale_errors(axes: Axes) -> None:
    if axes.dataLim.y1 > 0:
        axes.set(yscale="log")
    else:
        axes.text(0.5, 0.7, "No error was measured", ha="center", transform=axes.transAxes)
        axes.set(ylim=(None, None) if axes.get_yscale() == "log" else (-0.001, 0.01))


def _densities(axes: Axes, measured: Measured, title: str) -> None:
    edges = np.linspace(0, measured.different[-1], 70)
    for distances, colour, label in (
        (measured.same, "tab:blue", "One person"),
        (measured.different, "tab:red", "Two people"),
    ):
        density = np.histogram(distances, edges, density=True)[0]
        axes.stairs(density, edges, fill=True, color=colour, alpha=0.6, label=label)
    axes.set(title=title, xlabel="Distance", ylabel="Density")


def _panels(n_rows: int, n_columns: int, height: float, **sharing: Any) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(10.4, n_rows * height), layout="constrained")
    grid = figure.subplots(n_rows, n_columns, squeeze=False, **sharing)
    for axes in grid.flat:
        axes.grid(alpha=0.3)
    return figure, grid


def _save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=80)
