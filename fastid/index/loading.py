"""Reads a table into segments, one batch at a time."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress
from fastid.fields.cleaning import as_records
from fastid.fields.reader import ID, Reader
from fastid.search.metric import Metric
from fastid.search.segment import Segment
from fastid.tables import check_unique


def load_segments(
    reader: Reader, metric: Metric, batches: Iterable[pa.Table], threads: int | None
) -> Iterator[Segment]:
    """A segment for each batch, which also keeps its rows as given. No two rows may share an id."""
    earlier: list[Segment] = []
    for table in batches:
        progress("Indexing the registry", reader.n_rows)
        first_row, ids = reader.n_rows, reader.ids(table)
        check_unique(ids, first_row=first_row, name=reader.name)
        _check_new(ids, earlier, reader.name)
        if reader.id_column is None:
            table = table.add_column(0, "id", ids)
        earlier.append(Segment.build(metric, reader.records(table, ids, threads), table, threads))
        del table, ids
        yield earlier[-1]
    reader.finish()


def _check_new(ids: pa.Array, earlier: Sequence[Segment], name: str) -> None:
    keys, first_row, n_earlier = as_records(ids), 1, sum(segment.n_rows for segment in earlier)
    for segment in earlier:
        which, rows = segment.find(ID, keys)
        if len(which):
            raise InputError(
                f"The same id is in rows {first_row + rows[0]} and {n_earlier + 1 + which[0]} of {name}. Give each "
                "record an id of its own; records of one person can share a value in the column 'entity'."
            )
        first_row += segment.n_rows
