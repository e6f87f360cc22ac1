"""fastid evaluate"""

import json
from collections.abc import Mapping
from typing import Any

import click

import fastid
from fastid.cli import options, summary
from fastid.cli.paths import check_paths, name_of
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.report.numbers import figure


@command
@click.argument("results", metavar="OUT")
@click.argument("truth")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@options.REPORT
@click.option("--model", metavar="MODEL", help="The model that gave the results, for the report to describe.")
@options.VERBATIM
def evaluate(screen: Screen, results: str, truth: str, as_json: bool, **args: Any) -> None:
    """Measure the results of a match against the truth.

    TRUTH has a row for each query, with the columns query_id and registry_id, which is empty for a stranger.
    """
    if args["model"] is not None and args["report"] is None:
        raise click.UsageError("--model only adds to the report. Pass --report too.")
    check_paths([results, truth, args["model"]], {"--report": args["report"]})
    from fastid import evaluation
    from fastid.report.measured import measured_page
    from fastid.tables import ReadOptions, read_table
    from fastid.tables.writing import write_bytes

    model = None if args["model"] is None else fastid.Model.load(args["model"])
    answers, wanted = (read_table(path, ReadOptions(verbatim=args["verbatim"])) for path in (results, truth))
    measured = evaluation.evaluate(answers, wanted, name_of(results), name_of(truth))
    if args["report"] is not None:
        page = measured_page(measured, answers, model, name_of(results), name_of(truth))
        write_bytes(page.encode(errors="replace"), args["report"])
    click.echo(json.dumps(measured.figures()) if as_json else figure_lines(measured.figures()))
    if args["report"] is not None:
        screen.conclude(*summary.written(args["report"]))


def figure_lines(figures: Mapping[str, float | None]) -> str:
    from fastid.evaluation import MEANINGS

    return "\n".join(f"{name:<14}{figure(value):>6}  {MEANINGS[name]}" for name, value in figures.items())
