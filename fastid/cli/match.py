"""fastid match"""

from __future__ import annotations

import os
import stat
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from fastid.cli import options, summary
from fastid.cli.paths import STANDARD, check_paths, is_index, name_of
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.report.numbers import counted

if TYPE_CHECKING:
    from fastid import Index


@command
@click.argument("registry")
@click.argument("asked", metavar="QUERIES")
@options.OUTPUT
@options.TRAINING
@click.option("--save-model", metavar="MODEL", help="Keep the model, to pass as --model next time.")
@click.option("--explain", is_flag=True, help="Add what spoke for and against each candidate.")
@click.option("--side-by-side", is_flag=True, help="Add the columns of both records.")
@click.option("--join", is_flag=True, help="Write the queries' own table, with the answers beside it.")
@click.option("--review", metavar="FILE", help="Write the doubtful cases, to mark and pass as --train.")
@options.REPORT
@options.THRESHOLD
@options.DECISION
@options.PAIR_RULES
@options.MATCHING
@options.BUDGET
@options.THREADS
@options.FIELDS
@options.FOREST
@click.option("--query-id", metavar="COLUMN", help="The queries' column of ids, if it is not the registry's.")
@options.READING
def match(screen: Screen, registry: str, asked: str, **args: Any) -> None:
    """Say who in the registry each query is, if anyone.

    REGISTRY is a table, or an index made by 'fastid build'. QUERIES is a table, or - for standard input.
    Without --train or --model, fastid learns from the two tables alone.
    """
    _check(registry, asked, args)
    keywords = options.matching(args) | options.deciding(args) | options.PAIR_RULES.keywords(args)
    keywords |= {key: args[key] for key in ("explain", "side_by_side", "join", "review", "report")}
    from fastid.api.matching import Batches
    from fastid.tables.writing import TableWriter

    screen.queries = name_of(asked)
    # The results take their name only once everything else has succeeded.
    with TableWriter(args["output"], verbatim=args["verbatim"]) as writer:
        index, queries = _index(registry, asked, args)
        batches = index.match_batches(queries, **keywords)
        assert isinstance(batches, Batches)
        batches.registry_name, batches.messages = name_of(registry), screen.messages
        with closing(batches):
            for results in batches:
                if args["output"] in (None, STANDARD) and _may_reach_terminal():
                    screen.hold_still()
                writer.write(results)
        if args["save_model"]:
            index.model.save(args["save_model"])
    lines = summary.outlook(batches.watch.rates, index.model, "these queries")
    if args["one_to_one"]:
        lines.append("These errors leave out the queries that lose their person to another query.")
    if args["review"]:
        lines.append(_review_line(batches.n_reviewed, batches.n_doubtful, args["review"]))
    files = summary.written(*(args[key] for key in ("output", "review", "report", "save_model")))
    screen.conclude(summary.tally(batches.counts, screen.elapsed_s), *lines, *files)


def _check(registry: str, queries: str, args: dict[str, Any]) -> None:
    if is_index(registry):
        reason = f"{registry} is an index, which has its model. To change that, run 'fastid retrain'."
        options.refuse_learning(args, reason, options.TRAINING)
    options.refuse_learning_with_model(args)
    if args["join"] and args["side_by_side"]:
        raise click.UsageError("--join cannot be used with --side-by-side: each adds the records.")
    outputs = {"-o": "output", "--review": "review", "--report": "report", "--save-model": "save_model"}
    check_paths(
        [registry, queries, *args["train"], args["model"]],
        {flag: args[key] for flag, key in outputs.items()},
    )
    if args["review"]:
        from fastid.tables.marks import refuse_marked

        refuse_marked(args["review"])


def _index(registry: str, asked: str, args: dict[str, Any]) -> tuple[Index, Any]:
    """The index, and the queries. Left to itself, the library takes their ids from the registry's column."""
    from fastid import Index
    from fastid.tables import row_ids
    from fastid.tables.columns import find_column
    from fastid.training.inputs import LEARNING_QUERIES

    queries = options.table(args, "queries", asked, id=args["query_id"] or args["id"])
    if args["join"]:
        queries.keep_own(for_excel=(args["output"] or "").lower().endswith(".xlsx"))
    if is_index(registry):
        return Index.open(registry), queries
    head = queries.head(LEARNING_QUERIES)
    queries.reading["id"] = args["query_id"] or find_column(head.column_names, args["id"] or "id")
    row_ids(head, queries.reading["id"], name=queries.name)  # A wrong one need not wait.
    keywords = options.training(args, queries) | options.learning(args)
    return Index.build(registry, model=args["model"], **keywords), queries


def _may_reach_terminal() -> bool:
    """Whether standard output is anything but a file."""
    try:
        return not stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return True


def _review_line(n_written: int, n_doubtful: int, path: str) -> str:
    if not n_doubtful:
        return "No case is doubtful enough to review."
    chosen = counted(n_doubtful, "doubtful case")
    if n_written < n_doubtful:
        chosen = f"{n_written:,} of {chosen}"
    return f"{chosen} to review: write yes or no under 'same' in {path}, then pass it as --train."
