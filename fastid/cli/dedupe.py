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
@options.TRAINING
@options.THREADS
@options.FIELDS
@options.COLUMNS
@options.LAYOUT
@options.VERBATIM
def dedupe(screen: Screen, table: str, output: str | None, **args: Any) -> None:
    """Find the records of one person within a table.

    The result has a row for each record. Those of one person share a cluster_id.
    """
    options.refuse_learning_with_model(args)
    check_paths([table, *args["train"], args["model"]], {"-o": output})
    from fastid.tables import TableWriter

    with TableWriter(output, verbatim=args["verbatim"]) as writer:
        tables = options.training(args)
        del tables["queries"]
        clusters = fastid.dedupe(table, model=args["model"], **tables, **options.learning(args))
        screen.hold_still()
        writer.write(clusters)
    sizes = Counter(clusters["cluster_id"].to_pylist()).values()
    people = counted(len(sizes), "person", "people")
    screen.conclude(
        f"{counted(len(clusters), 'record')} in {screen.elapsed_s:.1f} s: {people}, "
        f"{sum(size > 1 for size in sizes):,} with more than one record.",
        *summary.written(output),
    )
