"""Reads back a table of results, and the columns of the tables that it is measured against."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.placeholders import MISSING_MARKS
from fastid.tables.cells import cell_text
from fastid.tables.columns import find_column, listed
from fastid.training.pairfile import QUERY_PREFIX

_MOST_GROUPS = 100
_NO_ID = frozenset(["", "NA", "nan", *MISSING_MARKS])


class Results(NamedTuple):
    """One entry a query. An id that is missing is empty."""

    table: pa.Table
    name: str
    row_of: dict[str, int]  # by query id, in the table's order
    answers: np.ndarray
    candidates: np.ndarray
    probability: np.ndarray


def read_results(table: pa.Table, name: str) -> Results:
    asked, answers, candidates, chances = required(
        table,
        ["query_id", "registry_id", "candidate_id", "probability"],
        name,
        "Pass the results of fastid match first.",
    )
    answers, candidates, probability = ids_or_empty(answers), ids_or_empty(candidates), numbers(chances)
    if len(bad := np.flatnonzero((candidates != "") & ~((probability >= 0) & (probability <= 1)))):
        raise InputError(
            f"Row {bad[0] + 1:,} of {name} has a candidate but no probability from 0 to 1. "
            "Pass the results as fastid match wrote them."
        )
    return Results(table, name, rows_by_id(asked, name), answers, candidates, probability)


def required(table: pa.Table, wanted: list[str], name: str, remedy: str) -> list[np.ndarray]:
    found = [find_column(table.column_names, column) for column in wanted]
    if None in found:
        raise InputError(
            f"There is no column {wanted[found.index(None)]!r} in {name}; it has "
            f"{listed(table.column_names)}. {remedy}"
        )
    return [cells(table[column]) for column in found]


def cells(column: pa.ChunkedArray) -> np.ndarray:
    return np.array([cell_text(cell) for cell in column.to_pylist()], object)


def ids_or_empty(ids: np.ndarray) -> np.ndarray:
    """R, a database or a spreadsheet's lookup writes a mark of its own where there is nobody."""
    return np.array(["" if key.strip() in _NO_ID else key for key in ids], object)


def numbers(texts: np.ndarray) -> np.ndarray:
    """NaN for what is no number. A spreadsheet may have saved them with a decimal comma."""

    def number(cell: str) -> float:
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            return np.nan

    return np.fromiter(map(number, texts), float, len(texts))


def rows_by_id(ids: np.ndarray, name: str) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, key in enumerate(ids):
        if (first := rows.setdefault(key, row)) != row:
            raise InputError(
                f"The same query_id is in rows {first + 1:,} and {row + 1:,} of {name}. Keep one row a query."
            )
    return rows


def grouping(by: str, results: Results, other: pa.Table, other_name: str) -> tuple[np.ndarray, bool]:
    """The cells of the column `by`, and whether they are the results' rather than the other table's."""
    for wanted in (by, QUERY_PREFIX + by):
        for table in (results.table, other):
            if column := find_column(table.column_names, wanted):
                values = np.array([cell.strip() for cell in cells(table[column])], object)
                if (n_groups := len(set(values))) > _MOST_GROUPS:
                    raise InputError(
                        f"The column {column!r} has {n_groups:,} different values. Group by one that has "
                        f"{_MOST_GROUPS} at most."
                    )
                return values, table is results.table
    raise InputError(
        f"There is no column {by!r} to group by in {results.name} or {other_name}; they have "
        f"{listed(list(dict.fromkeys(results.table.column_names + other.column_names)))}. Add it to one of "
        "them, or match with side_by_side=True (--side-by-side)."
    )
