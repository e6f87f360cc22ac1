"""fastid dedupe"""

import os
from collections.abc import Callable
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
@options.SCHEDULER
@options.FIELDS
@options.READING
def dedupe(screen: Screen, tables: tuple[str, ...], output: str | None, **args: Any) -> None:
    """Find the records of one person within a table, or across several.

    The result has a row for each record. Those of one person share a cluster_id. With several tables, an id
    becomes NAME:ID, where NAME is the file's stem unless the table is written as NAME=TABLE.
    """
    options.refuse_learning_with_model(args)
    from fastid.index.sources import by_stem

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
    keywords = options.training(args) | options.learning(args) | options.RULES.keywords(args)
    del keywords["queries"]
    keywords |= {
        key: args[key] for key in ("model", "threshold", "explain", "join", "save_model", "review", "report")
    }
    keywords |= {"table": source, "verbatim": args["verbatim"]}
    if args["scheduler"] is None:
        n_records, found = _written(output, screen.hold_still, **keywords)
    else:
        from fastid.cluster.jobs import run_on_cluster, scratch_beside
        from fastid.tables.writing import copy_table

        with scratch_beside(output) as scratch:
            keywords["output"] = os.path.join(scratch, "to-" + os.path.basename(output or ""))
            n_records, found = run_on_cluster(args["scheduler"], _written, keywords, scratch)
            screen.hold_still()
            copy_table(keywords["output"], output)
    advice = f"Write yes or no under 'same' in {args['review']}, then pass it as --train."
    screen.conclude(
        f"{counted(n_records, 'record')} in {screen.elapsed_s:.1f} s: {found}",
        *([advice] if args["review"] and n_records else []),
        *summary.written(
            output, *([args["review"], args["report"], args["save_model"]] if n_records else [])
        ),
    )


def _written(
    output: str | None, before: Callable[[], None] = lambda: None, **keywords: Any
) -> tuple[int, str]:
    """Writes the clusters. Returns the number of records, and a sentence on what was found."""
    from fastid.profiles.known import PROFILES
    from fastid.tables import TableWriter

    with TableWriter(output, verbatim=keywords["verbatim"]) as writer:
        clusters = fastid.dedupe(**keywords)
        before()
        writer.write(clusters)
    title = next(name for name in clusters.column_names[::-1] if name.rstrip("_").endswith("cluster_id"))
    sizes = clusters[title].value_counts().field("counts").to_numpy()
    profile = PROFILES[(clusters.schema.metadata or {}).get(b"profile", b"person").decode()]
    people = counted(len(sizes), profile.singular, profile.plural)
    return len(clusters), f"{people}, {(sizes > 1).sum():,} with more than one record."
