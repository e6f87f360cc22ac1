"""fastid dedupe"""

from collections import Counter
from typing import Any

import click

import fastid
from fastid.cli import options, summary
from fastid.cli.paths import check_paths
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.report.numbers import counted


@command
@click.argument("table")
@options.OUTPUT
@options.TEACHERS
@options.THREADS
@options.FIELDS
@options.COLUMNS
@options.LAYOUT
@options.VERBATIM
def dedupe(screen: Screen, table: str, output: str | None, **given: Any) -> None:
    """Find the records of one person within a table.

    The result has a row for each record. Those of one person share a cluster_id.
    """
    options.refuse_learning_with_model(given)
    check_paths([table, given["train"], given["model"]], {"-o": output})
    from fastid.cli.sources import Sources
    from fastid.tables import TableWriter

    with TableWriter(output, verbatim=given["verbatim"]) as writer, Sources(screen, given) as sources:
        tables = sources.keywords(given["train"])
        clusters = fastid.dedupe(table, model=given["model"], **tables, **options.learning(given))
        screen.hold_still()
        writer.write(clusters)
    sizes = Counter(clusters["cluster_id"].to_pylist()).values()
    people = counted(len(sizes), "person", "people")
    screen.conclude(
        f"{counted(len(clusters), 'record')} in {screen.elapsed_s:.1f} s: {people}, "
        f"{sum(size > 1 for size in sizes):,} with more than one record.",
        *summary.written(output),
    )
