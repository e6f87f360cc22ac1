"""Reads a table into segments, one batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from fastid.decide.learned import Learned
from fastid.errors import InputError
from fastid.events import progress
from fastid.fields.cleaning import as_records
from fastid.fields.reader import ID, Reader
from fastid.search.metric import Limits, Metric
from fastid.search.prototypes import with_prototypes_if_they_pay
from fastid.search.segment import Segment
from fastid.store.base import Keep
from fastid.store.origins import Naming, Origins
from fastid.tables import check_unique
from fastid_ext.records import Records


@dataclass(frozen=True)
class SegmentMaker:
    """Makes every segment of an index, whether for a build, an add, a merge or a new model."""

    metric: Metric
    keep: Keep
    threads: int | None = None
    limits: Limits | None = None  # None while the metric is still to be learned
    n_shards: int = 1

    @classmethod
    def of(cls, learned: Learned, keep: Keep, threads: int | None = None, n_shards: int = 1) -> Self:
        return cls(learned.metric, keep, threads, learned.limits, n_shards)

    def make(self, records: Records, given: pa.Table, origins: Origins, shard: int | None = None) -> Segment:
        segment = Segment.build(self.metric, records, given, self.threads)
        label = {} if shard is None else {"shard": np.array([shard], np.int64)}
        return self.finish(Segment({**segment.arrays, **origins.arrays(), **label}))

    def finish(self, segment: Segment) -> Segment:
        return self.keep(with_prototypes_if_they_pay(segment, self.metric, self.limits, self.threads))


def load_segments(
    reader: Reader, naming: Naming, batches: Iterable[pa.Table], maker: SegmentMaker
) -> Iterator[Segment]:
    """A segment for each batch, which also keeps its rows as given. No two rows may share an id."""
    earlier: list[Segment] = []
    for table in batches:
        progress("Indexing the registry", reader.n_rows)
        first_row, ids = reader.n_rows, reader.ids(table)
        check_unique(ids, first_row=first_row, name=reader.name)
        _check_new(ids, earlier, reader.name)
        records = reader.records(table, ids, maker.threads)
        given = pa.Table.from_arrays([ids] * (reader.id_column is None) + table.columns, list(naming.columns))
        origins = Origins([naming.origin(reader.fields)], np.zeros(len(table), np.uint8))
        earlier.append(maker.make(records, given, origins))
        del table, ids, records, given
        yield earlier[-1]
    reader.finish()


def _check_new(ids: pa.Array, earlier: Sequence[Segment], name: str) -> None:
    keys, first_row, n_earlier = as_records(ids), 1, sum(segment.n_rows for segment in earlier)
    for segment in earlier:
        which, rows = segment.find(ID, keys)
        if len(which):
            raise InputError(
                f"The same id is in rows {first_row + rows[0]} and {n_earlier + 1 + which[0]} of {name}. "
                "Give each record an id of its own; records of one person can share a value in the column "
                "'entity'."
            )
        first_row += segment.n_rows
