"""Records on their way into a segment: read from a table, or taken out of other segments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.fields.schema import Schema
from fastid.mapping.reader import Reader
from fastid.store.naming import Naming
from fastid.store.origins import Origins
from fastid.store.raw import stack_raw
from fastid.store.registry import Registry, back_in_order
from fastid.store.segment import Segment
from fastid.tables.arrays import as_arrow
from fastid_ext.text.records import Records


class Rows(NamedTuple):
    """The same records cleaned, as given, and with how they were read."""

    records: Records
    raw: pa.Table
    origins: Origins

    @classmethod
    def read(
        cls, reader: Reader, naming: Naming, table: pa.Table, ids: pa.Array, threads: int | None, arrival: int
    ) -> "Rows":
        """`arrival` is the first row's."""
        records = reader.records(table, ids, threads)
        raw = pa.Table.from_arrays([ids] * (reader.id_column is None) + table.columns, list(naming.columns))
        numbers, arrivals = np.zeros(len(table), np.uint8), arrival + np.arange(len(table))
        return cls(records, raw, Origins([naming.origin(reader.fields)], numbers, arrivals))

    @classmethod
    def of(cls, segment: Segment, rows: np.ndarray) -> "Rows":
        return cls(segment.take(rows), segment.raw(rows), Origins.of(segment.arrays, rows))

    @classmethod
    def at(cls, registry: Registry, places: np.ndarray) -> "Rows":
        """Each has its person as its entity."""
        numbers, rows = places.T
        parts = [cls.of(registry.segments[n], rows[numbers == n]) for n in np.unique(numbers).tolist() or [0]]
        return cls.concatenate(parts).take(back_in_order(numbers))._replace(records=registry.take(places))

    @classmethod
    def concatenate(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        records, raws, origins = zip(*parts, strict=True)
        return cls(Records.concatenate(list(records)), stack_raw(raws), Origins.concatenate(origins))

    def take(self, rows: np.ndarray) -> "Rows":
        if np.array_equal(rows, np.arange(len(self.records))):
            return self
        return Rows(self.records.take(rows), self.raw.take(as_arrow(rows)), self.origins.take(rows))

    def by_field(self, fields: Schema) -> list[pa.ChunkedArray]:
        """Each field's text before cleaning, from whichever columns each row's own table had for it."""
        (distinct, numbers, _), chunks = self.origins, [list[pa.Array]() for _ in fields]
        for number, origin in enumerate(distinct):
            table = self.raw if len(distinct) == 1 else self.raw.filter(as_arrow(numbers == number))
            for found, column in zip(chunks, origin.alignment(fields).table(table), strict=True):
                found += column.chunks
        order = as_arrow(back_in_order(numbers))
        return [pa.chunked_array(found, pa.string()).take(order) for found in chunks]
