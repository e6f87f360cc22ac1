"""The figures of an evaluation as the cells of a table, for the page and the terminal alike."""

from collections.abc import Mapping
from typing import Any

from fastid.report.numbers import figure

_OF_SAMPLE = ("n_marked", "precision", "recall")
_OF_TRUTH = ("n_queries", "f1", "frr", "far", "fcr")


def with_interval(figures: Mapping[str, Any], name: str) -> str:
    interval = figures.get(f"{name}_interval")
    return figure(figures[name]) + (f" ({' to '.join(map(figure, interval))})" if interval else "")


def group_rows(by: str, groups: Mapping[str, Mapping[str, Any]]) -> list[list[str]]:
    """The titles, and then a row for each value of the column `by`."""
    count, *names = _OF_SAMPLE if any("n_marked" in figures for figures in groups.values()) else _OF_TRUTH
    rows = [[by, count.removeprefix("n_"), *names]]
    for value, figures in groups.items():
        label = (value or "(empty)") if value.isprintable() else repr(value)
        rows.append([label, f"{figures[count]:,}", *(with_interval(figures, name) for name in names)])
    return rows
