"""The commands that keep people in an index: resolving, the clerks' decisions, the history and the feed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

import fastid
from fastid.cli import options, summary
from fastid.cli.paths import STANDARD, check_paths
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.cli.store import index_argument
from fastid.report.numbers import counted, percent

if TYPE_CHECKING:
    import pyarrow as pa

_two_ids = click.argument("ids", metavar="ID ID", nargs=2)
_SIGNATURE = options.Options(
    click.Option(["--by"], metavar="WHO", help="Who decided, for the history."),
    click.Option(["--note"], metavar="TEXT", help="Why, for the history."),
)


@command
@index_argument
@click.argument("table", required=False)
@click.option("--source", metavar="NAME", help="Where the records come from. Their ids become NAME:ID.")
@click.option("--replace", is_flag=True, help="Let a record take an id that another person's had.")
@options.OUTPUT
@options.TRAINING
@options.JOINING
@options.RULES
@options.THREADS
@options.FIELDS
@options.READING
def resolve(
    screen: Screen, folder: str, table: str | None, source: str | None, output: str | None, **args: Any
) -> None:
    """Put each record with its person, or start a new one.

    The result has a row for each record, with a person_id that lasts. If there is no INDEX, it is made.
    With no TABLE, everyone in it is judged again, and the result has the records whose person changed.
    """
    options.refuse_learning_with_model(args)
    if folder in ("", STANDARD):
        raise click.UsageError("INDEX needs the name of a folder.")
    check_paths([table, *args["train"], args["model"]], {"-o": output})
    if table is None:
        reason = "with no TABLE nothing is learned. To learn again, run 'fastid retrain'."
        options.refuse_learning(args, reason, options.TRAINING)
        if source is not None or args["replace"]:
            raise click.UsageError(f"{'--replace' if source is None else '--source'} needs a TABLE.")
        return _judge_everyone(screen, folder, output, args)
    from fastid.api.creating import resolve_at
    from fastid.index.loading import CODEC
    from fastid.index.resolving import Terms
    from fastid.index.rules import RuleOptions
    from fastid.store.folder import FolderStore
    from fastid.tables import TableWriter
    from fastid.training.inputs import TrainingInputs
    from fastid.training.recipe import Settings

    rows, labels = options.table(args, "registry", table), options.training(args)["train"] or []
    inputs = TrainingInputs(labels, None, rows.reading, args["synonyms"])
    rules = RuleOptions(**options.RULES.keywords(args))
    terms = Terms(source, rules, args["threshold"], args["threads"], args["replace"])
    settings = Settings(seed=args["seed"] or 0, threads=args["threads"])
    store = FolderStore(folder, CODEC)
    with TableWriter(output, verbatim=args["verbatim"]) as writer:
        result = resolve_at(store, rows, terms, inputs, args["model"], args["fields"], settings)
        screen.hold_still()
        writer.write(result)
    counts = Counter(result["status"].to_pylist())
    with store.reading() as (_, ledger):
        advice = [f"To see the doubtful pairs, run 'fastid review {folder}'."] if ledger.has_doubts() else []
    screen.conclude(
        f"{counted(len(result), 'record')} in {screen.elapsed_s:.1f} s: {counts['new']:,} new, "
        f"{counts['joined']:,} joined a person, {counts['review']:,} left for review.",
        *advice,
        *summary.written(output),
    )


def _judge_everyone(screen: Screen, folder: str, output: str | None, args: dict[str, Any]) -> None:
    from fastid.tables import TableWriter

    index = fastid.Index.open(folder)
    with TableWriter(output, verbatim=args["verbatim"]) as writer:
        moved = index.resolve(
            threshold=args["threshold"], threads=args["threads"], **options.RULES.keywords(args)
        )
        screen.hold_still()
        writer.write(moved)
    screen.conclude(
        f"{counted(len(index), 'record')} in {screen.elapsed_s:.1f} s: {len(moved):,} changed person.",
        *summary.written(output),
    )


@command
@index_argument
@click.argument("marked", required=False)
@options.OUTPUT
@click.option(
    "-n", "limit", metavar="N", type=click.IntRange(1), default=500, help="Pairs to write; 500 by default."
)
@_SIGNATURE
@options.VERBATIM
def review(
    screen: Screen, folder: str, marked: str | None, output: str | None, limit: int, **args: Any
) -> None:
    """Write the pairs that wait for a clerk, or take in the marks.

    MARKED is such a file with yes or no in its column 'same'. Each mark becomes a link or an unlink.
    """
    from fastid.api.index import store_of
    from fastid.index.queue import obey, pairs_waiting
    from fastid.tables.marks import refuse_marked
    from fastid.tables.source import Input

    index, lines = fastid.Index.open(folder), []
    check_paths([folder, marked], {"-o": output})
    if output not in (None, STANDARD):
        refuse_marked(str(output))
    if marked is not None:
        marks = Input(marked, {"verbatim": args["verbatim"]})
        lines.append(f"Took in {counted(obey(store_of(index), marks, args['by'], args['note']), 'mark')}.")
    if marked is None or output is not None:
        pairs = pairs_waiting(store_of(index), limit)
        _write(screen, pairs, output, args["verbatim"])
        advice = f"Write yes or no under 'same', then run 'fastid review {folder} FILE'."
        lines.append(
            f"{counted(len(pairs), 'pair')} to review. {advice}"
            if len(pairs)
            else "No pair waits for review."
        )
    screen.conclude(*lines, *summary.written(output))


@command
@index_argument
@_two_ids
@_SIGNATURE
def link(screen: Screen, folder: str, ids: tuple[str, str], by: str | None, note: str | None) -> None:
    """Decide that two records are one person."""
    index = fastid.Index.open(folder)
    event = index.link(*ids, by=by, note=note)
    screen.conclude(f"Event {event}: both records are of {index.person(ids[0]).id}.")


@command
@index_argument
@_two_ids
@_SIGNATURE
def unlink(screen: Screen, folder: str, ids: tuple[str, str], by: str | None, note: str | None) -> None:
    """Decide that two records are two people."""
    index = fastid.Index.open(folder)
    event = index.unlink(*ids, by=by, note=note)
    screen.conclude(f"Event {event}: the records are of {' and '.join(index.person(key).id for key in ids)}.")


@command
@index_argument
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@_SIGNATURE
def split(screen: Screen, folder: str, ids: tuple[str, ...], by: str | None, note: str | None) -> None:
    """Decide that some of a person's records are someone else's."""
    index = fastid.Index.open(folder)
    event = index.split(ids, by=by, note=note)
    screen.conclude(f"Event {event}: {counted(len(ids), 'record')} now of {index.person(ids[0]).id}.")


@command
@index_argument
@click.argument("event", type=click.IntRange(1))
@_SIGNATURE
def undo(screen: Screen, folder: str, event: int, by: str | None, note: str | None) -> None:
    """Take back a decision, a join or a merge.

    EVENT is its number in 'fastid history'.
    """
    screen.conclude(f"Event {fastid.Index.open(folder).undo(event, by=by, note=note)}: undid event {event}.")


@command
@index_argument
@click.argument("record_id", metavar="ID")
@click.option("-o", "--output", metavar="OUT", help="Write it as a table; - is standard output.")
@options.VERBATIM
def history(screen: Screen, folder: str, record_id: str, output: str | None, verbatim: bool) -> None:
    """Show what joined or parted a record's person, and when."""
    from fastid.api.index import store_of
    from fastid.resolve.history import as_table, history

    events = history(store_of(fastid.Index.open(folder)), record_id)
    check_paths([folder], {"-o": output})
    if output is not None:
        _write(screen, as_table(events), output, verbatim)
    for event in events if output is None else ():
        click.echo("".join(c if c.isprintable() else "\ufffd" for c in _in_words(event)))
    if output is not None or not len(events):
        screen.conclude(f"{counted(len(events), 'event')}.", *summary.written(output))


@command
@index_argument
@click.option(
    "--since", metavar="EVENT", type=click.IntRange(0), default=0, help="The last event that you have."
)
@click.option("-n", "limit", metavar="N", type=click.IntRange(1), help="Stop after about this many rows.")
@options.OUTPUT
@options.VERBATIM
def changes(
    screen: Screen, folder: str, since: int, limit: int | None, output: str | None, verbatim: bool
) -> None:
    """Write the records whose person changed, for another system to follow."""
    from fastid.index.following import page_table
    from fastid.index.loading import CODEC
    from fastid.resolve.feed import changes_since
    from fastid.store.folder import FolderStore

    rows, last, has_more = page = changes_since(FolderStore(folder, CODEC), since, limit)
    check_paths([folder], {"-o": output})
    _write(screen, page_table(page), output, verbatim)
    screen.conclude(
        f"{counted(len(rows), 'change')}. {'For more' if has_more else 'Next time'}, pass --since {last}.",
        *summary.written(output),
    )


@command
@index_argument
@click.option("--latest-by", metavar="COLUMN", help="The dates that say which record is the latest.")
@click.option("--prefer", metavar="SOURCE", multiple=True, help="Take this source's values first.")
@options.OUTPUT
@options.VERBATIM
def people(screen: Screen, folder: str, output: str | None, verbatim: bool, **ranking: Any) -> None:
    """Write one row a person, with the best value of each column."""
    from fastid.api.index import snapshot_of
    from fastid.profiles.known import profile_of

    index = fastid.Index.open(folder)
    check_paths([folder], {"-o": output})
    _write(screen, table := index.people(**ranking), output, verbatim)
    profile = profile_of(snapshot_of(index).learned.fields)
    screen.conclude(
        f"{counted(len(table), profile.singular, profile.plural)} in {counted(len(index), 'record')}.",
        *summary.written(output),
    )


def _write(screen: Screen, table: pa.Table, output: str | None, verbatim: bool) -> None:
    from fastid.tables import write_table

    screen.hold_still()
    write_table(table, output, verbatim=verbatim)


def _in_words(event: Mapping[str, Any]) -> str:
    record, person, former = event["record_id"], event["person_id"], event["former_person_id"]
    other = event["other_id"] or "a record since erased"
    text = {
        "new": f"{record} started {person}",
        "added": f"{record} was added as {person}",
        "joined": f"{record} joined {person}" + (f" ({other})" if event["other_id"] else ""),
        "review": f"{record} started {person}, but may be {other}",
        "merged": f"{former} ({record}) was merged into {person} ({other})",
        "parted": f"{record} left {former} for {person}",
        "removed": f"{record} was removed from {former}",
        "replaced": f"{record} was removed from {former}, as another person's record took its id",
        "split": f"{record} was split from the person of {other}",
        "link": f"{record} and {other} were marked the same",
        "unlink": f"{record} and {other} were marked different",
        "undo": f"event {event['undoes']} was undone",
    }[event["action"]]
    if event["action"] in ("joined", "merged"):
        text += f" at {percent(event['probability'])}"
    details: list[Any] = [
        former and event["action"] in ("link", "unlink", "split", "undo") and f"{record} is now of {person}",
        event["by"] and f"by {event['by']}",
        event["note"] and f'"{event["note"]}"',
        event["undone_by"] and f"undone by event {event['undone_by']}",
    ]
    return f"{event['event']:>6}  {event['time']}  {'; '.join([text, *filter(None, details)])}"
