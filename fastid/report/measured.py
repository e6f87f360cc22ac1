"""The report on an evaluation, where the errors are measured against the truth."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastid.evaluation import MEANINGS, Evaluation
from fastid.index.review import threshold_gaps
from fastid.model.learned import Learned
from fastid.report import charts
from fastid.report.examples import N_EACH_SIDE, Pairing, examples_section
from fastid.report.fields import fields_section
from fastid.report.groups import group_rows
from fastid.report.markup import document, section, table, tag, tiles
from fastid.report.numbers import counted, figure, percent
from fastid.tables.arrays import as_arrow
from fastid.tables.columns import find_column


def measured_page(
    measured: Evaluation,
    results: pa.Table,
    by: str | None,
    learned: Learned | None,
    results_name: str,
    truth_name: str,
) -> str:
    known, figures, sweep = measured.known, measured.figures(), measured.sweep
    n_members, n_strangers = int(known.sum()), int((~known).sum())
    accepted = measured.probability[measured.answered & measured.proposed]
    threshold = float(accepted.min()) if len(accepted) else None
    placed = measured.proposed & np.isfinite(measured.distance)
    members, strangers = (measured.distance[placed & side] for side in (measured.proposed_right, ~known))
    rows = [[name, figure(value), MEANINGS[name]] for name, value in figures.items()]
    listed = table(["Name", "Value", "Meaning"], rows, class_="figures")
    drawn = [
        charts.densities(members, strangers, n_members, n_strangers),
        charts.error_rates(sweep.threshold, 1 - sweep.found, sweep.far, threshold),
        charts.calibration(measured.calibration),
        tag("figure", tag("h3", "All the figures"), listed),
    ]
    groups = [] if by is None else group_rows(by, measured.figures_by_group())

    def rate(name: str) -> str:
        value = figures[name]
        return "n/a" if value is None else percent(value)

    return document(
        f"{results_name} measured against {truth_name}",
        tag(
            "p",
            f"{counted(len(known), 'query', 'queries')}: {counted(n_members, 'member')} of the registry, and "
            f"{counted(n_strangers, 'stranger')} to it.",
        ),
        tiles(
            (f"{measured.answered_right.sum():,}", "members found"),
            (rate("frr"), "of members missed (FRR)"),
            (rate("fcr"), "of members taken for someone else"),
            (rate("far"), "of strangers accepted (FAR)"),
        ),
        section("The errors measured", tag("div", *drawn, class_="pair")),
        section(f"By {by}", table(groups[0], groups[1:])) if groups else "",
        "" if learned is None else fields_section(learned),
        examples_section(_examples(measured, results, 0.5 if threshold is None else threshold), Pairing()),
    )


def _examples(measured: Evaluation, results: pa.Table, threshold: float) -> list[dict[str, Any]]:
    rows = np.flatnonzero(measured.proposed)
    rows = rows[np.argsort(threshold_gaps(measured.probability[rows], threshold), kind="stable")]
    rows = np.concatenate([rows[measured.answered[rows] == side][:N_EACH_SIDE] for side in (True, False)])
    examples = results.take(as_arrow(rows)).to_pylist()
    for row, example in zip(rows, examples, strict=True):
        for name in ("query_id", "registry_id", "candidate_id", "probability"):
            example[name] = example.pop(find_column(results.column_names, name))
        example["probability"] = measured.probability[row]
        if measured.proposed_right[row]:
            fact = "this is the person"
        else:
            fact = "the query is another member" if measured.known[row] else "the query is a stranger"
        sound = measured.answered[row] == measured.proposed_right[row]
        example["truth"] = f"{'Right' if sound else 'Wrong'}: {fact}."
    return examples
