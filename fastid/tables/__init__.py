"""Files and data frames in, results out. pyarrow is imported when a name that needs it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastid.tables.cells import cell_text
from fastid.tables.options import ReadOptions, Source, name_of

if TYPE_CHECKING:
    from fastid.tables.ids import check_unique, row_ids
    from fastid.tables.reading import read_batches, read_table
    from fastid.tables.writing import TableWriter, write_table

__all__ = [
    "ReadOptions",
    "Source",
    "TableWriter",
    "cell_text",
    "check_unique",
    "name_of",
    "read_batches",
    "read_table",
    "row_ids",
    "write_table",
]

_HOMES = {
    "check_unique": "ids",
    "row_ids": "ids",
    "read_batches": "reading",
    "read_table": "reading",
    "TableWriter": "writing",
    "write_table": "writing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
