"""fastid sample and fastid evaluate"""

import json
import textwrap
from collections.abc import Mapping
from typing import Any

import click

import fastid
from fastid.cli import options, summary
from fastid.cli.paths import STANDARD, check_paths, name_of
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.events import harmless
from fastid.report.groups import group_rows, with_interval
from fastid.report.numbers import counted, figure


@command
@click.argument("results", metavar="OUT")
@click.option("-n", metavar="N", type=click.IntRange(1), default=300, help="Pairs to draw; 300 by default.")
@click.option("-o", "--output", metavar="SAMPLE", help="A .xlsx, .csv... file; else standard output.")
@click.option("--seed", metavar="N", type=click.IntRange(0), default=0, help="Seed the draw; 0 by default.")
@options.VERBATIM
def sample(screen: Screen, results: str, output: str | None, **args: Any) -> None:
    """Draw a sample of a match's results for a clerk to mark.

    The sample shows both records if OUT was written with --side-by-side. Once it is marked, 'fastid evaluate
    OUT SAMPLE' estimates precision and recall.
    """
    check_paths([results], {"-o": output})
    drawn = fastid.draw_sample(results, output=output or STANDARD, **args)
    screen.conclude(
        f"Drew {counted(len(drawn), 'pair')} from {name_of(results)}.",
        "Write yes or no under 'same', from the top; then pass both files to 'fastid evaluate'.",
        *summary.written(output),
    )


@command
@click.argument("results", metavar="OUT")
@click.argument("truth", metavar="TRUTH|SAMPLE")
@click.option("--by", metavar="COLUMN", help="Also give the figures for each value of this column.")
@click.option("--people", metavar="TABLE", help="Score by person: the registry, with a column 'entity'.")
@click.option("--id", metavar="COLUMN", help="The column of ids in --people, or in the truth of clusters.")
@click.option("--entity", metavar="COLUMN", help="The column there that names each record's person.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@options.REPORT
@click.option("--model", metavar="MODEL", help="The model that gave the results, for the report to describe.")
@options.VERBATIM
def evaluate(screen: Screen, results: str, truth: str, as_json: bool, **args: Any) -> None:
    """Measure matches or clusters against the truth, or by a marked sample.

    TRUTH has a row for each query, with the columns query_id and registry_id, which is empty for a stranger.
    For the clusters of 'fastid dedupe', it has the columns id and entity.
    SAMPLE is the file from 'fastid sample', with yes or no in its column 'same'.
    """
    if args["model"] is not None and args["report"] is None:
        raise click.UsageError("--model only adds to the report. Pass --report too.")
    check_paths([results, truth, args["people"], args["model"]], {"--report": args["report"]})
    figures = fastid.evaluate(results, truth, **args)
    click.echo(json.dumps(figures) if as_json else "\n\n".join(_paragraphs(figures, args["by"])))
    if args["report"] is not None:
        screen.conclude(*summary.written(args["report"]))


def figure_lines(figures: Mapping[str, float | None]) -> str:
    from fastid.evaluation import MEANINGS

    shown = {name: value for name, value in figures.items() if name in MEANINGS}
    return "\n".join(f"{name:<14}{figure(value):>6}  {MEANINGS[name]}" for name, value in shown.items())


def _paragraphs(figures: Mapping[str, Any], by: str | None) -> list[str]:
    from fastid.evaluation.intervals import MEANINGS
    from fastid.report.estimated import basis

    if "worst" in figures:
        from fastid.evaluation import clusters

        rows = [[name, figure(figures[name]), meaning] for name, meaning in clusters.MEANINGS.items()]
        worst = [f"The worst clusters:\n{harmless(_aligned(clusters.worst_rows(figures['worst'])))}"]
        return [_aligned(rows), *(worst if figures["worst"] else [])]
    groups = [] if by is None else [_aligned(group_rows(by, figures["by"]))]
    if "limits" not in figures:
        return [figure_lines(figures), *groups]
    rows = [[name, with_interval(figures, name), meaning] for name, meaning in MEANINGS.items()]
    limits = [textwrap.fill(f"- {text}", 100, subsequent_indent="  ") for text in figures["limits"]]
    return [f"{basis(figures)}\n{_aligned(rows)}", *groups, "\n".join(["What a sample cannot see:", *limits])]


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
