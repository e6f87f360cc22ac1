"""Reads a folder of files as one table, as Spark, Dask and DuckDB write large ones."""

import os
from collections.abc import Callable, Iterator

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress
from fastid.tables.columns import listed
from fastid.threads import spread

_SUFFIXES = {"csv", "tsv", "parquet", "jsonl", "ndjson"}  # which that of a compression may follow


def read_folder(folder: str, read: Callable[[str], pa.Table]) -> Iterator[pa.Table]:
    """Its files in the order of their names, each by `read`."""
    paths, first = _parts_in(folder), None
    for n_done, (path, table) in enumerate(zip(paths, spread(read, paths, 1), strict=True)):
        progress("Reading", n_done + 1, len(paths))
        if not table.num_columns:
            continue
        first = first or (path, table.schema)
        if odd := sorted({each.name for each in set(table.schema) ^ set(first[1])}):
            raise InputError(
                f"{path} and {first[0]} differ in the columns {listed(odd)}. Give every file of a folder "
                "the same columns, of the same types."
            )
        yield table.select(first[1].names)
    if first is None:
        yield pa.table({})


def _parts_in(folder: str) -> list[str]:
    """A name that starts with a dot or an underscore is a writer's own note, such as _SUCCESS."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith((".", "_")))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}. Check its permissions.") from None
    paths = [os.path.join(folder, name) for name in names]
    for name, path in zip(names, paths, strict=True):
        if os.path.isdir(path) or _SUFFIXES.isdisjoint(name.lower().split(".")[1:][-2:]):
            raise InputError(
                f"{folder} is a folder, and {name} in it is no CSV, Parquet or JSON Lines file. Pass a "
                "table's file, or a folder that holds only its parts."
            )
    if not paths:
        raise InputError(
            f"{folder} is a folder with no files. Pass a table's file, or a folder of its parts."
        )
    return paths
