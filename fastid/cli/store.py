"""The commands that make and keep an index on disk."""

from typing import Any

import click

import fastid
from fastid.cli import options, summary
from fastid.cli.paths import STANDARD, check_paths
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.events import progress, warn
from fastid.report.numbers import counted

index_argument = click.argument("folder", metavar="INDEX")


@command
@click.argument("registry")
@click.option("-o", "--output", "folder", metavar="INDEX", required=True, help="The folder to make.")
@click.option("--overwrite", is_flag=True, help="Replace an index that is already there.")
@click.option("--force", is_flag=True, help="With --overwrite, replace even one with clerks' decisions.")
@click.option("--shards", metavar="N", type=click.IntRange(1), default=1, help="Split it for Dask workers.")
@options.SCHEDULER
@options.TRAINING
@options.SAMPLE_QUERIES
@options.LEARNING
@options.READING
def build(screen: Screen, registry: str, folder: str, overwrite: bool, shards: int, **args: Any) -> None:
    """Make an index on disk, to match against again and again."""
    options.refuse_learning_with_model(args)
    if folder in ("", STANDARD):
        raise click.UsageError("-o needs the name of a folder.")
    check_paths([registry, *args["train"], args["model"], args["queries"]], {})
    keywords = options.training(args) | options.learning(args)
    index = fastid.Index.build(
        registry,
        path=folder,
        overwrite=overwrite,
        force=args["force"],
        shards=shards,
        model=args["model"],
        scheduler=args["scheduler"],
        **keywords,
    )
    screen.conclude(
        f"Indexed {counted(len(index), 'record')} in {screen.elapsed_s:.1f} s.",
        *summary.outlook(index.error_rates(), index.model),
        *summary.written(folder),
    )


@command
@index_argument
@click.argument("table")
@click.option("--replace", is_flag=True, help="Let a record replace the one that has its id.")
@options.READING
def add(screen: Screen, folder: str, table: str, replace: bool, **args: Any) -> None:
    """Add a table's records to an index: all of them, or none."""
    index = fastid.Index.open(folder)
    before = len(index)
    n_read = index.add(table, replace=replace, **options.reading(args, "registry"))
    n_replaced = before + n_read - len(index)
    replaced = f", {n_replaced:,} in place of older ones" if replace else ""
    screen.conclude(f"Added {counted(n_read, 'record')}{replaced}. {_size(folder, index)}")


@command
@index_argument
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--person", is_flag=True, help="Remove whole people, by a record's id or their own.")
def remove(screen: Screen, folder: str, ids: tuple[str, ...], person: bool) -> None:
    """Remove records from an index."""
    index = fastid.Index.open(folder)
    n_removed = index.remove(list(ids), person=person)
    screen.conclude(
        f"Removed {counted(n_removed, 'record')}. {_size(folder, index)}",
        "To erase them from its files too, run 'fastid compact'.",
    )


@command
@index_argument
def check(screen: Screen, folder: str) -> None:
    """Verify every file of an index."""
    progress("Checking")
    index = fastid.Index.open(folder)
    index.check()
    screen.conclude(f"{folder} is sound, and holds {counted(len(index), 'record')}.")


@command
@index_argument
@click.argument("target", metavar="FOLDER")
def backup(screen: Screen, folder: str, target: str) -> None:
    """Copy an index to a new folder, even while it is written to.

    The copy is an index. To restore it, back it up in turn to where it belongs.
    """
    if target in ("", STANDARD):
        raise click.UsageError("FOLDER needs the name of a folder.")
    progress("Copying")
    fastid.Index.open(folder).backup(target)
    screen.conclude(f"Copied {counted(len(fastid.Index.open(target)), 'record')}.", *summary.written(target))


@command
@index_argument
@click.option("--model", metavar="MODEL", help="A saved model, in case the index's own is lost.")
@click.option("-o", "--output", metavar="OUT", help="Where to list the lost records; else standard output.")
def repair(screen: Screen, folder: str, model: str | None, output: str | None) -> None:
    """Rebuild a damaged index from what is whole, and name what is lost."""
    from fastid.tables import write_table
    from fastid.tables.arrays import text_table

    check_paths([folder, model], {"-o": output})
    progress("Checking")
    report = fastid.Index.repair(folder, model=model)
    screen.hold_still()
    if report.lost_records or output:
        write_table(text_table(["id"], [[key] for key in report.lost_records]), output)
    for loss in report.losses:
        warn(f"Lost: {loss}")
    outcome = "Repaired, with those losses" if report.losses else "Repaired, and nothing is lost"
    outcome = outcome if report.was_damaged else "Nothing needed rebuilding"
    screen.conclude(f"{outcome}. {_size(folder, fastid.Index.open(folder))}")


@command
@index_argument
@options.OUTPUT
@click.option("--people", is_flag=True, help="Add the person ids and the decisions, which build takes back.")
@options.VERBATIM
def export(screen: Screen, folder: str, output: str | None, people: bool, verbatim: bool) -> None:
    """Write out an index's records as they were given."""
    index = fastid.Index.open(folder)
    check_paths([folder], {"-o": output})
    from fastid.api.index import snapshot_of
    from fastid.tables import TableWriter

    n_records, head = 0, snapshot_of(index).head
    if output in (None, STANDARD):
        screen.hold_still()
    with TableWriter(output, verbatim=verbatim) as writer:
        for records in index.export_batches(people=people):
            writer.write(records)
            progress("Exporting", n_records := n_records + len(records), len(index))
    following = f" To follow its changes, start with --since {head.n_events if head else 0}." * people
    screen.conclude(f"Exported {counted(n_records, 'record')}.{following}", *summary.written(output))


@command
@index_argument
@click.option("--model", metavar="MODEL", help="Rewrite it under this model, which then answers its queries.")
def compact(screen: Screen, folder: str, model: str | None) -> None:
    """Rewrite an index, erasing what was removed."""
    progress("Compacting")
    index = fastid.Index.open(folder)
    if model is not None:
        index.use_model(model)
    index.compact()
    lines = [] if model is None else summary.outlook(index.error_rates(), index.model)
    screen.conclude(
        f"Rewrote the {counted(len(index), 'record')} of {folder} in {screen.elapsed_s:.1f} s.", *lines
    )


@command
@index_argument
@options.Options(options.LABELS_OPTION)
@options.SAMPLE_QUERIES
@click.option("--force", is_flag=True, help="Replace a model that had labels, even by one that has none.")
@options.DECISION
@options.THREADS
@options.FIELDS
@options.FOREST
@options.READING
def retrain(screen: Screen, folder: str, force: bool, **args: Any) -> None:
    """Learn an index's model again, from its own records.

    The old model answers until the new one is whole. This also upgrades an index of an older fastid.
    """
    check_paths([*args["train"], args["queries"]], {})
    index = fastid.Index.open(folder)
    index.retrain(force=force, **options.training(args), **options.learning(args))
    screen.conclude(
        f"Learned again from the {counted(len(index), 'record')} of {folder} in {screen.elapsed_s:.1f} s.",
        *summary.outlook(index.error_rates(), index.model),
    )


def _size(folder: str, index: "fastid.Index") -> str:
    return f"{folder} now holds {counted(len(index), 'record')}."
