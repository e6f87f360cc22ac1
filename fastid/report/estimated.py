"""The report on a marked sample, where the errors are estimated with intervals."""

from collections.abc import Mapping
from typing import Any

from fastid.evaluation.intervals import MEANINGS
from fastid.model.learned import Learned
from fastid.report.fields import fields_section
from fastid.report.groups import group_rows, with_interval
from fastid.report.markup import document, section, table, tag, tiles
from fastid.report.numbers import counted, figure


def basis(figures: Mapping[str, Any]) -> str:
    return (
        f"Estimated from {counted(figures['n_marked'], 'marked pair')} among "
        f"{counted(figures['n_queries'], 'query', 'queries')}, with 95% intervals."
    )


def estimated_page(
    figures: Mapping[str, Any], by: str | None, learned: Learned | None, results_name: str, sample_name: str
) -> str:
    strata = [
        [row["holds"].capitalize(), *(f"{row[key]:,}" for key in ("n_queries", "n_marked", "n_same"))]
        for row in figures["strata"]
    ]
    groups = [] if by is None else group_rows(by, figures["by"])
    rows = [[name, with_interval(figures, name), meaning] for name, meaning in MEANINGS.items()]
    return document(
        f"{results_name} measured by {sample_name}",
        tag("p", basis(figures)),
        tiles(*((figure(figures[name]), name) for name in MEANINGS)),
        table(["Name", "Estimate (95% interval)", "Meaning"], rows),
        section("What a sample cannot see", tag("ul", *(tag("li", text) for text in figures["limits"]))),
        section(f"By {by}", table(groups[0], groups[1:])) if groups else "",
        section(
            "The sample",
            tag("p", "Pairs are drawn at random within each stratum, and weighted by the stratum's size."),
            table(["Answer and probability", "Queries", "Marked", "Marked the same"], strata),
        ),
        "" if learned is None else fields_section(learned),
    )
