"""Reads a table into segments, one batch at a time."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress
from fastid.fields.records import ENTITY, ID
from fastid.fields.schema import Schema
from fastid.mapping.reader import Reader
from fastid.store.base import Keep, in_memory
from fastid.store.naming import Naming
from fastid.store.packing import dictionary_column, verify
from fastid.store.registry import Registry
from fastid.store.rows import Rows
from fastid.store.segment import SEGMENT_ROWS, Segment
from fastid.store.snapshot import StoredModel
from fastid.store.stamp import STAMP, stamp_for
from fastid.tables import check_unique
from fastid.tables.arrays import cell_sizes
from fastid.threads import spread
from fastid_ext.text.records import Records

SEGMENT_BYTES = 2**29  # of text as given. Arrow's columns hold four times that, and a merge holds it thrice.


@dataclass(frozen=True)
class SegmentMaker:
    """Makes every segment of an index, whether for a build, an add, a merge or a new model."""

    fields: Schema
    keep: Keep = in_memory
    threads: int | None = None
    learned: StoredModel | None = None  # None while it is still to be learned
    n_shards: int = 1

    @classmethod
    def of(cls, learned: StoredModel, keep: Keep, threads: int | None = None, n_shards: int = 1) -> Self:
        return cls(learned.fields, keep, threads, learned, n_shards)

    def make(self, rows: Rows, shard: int | None = None) -> Segment:
        return self.finish(_segment(self.fields, self.threads, rows, shard))

    def segments(self, rows: Rows) -> list[Segment]:
        """As many as the rows need."""
        records, raw, origins = rows
        return [self.make(Rows(records.span(at), raw[at], origins.take(at))) for at in _segment_spans(raw)]

    def merge(self, group: Sequence[Segment]) -> Segment:
        return self.make(
            Rows.concatenate([Rows.of(each, each.live_rows()) for each in group]), group[0].shard
        )

    def in_shards(self, segment: Segment) -> Iterator[Segment]:
        """All the records of one entity go to one shard, whenever they are added."""
        if self.n_shards == 1 or segment.shard is not None:
            yield segment
            return
        verify(segment)
        rows = Rows.of(segment, segment.live_rows())
        keys = zip(rows.records.column(ENTITY), rows.records.column(ID), strict=True)
        shards = np.fromiter((zlib.crc32(entity or key) for entity, key in keys), np.int64) % self.n_shards
        for shard in np.unique(shards).tolist():
            yield self.make(rows.take(np.flatnonzero(shards == shard)), shard)

    def finish(self, segment: Segment) -> Segment:
        return self.keep(self.learned.with_tables(segment, self.threads) if self.learned else segment)


def load_segments(
    reader: Reader, naming: Naming, batches: Iterable[pa.Table], maker: SegmentMaker, arrival: int = 0
) -> Iterator[Segment]:
    """A segment for each batch, which also keeps its rows as given. No two rows may share an id."""

    def read(table: pa.Table) -> Rows:
        progress("Indexing the registry", reader.n_rows)
        first_row, ids = reader.n_rows, reader.ids(table)
        check_unique(ids, first_row=first_row, name=reader.name)
        return Rows.read(reader, naming, table, ids, maker.threads, arrival + first_row)

    earlier: list[Segment] = []
    work = partial(_segment, maker.fields, maker.threads)
    for segment in spread(work, map(read, _cut_by_bytes(batches)), 1):
        if earlier:
            ids = dictionary_column(segment.arrays, ID, np.arange(segment.n_rows))
            _check_new(ids, Registry(maker.fields, earlier), reader.name)
        earlier.append(maker.finish(segment))
        del segment
        yield earlier[-1]
    reader.finish()


def _segment(fields: Schema, threads: int | None, rows: Rows, shard: int | None = None) -> Segment:
    arrays = dict(Segment.build(fields, rows.records, rows.raw, threads).arrays)
    arrays |= rows.origins.arrays() | ({} if shard is None else {"shard": np.array([shard], np.int64)})
    return Segment(
        arrays | {"bytes": np.array([rows.raw.nbytes], np.int64), STAMP: stamp_for(fields, rows.raw)}
    )


def _segment_spans(table: pa.Table) -> list[slice]:
    """At least one run of rows, each few and short enough for a segment."""
    cuts = set(range(0, len(table), SEGMENT_ROWS))
    if table.nbytes > SEGMENT_BYTES:
        ends = np.cumsum(sum(cell_sizes(column).astype(np.int64) for column in table.columns))
        cuts.update(np.flatnonzero(np.diff(ends // SEGMENT_BYTES, prepend=0)).tolist())
    return [slice(*pair) for pair in pairwise([*sorted(cuts | {0}), len(table)])]


def _cut_by_bytes(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for batch in batches:
        pieces = [batch[rows] for rows in _segment_spans(batch)]
        del batch
        while pieces:
            yield pieces.pop(0)


def _check_new(ids: Records, earlier: Registry, name: str) -> None:
    which, places = earlier.find(ID, ids)
    if len(which):
        first_row = 1 + sum(segment.n_rows for segment in earlier.segments[: places[0, 0]]) + places[0, 1]
        raise InputError(
            f"The same id is in rows {first_row} and {earlier.n_records + 1 + which[0]} of {name}. Give each "
            "record an id of its own; records of one person can share a value in the column 'entity'."
        )
