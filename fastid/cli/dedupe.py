"""fastid dedupe"""

import os
from collections import Counter
from typing import Any

import click

import fastid
from fastid.cli import options, summary
from fastid.cli.paths import check_paths
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.report.numbers import counted
from fastid.urls import is_address


@command
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True)
@options.OUTPUT
@options.TRAINING
@options.JOINING
@options.RULES
@click.option("--explain", is_flag=True, help="Add the record that each is linked to, and why.")
@click.option("--join", is_flag=True, help="Write the table itself, with the clusters beside it.")
@click.option("--save-model", metavar="MODEL", help="Keep the model, to pass as --model next time.")
@click.option("--review", metavar="FILE", help="Write the doubtful pairs, to mark and pass as --train.")
@options.REPORT
@options.THREADS
@options.FIELDS
@options.READING
def dedupe(screen: Screen, tables: tuple[str, ...], output: str | None, **args: Any) -> None:
    """Find the records of one person within a table, or across several.

    The result has a row for each record. Those of one person share a cluster_id. With several tables, an id
    becomes NAME:ID, where NAME is the file's stem unless the table is written as NAME=TABLE.
    """
    options.refuse_learning_with_model(args)
    from fastid.index.sources import by_stem
    from fastid.profiles.known import PROFILES
    from fastid.tables import TableWriter

    # A file or an address that has an equals sign of its own is taken as it is.
    named = [
        ("", t) if os.path.exists(t) or is_address(t) or "=" not in t else tuple(t.split("=", 1))
        for t in tables
    ]
    files = {
        "-o": output,
        "--review": args["review"],
        "--report": args["report"],
        "--save-model": args["save_model"],
    }
    check_paths([*(path for _, path in named), *args["train"], args["model"]], files)
    lone = len(named) == 1 and not named[0][0]
    source = tables[0] if lone else by_stem([path for _, path in named], [name for name, _ in named])
    with TableWriter(output, verbatim=args["verbatim"]) as writer:
        keywords = options.training(args) | options.learning(args) | options.RULES.keywords(args)
        del keywords["queries"]
        keywords |= {
            key: args[key]
            for key in ("model", "threshold", "explain", "join", "save_model", "review", "report")
        }
        clusters = fastid.dedupe(source, **keywords)
        screen.hold_still()
        writer.write(clusters)
    sizes = Counter(
        clusters[
            next(name for name in clusters.column_names[::-1] if name.rstrip("_").endswith("cluster_id"))
        ].to_pylist()
    ).values()
    profile = PROFILES[(clusters.schema.metadata or {}).get(b"profile", b"person").decode()]
    people = counted(len(sizes), profile.singular, profile.plural)
    advice = f"Write yes or no under 'same' in {args['review']}, then pass it as --train."
    screen.conclude(
        f"{counted(len(clusters), 'record')} in {screen.elapsed_s:.1f} s: {people}, "
        f"{sum(size > 1 for size in sizes):,} with more than one record.",
        *([advice] if args["review"] and len(clusters) else []),
        *summary.written(
            output, *([args["review"], args["report"], args["save_model"]] if len(clusters) else [])
        ),
    )
