"""fastid match"""

from __future__ import annotations

import os
import stat
import sys
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

import click

from fastid.cli import options, summary
from fastid.cli.paths import STANDARD, check_paths, is_folder, name_of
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
@options.MATCHING
@options.BUDGET
@options.THREADS
@options.FIELDS
@options.FOREST
@click.option("--query-id", metavar="COLUMN", help="The queries' column of ids, if it is not the registry's.")
@options.COLUMNS
@options.LAYOUT
@options.VERBATIM
def match(screen: Screen, registry: str, asked: str, **args: Any) -> None:
    """Say who in the registry each query is, if anyone.

    REGISTRY is a table, or an index made by 'fastid build'. QUERIES is a table, or - for standard input.
    Without --train or --model, fastid learns from the two tables alone.
    """
    _check(registry, asked, args)
    matching, decision = options.matching(args), options.deciding(args)
    from fastid.index.index import snapshot_of
    from fastid.index.matching import Batches
    from fastid.index.review import Review
    from fastid.report.matches import MatchReport
    from fastid.tables.writing import TableWriter, write_bytes

    screen.queries = name_of(asked)
    with ExitStack() as stack:  # The tables take their names only once everything has succeeded.
        writer = stack.enter_context(TableWriter(args["output"], verbatim=args["verbatim"]))
        if args["review"]:
            review_writer = stack.enter_context(TableWriter(args["review"], verbatim=args["verbatim"]))
        index, queries = _index(registry, asked, args)
        batches = index.match_batches(
            queries,
            explain=args["explain"],
            side_by_side=args["side_by_side"],
            join=args["join"],
            **decision,
            **matching,
        )
        assert isinstance(batches, Batches)
        watch = batches.watch
        review = Review(watch.rates.threshold) if args["review"] else None
        report = MatchReport(snapshot_of(index), watch.judge) if args["report"] else None
        batches.collectors += [collector for collector in (review, report) if collector is not None]
        for results in stack.enter_context(closing(batches)):
            if args["output"] in (None, STANDARD) and _may_reach_terminal():
                screen.hold_still()
            writer.write(results)

        counts, mapping = batches.counts, queries.reading.get("mapping") or {}
        lines = summary.outlook(watch.rates, index.model, "these queries")
        if args["one_to_one"]:
            lines.append("These errors leave out the queries that lose their person to another query.")
        if review is not None:
            review_writer.write(doubtful := review.table(mapping))
            lines.append(_review_line(len(doubtful), review.n_doubtful, args["review"]))
        if report is not None:
            page = report.page(
                name_of(registry), name_of(asked), counts, watch.rates, list(screen.messages), mapping
            )
            write_bytes(page.encode(errors="replace"), args["report"])
        if args["save_model"]:
            index.model.save(args["save_model"])
    files = summary.written(*(args[key] for key in ("output", "review", "report", "save_model")))
    screen.conclude(summary.tally(counts, screen.elapsed_s), *lines, *files)


match.epilog = options.PER_TABLE_HELP


def _check(registry: str, queries: str, args: dict[str, Any]) -> None:
    if is_folder(registry):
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
        from fastid.index.matching import refuse_marked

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
    if is_folder(registry):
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
    cases = counted(max(n_written, n_doubtful), "doubtful case")
    chosen = cases if n_written >= n_doubtful else f"{n_written:,} of {cases}"
    return f"{chosen} to review: write yes or no under 'same' in {path}, then pass it as --train."
