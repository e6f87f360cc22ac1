"""Gives results that hold the reasons and both records the shape that was asked for."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastid.fields.dates.kind import DateField
from fastid.fields.dates.parsing import is_whole
from fastid.index.review import record_columns
from fastid.store.origins import unused_name
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.columns import find_column
from fastid.tables.own import typed_column
from fastid.tables.source import Input
from fastid.training.pairfile import REGISTRY_PREFIX

_ANSWER = ("status", "registry_id", "probability", "person_id", "explanation")
_SHOWN = {
    "match": "matched record",
    "ambiguous": "one of several candidates",
    "unknown": "rejected candidate",
}


class Shape:
    """Takes the results of `queries` in their order. They are joined if it has kept its `own` table."""

    def __init__(self, snapshot: Snapshot, queries: Input, *, explain: bool, side_by_side: bool) -> None:
        self._snapshot, self._queries = snapshot, queries
        self._explain, self._side_by_side = explain, side_by_side
        self._n_rows = 0

    def of(self, results: pa.Table) -> pa.Table:
        if not self._explain and "explanation" in results.column_names:
            results = results.drop_columns("explanation")
        if self._queries.own is not None:
            rows = self._queries.own.slice(self._n_rows, len(results))
            self._n_rows += len(results)
            return self._joined(rows, results)
        if not self._side_by_side:
            return results.drop_columns(record_columns(results.column_names))
        pairs = zip(results["candidate_id"].to_pylist(), results["status"].to_pylist(), strict=True)
        shown = text_column(["" if candidate is None else _SHOWN[status] for candidate, status in pairs])
        return results.append_column("shown", shown)

    def _joined(self, rows: pa.Table, results: pa.Table) -> pa.Table:
        matched = as_arrow(np.array([status == "match" for status in results["status"].to_pylist()], bool))
        added = {name: results[name] for name in _ANSWER if name in results.column_names}
        fields = self._snapshot.learned.fields
        sources = zip(fields, self._snapshot.alignment(fields).sources, strict=True)
        dated = {column for field, column in sources if isinstance(field, DateField)}
        for column in self._snapshot.columns:
            name = unused_name(REGISTRY_PREFIX + column, added)
            if column != self._snapshot.id_column and name in results.column_names:
                cells = pc.if_else(matched, results[name], pa.nulls(len(results), results[name].type))
                added[name] = _as_dates(cells) if self._queries.for_excel and column in dated else cells
        for name, cells in added.items():
            taken = find_column(rows.column_names, name) is not None and name in _ANSWER
            rows = rows.append_column(
                unused_name(f"match_{name}" if taken else name, rows.column_names), cells
            )
        return rows


def _as_dates(cells: pa.ChunkedArray) -> pa.Array:
    """The registry keeps a date that was given as one in its ISO form."""
    return typed_column(
        date.fromisoformat(cell) if cell and cell[4::3] == "--" and is_whole(cell.replace("-", "")) else cell
        for cell in cells.to_pylist()
    )
