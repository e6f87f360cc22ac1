"""Shows the registry to the guesser of columns, both before and after there is a model."""

from __future__ import annotations

from functools import cache
from typing import Protocol

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import listen
from fastid.fields.schema import Schema
from fastid.fields.text import TextField
from fastid.mapping.detection import choose_fields
from fastid.mapping.guessing import FOREIGN_SHARE, MOST_CODES, Reference, cleaned_cells, pair_columns
from fastid.mapping.pairing import align
from fastid.mapping.reader import key_columns
from fastid.tables.arrays import as_arrow
from fastid.tables.source import Input
from fastid_ext.text.records import Records

_FEW_ROWS = 2000


class StoredRecords(Protocol):
    """What is needed of a registry."""

    @property
    def fields(self) -> Schema: ...

    @property
    def n_records(self) -> int: ...

    def sample(self, count: int, rng: np.random.Generator, /) -> Records: ...


def pair_with_registry(source: Input, table: pa.Table, registry: StoredRecords) -> None:
    sample = cache(lambda n_rows: registry.sample(n_rows, np.random.default_rng(0)))
    reference = Reference(registry.fields, registry.n_records, lambda at, n_rows: sample(n_rows).column(at))
    if registry.n_records:
        pair_columns(source, table, reference)


def pair_with_table(source: Input, table: pa.Table, planned: Schema, registry: pa.Table) -> None:
    """`planned` are the fields of `registry`, whose kinds are still open."""
    own = align(planned, registry.column_names, None, "")

    @cache
    def sample(n_rows: int) -> dict[str, pa.ChunkedArray]:
        rows = np.random.default_rng(0).choice(len(registry), min(n_rows, len(registry)), replace=False)
        return dict(zip(planned.names, own.table(registry.take(as_arrow(rows))), strict=True))

    keys = [key for key in key_columns(table.column_names, source.reading) if key]
    found = align(planned, table.column_names, source.reading.get("mapping"), source.name, keys)
    is_foreign = (
        _has_other_codes(table[theirs], registry[ours])
        for theirs, ours in zip(found.sources, own.sources, strict=True)
        if theirs and ours
    )
    if not len(registry) or not ((found.unused and found.absent) or found.split_column or any(is_foreign)):
        return
    try:
        with listen(lambda event: None):
            chosen = choose_fields(sample(_FEW_ROWS), planned)
    except InputError:  # It is said again when the fields are chosen for good.
        return
    kinds = {field.name: field for field in chosen}
    fields = Schema(
        kinds.get(plan.name) or TextField(plan.name, columns=plan.columns, meaning=plan.meaning)
        for plan in planned
    )

    def cleaned(at: int, n_rows: int) -> list[bytes]:
        return cleaned_cells(fields[at], sample(n_rows)[fields[at].name])

    pair_columns(source, table, Reference(fields, len(registry), cleaned))


def _has_other_codes(theirs: pa.ChunkedArray, ours: pa.ChunkedArray) -> bool:
    cells = list(filter(None, theirs[:300].to_pylist()))
    if len(set(cells)) > MOST_CODES:
        return False
    known = set(ours[:_FEW_ROWS].to_pylist())
    return sum(cell not in known for cell in cells) > FOREIGN_SHARE * len(cells)
