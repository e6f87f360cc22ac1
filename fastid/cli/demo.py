"""fastid demo"""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import fastid
from fastid.cli import summary
from fastid.cli.evaluate import figure_lines
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa


@command
@click.argument("folder", required=False)
@click.option("--untidy", is_flag=True, help="Only write the tutorial's two untidy spreadsheets to FOLDER.")
@click.option("--firms", is_flag=True, help="Invent organisations instead.")
def demo(screen: Screen, folder: str | None, untidy: bool, firms: bool) -> None:
    """Try fastid on invented people.

    With FOLDER, their tables are kept there to experiment with.
    """
    if untidy and folder is None:
        raise click.UsageError("--untidy needs a FOLDER to write to.")
    from fastid.cli.untidy import untidy_files
    from fastid.firms import make_firms
    from fastid.sample import make_sample
    from fastid.tables.targets import table_format
    from fastid.tables.writing import write_bytes, write_table

    if folder is not None and untidy:
        files = untidy_files()
        paths = _new_files(folder, files)
        for path, content in zip(paths, files.values(), strict=True):
            write_bytes(content, path, table_format(path))
        screen.conclude(*summary.written(*paths))
        return
    tables = make_firms() if firms else make_sample()
    if folder is not None:
        paths = _new_files(folder, [f"{name}.csv" for name in tables])
        for path, table in zip(paths, tables.values(), strict=True):
            write_table(table, path)
    _show(screen, tables, "organisations" if firms else "people")
    if folder is None:
        click.echo("\nFor your own files:  fastid match registry.csv queries.csv -o matches.csv")
    else:
        click.echo(f"\nThe tables are in {folder}. To do the same yourself:\n  cd {shlex.quote(folder)}")
        click.echo("  fastid match registry.csv queries.csv --train train.csv -o matches.csv")
        click.echo("  fastid evaluate matches.csv truth.csv")


def _new_files(folder: str, names: Iterable[str]) -> list[str]:
    place = Path(folder).expanduser()
    paths = [place / name for name in names]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} is already there, and would be overwritten. Choose another folder.")
    try:
        place.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from None
    return list(map(str, paths))


def _show(screen: Screen, tables: dict[str, pa.Table], what: str) -> None:
    from fastid.evaluation import evaluate

    registry, queries = tables["registry"], tables["queries"]
    click.echo(
        f"A registry of {len(registry):,} invented {what}, and {len(queries):,} untidy queries.\n"
        f"A third of the queries are strangers. Learning from {len(tables['train']):,} labelled records."
    )
    index = fastid.Index.build(registry, train=tables["train"], queries=queries)
    results = index.match(queries)
    screen.hold_still()
    rows = list(zip(results.to_pylist(), queries.to_pylist(), strict=True))
    for title, example in (
        ("A match, though the records differ", _most(rows, "match", "distance")),
        ("A look-alike who is turned down", _most(rows, "unknown", "probability")),
    ):
        if example is not None:
            click.secho(f"\n{title}", bold=True)
            click.echo(index.identify(example).explain())
    click.secho("\n" + summary.tally(Counter(row["status"] for row, _ in rows), screen.elapsed_s), bold=True)
    figures = evaluate(results, tables["truth"]).figures()
    click.echo("Measured against the truth:")
    click.echo(figure_lines({name: figures[name] for name in ("frr", "far", "fcr", "f1")}))


def _most(
    rows: list[tuple[dict[str, Any], dict[str, Any]]], status: str, column: str
) -> dict[str, Any] | None:
    """Of the queries that clearly have this status, the one that is highest in `column`."""
    clear = [
        (result[column], at)
        for at, (result, _) in enumerate(rows)
        if result["status"] == status and result["candidate_id"] and not 0.05 < result["probability"] < 0.999
    ]
    return rows[max(clear)[1]][1] if clear else None
