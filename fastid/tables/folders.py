"""Reads a folder of files as one table, as Spark, Dask and DuckDB write large ones."""

import os
import re
from collections.abc import Callable, Iterator

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress
from fastid.tables.columns import find_column, listed
from fastid.threads import spread

_SUFFIXES = {"csv", "tsv", "tab", "parquet", "pq", "json", "jsonl", "ndjson"}  # A compression's may follow.


def read_folder(folder: str, read: Callable[[str], pa.Table]) -> Iterator[pa.Table]:
    """Its parts, each by `read`, under the titles of the first."""
    paths, first = parts_in(folder), None
    for n_done, (path, table) in enumerate(zip(paths, spread(read, paths, 1), strict=True), 1):
        progress("Reading", n_done, len(paths))
        if not table.num_columns:
            continue
        first_path, titles = first = first or (path, table.column_names)
        own = [find_column(table.column_names, title) for title in titles]
        if None in own or len(set(own)) < max(len(own), table.num_columns):
            odd = [title for title, found in zip(titles, own, strict=True) if found is None]
            odd += [title for title in table.column_names if title not in own]
            raise InputError(
                f"{path} and {first_path} differ in the columns {listed(odd or titles)}. Give every file of "
                "a folder the same columns."
            )
        yield table.select(own).rename_columns(titles)
    if first is None:
        yield pa.table({})


def in_common_types(parts: list[pa.Table]) -> pa.Table:
    """A writer chooses each part's types from its own rows, so a column may be empty, whole or fractional."""
    from fastid.tables.typed import as_text

    filled, columns = [part for part in parts if len(part)] or parts[:1], {}
    for title in filled[0].column_names:
        pieces = [part.select([title]) for part in filled]
        try:
            columns[title] = pa.concat_tables(pieces, promote_options="permissive")[title]
        except pa.ArrowException:
            chunks = [chunk for piece in pieces for chunk in as_text(piece[title]).chunks]
            columns[title] = pa.chunked_array(chunks, pa.string())
    return pa.table(columns)


def parts_in(folder: str) -> list[str]:
    """In the order of their names, in which part.2 comes before part.10.

    A name that starts with a dot or an underscore is a writer's own note, such as _SUCCESS. A file of no
    bytes is a part that got no rows.
    """
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith((".", "_"))]
        paths = [entry.path for entry in entries if entry.stat().st_size]
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check it and its folder."
        ) from None
    for entry in entries:
        if entry.is_dir() or _SUFFIXES.isdisjoint(entry.name.lower().split(".")[1:][-2:]):
            raise InputError(
                f"{folder} is a folder, and {entry.name} in it is no CSV, Parquet or JSON Lines file. Pass a "
                "table's file, or a folder that holds only its parts."
            )
    if not paths:
        raise InputError(
            f"{folder} is a folder with no files, or only empty ones. Pass a table's file, or a folder of "
            "its parts."
        )
    return sorted(paths, key=lambda path: (re.sub(r"[0-9]+", lambda run: run[0].zfill(20), path), path))
