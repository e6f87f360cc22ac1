"""fastid match"""

from __future__ import annotations

import os
import stat
import sys
from collections import Counter
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any

import click

from fastid.cli import options, summary
from fastid.cli.paths import STANDARD, check_paths, is_folder, is_stream, name_of
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.errors import InputError
from fastid.events import listen, warn
from fastid.report.numbers import counted

if TYPE_CHECKING:
    from fastid import Index
    from fastid.cli.sources import Sources


@command
@click.argument("registry")
@click.argument("asked", metavar="QUERIES")
@options.OUTPUT
@options.TEACHERS
@click.option("--save-model", metavar="MODEL", help="Keep the model, to pass as --model next time.")
@click.option("--explain", is_flag=True, help="Add what spoke for and against each candidate.")
@click.option("--side-by-side", is_flag=True, help="Add the columns of both records.")
@click.option("--review", metavar="FILE", help="Write the doubtful cases, to mark and pass as --train.")
@options.REPORT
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
def match(screen: Screen, registry: str, asked: str, **given: Any) -> None:
    """Say who in the registry each query is, if anyone.

    REGISTRY is a table, or an index made by 'fastid build'. QUERIES is a table, or - for standard input.
    Without --train or --model, fastid learns from the two tables alone.
    """
    _check(registry, asked, given)
    matching = options.matching(given)
    from fastid.cli.sources import Sources
    from fastid.index.review import Review, record_columns
    from fastid.report.matches import MatchReport
    from fastid.tables.writing import TableWriter, write_bytes

    screen.queries = name_of(asked)
    with ExitStack() as stack:  # The tables take their names only once everything has succeeded.
        writer = stack.enter_context(TableWriter(given["output"], verbatim=given["verbatim"]))
        if given["review"]:
            review_writer = stack.enter_context(TableWriter(given["review"], verbatim=given["verbatim"]))
        index, queries = _index(stack.enter_context(Sources(screen, given)), registry, asked, given)
        decision = options.DECISION.keywords(given)
        outlook = decision | {key: matching[key] for key in ("budget", "engine") if key in matching}
        rates = index.error_rates(**outlook)
        review = Review(rates.threshold) if given["review"] else None
        report = MatchReport(index, given["mapping"], **outlook) if given["report"] else None
        collectors = [collector for collector in (review, report) if collector is not None]
        batches = index.match_batches(
            queries,
            explain=given["explain"] or bool(collectors),
            side_by_side=given["side_by_side"] or bool(collectors),
            **decision,
            **matching,
            **_query_reading(registry, given),
        )
        counts: Counter[str] = Counter()
        for results in stack.enter_context(closing(batches)):  # type: ignore[type-var]
            counts.update(results["status"].to_pylist())
            for collector in collectors:
                collector.add(results)
            unasked = [] if given["side_by_side"] else record_columns(results.column_names)
            if collectors and not given["explain"]:
                unasked.append("explanation")
            if given["output"] in (None, STANDARD) and _may_reach_terminal():
                screen.hold_still()
            writer.write(results.drop_columns(unasked))

        lines = summary.outlook(rates, index.model)
        if given["one_to_one"]:
            lines.append("These errors leave out the queries that lose their person to another query.")
        elif counts["ambiguous"] > max((2 * rates.frr + 0.02) * counts.total(), 10):
            warn(
                "Far more queries are ambiguous than expected, so the expected errors are too low. If the "
                "registry holds people twice, group their records in a column 'entity'; see 'fastid dedupe'."
            )
        if review is not None:
            review_writer.write(doubtful := review.table(given["mapping"]))
            lines.append(_review_line(len(doubtful), review.n_doubtful, given["review"]))
        if report is not None:
            page = report.page(name_of(registry), name_of(asked), counts, list(screen.messages))
            write_bytes(page.encode(errors="replace"), given["report"])
        if given["save_model"]:
            index.model.save(given["save_model"])
    files = summary.written(*(given[key] for key in ("output", "review", "report", "save_model")))
    screen.conclude(summary.tally(counts, screen.elapsed_s), *lines, *files)


match.epilog = options.PER_TABLE_HELP


def _check(registry: str, queries: str, given: dict[str, Any]) -> None:
    if is_folder(registry):
        reason = f"{registry} is an index, which has its model. To change that, run 'fastid compact --model'."
        options.refuse_learning(given, reason, options.TEACHERS)
    options.refuse_learning_with_model(given)
    outputs = {"-o": "output", "--review": "review", "--report": "report", "--save-model": "save_model"}
    check_paths(
        [registry, queries, given["train"], given["model"]],
        {flag: given[key] for flag, key in outputs.items()},
    )
    if given["review"] and _holds_marks(given["review"]):
        raise InputError(f"{given['review']} holds marks, which would be lost. Give --review another name.")


def _holds_marks(path: str) -> bool:
    from fastid.tables import read_table

    if not is_stream(path):
        with suppress(InputError, KeyError), listen(lambda _: None):
            return any(cell and cell.strip() for cell in read_table(path)["same"].to_pylist())
    return False


def _index(sources: Sources, registry: str, queries: str, given: dict[str, Any]) -> tuple[Index, str]:
    """The index, and where the queries can now be read."""
    from fastid import Index

    if is_folder(registry):
        return Index.open(registry), queries
    if given["model"] is not None:
        tables = sources.keywords(None) | {"model": given["model"]}
    else:
        queries = sources.rereadable(queries)
        tables = sources.keywords(given["train"], queries)
    return Index.build(registry, **tables, **options.learning(given)), queries


def _query_reading(registry: str, given: dict[str, Any]) -> dict[str, Any]:
    """Left to itself, the library takes a column named as the registry's ids are, or else 'id'."""
    column = given["query_id"] or (given["id"] if is_folder(registry) else None)
    return options.reading(given, "queries") | {"id": column}


def _may_reach_terminal() -> bool:
    """Whether standard output is anything but a file."""
    try:
        return not stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return True


def _review_line(n_written: int, n_doubtful: int, path: str) -> str:
    if not n_doubtful:
        return "No case is doubtful enough to review."
    cases = counted(n_doubtful, "doubtful case")
    chosen = cases if n_written == n_doubtful else f"The closest {n_written:,} of {cases}"
    return f"{chosen} to review: write yes or no under 'same' in {path}, then pass it as --train."
