"""Takes the rows of a DB-API cursor."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fastid.errors import InputError
from fastid.tables.cells import cell_text
from fastid.tables.header import distinct_names

_STEP_ROWS = 4096


def cursor_columns(cursor: Any, name: str) -> Iterator[tuple[list[str], list[Sequence[Any]]]]:
    """The titles and some rows' values by column, at least once."""
    # A named cursor lives on the server, and may have no description until it has fetched.
    is_ready = getattr(cursor, "name", None) or getattr(cursor, "description", None)
    rows = cursor.fetchmany(_STEP_ROWS) if is_ready else ()
    if not getattr(cursor, "description", None):
        raise InputError(f"The cursor of {name} has no rows to give. Pass one that has just run a SELECT.")
    names = distinct_names([cell_text(column[0]) for column in cursor.description], name)
    if not rows:
        yield names, [()] * len(names)
    while rows:
        cells = (row.values() if isinstance(row, Mapping) else row for row in rows)
        yield names, list(zip(*cells, strict=True))
        rows = cursor.fetchmany(_STEP_ROWS)
