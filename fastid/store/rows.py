"""Records on their way into an index: read from a table, or taken out to be stored under another person."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.store.loading import SegmentMaker, segment_spans
from fastid.store.origins import Origins
from fastid.store.raw import stack_raw
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.tables.arrays import as_arrow
from fastid_ext.records import Records


class Rows(NamedTuple):
    """The same records cleaned, as given, and with how they were read."""

    records: Records
    raw: pa.Table
    origins: Origins

    @classmethod
    def at(cls, registry: Registry, places: np.ndarray) -> "Rows":
        """At least one place."""
        parts = []
        for number, segment in enumerate(registry.segments):
            if len(rows := places[places[:, 0] == number, 1]):
                parts.append(cls(segment.take(rows), segment.raw(rows), Origins.of(segment, rows)))
        return cls.concatenate(parts).take(np.argsort(np.argsort(places[:, 0], kind="stable")))

    @classmethod
    def concatenate(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        records, raws, origins = zip(*parts, strict=True)
        return cls(Records.concatenate(list(records)), stack_raw(raws), Origins.concatenate(origins))

    def take(self, rows: np.ndarray) -> "Rows":
        if np.array_equal(rows, np.arange(len(self.records))):
            return self
        origins = Origins(self.origins.distinct, self.origins.numbers[rows])
        return Rows(self.records.take(rows), self.raw.take(as_arrow(rows)), origins)

    def segments(self, maker: SegmentMaker) -> list[Segment]:
        distinct, numbers = self.origins
        return [
            maker.make(self.records.span(rows), self.raw[rows], Origins(distinct, numbers[rows]))
            for rows in segment_spans(self.raw)
        ]
