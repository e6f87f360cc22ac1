"""The page that sets clusters beside the truth."""

from typing import Any

from fastid.evaluation.clusters import MEANINGS, worst_rows
from fastid.report.markup import document, section, table, tag, tiles
from fastid.report.numbers import figure


def compared_page(figures: dict[str, Any], results: str, truth: str) -> str:
    counts = ((f"{figures[f'n_{name}']:,}", name) for name in ("records", "clusters", "entities"))
    rows = [[name, figure(figures[name]), meaning] for name, meaning in MEANINGS.items()]
    titles, *worst = worst_rows(figures["worst"])
    return document(
        f"{results} against {truth}",
        tiles(*counts),
        section("The figures", table(["Figure", "Value", "Meaning"], rows, class_="figures")),
        section("The worst clusters", table(titles, worst) if worst else tag("p", "Every cluster is right.")),
    )
