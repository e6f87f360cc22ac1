"""A registry at one moment: its fields and its segments."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastid.fields.records import ENTITY, ID, column_of
from fastid.fields.schema import Schema
from fastid.store.raw import stack_raw
from fastid.store.segment import SEGMENT_ROWS, Segment
from fastid.threads import spans, spread
from fastid_ext.index.segment import Segments
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

NO_FIELDS = Schema([])  # those of a roster


class Registry:
    """Never changes, so any number of threads may share it. A place is a (segment, row).

    A record's person is the entity that it was given, unless the `roster` has its id. That is a registry with
    no fields, so a record that changes person is not stored again.
    """

    def __init__(self, fields: Schema, segments: Sequence[Segment], roster: Registry | None = None) -> None:
        self.fields, self.segments, self.roster = fields, tuple(segments), roster
        self.n_records = sum(segment.n_records for segment in segments)
        views, comparisons = [segment.view for segment in segments], [field.comparison for field in fields]
        self.kernel: Segments = Segments(views, comparisons, roster.kernel if roster else None)

    @classmethod
    def build(cls, fields: Schema, records: Records, threads: int | None) -> Registry:
        """Of cleaned records alone. Record i lies at divmod(i, SEGMENT_ROWS)."""
        parts = map(records.span, spans(len(records), SEGMENT_ROWS))
        return cls(fields, list(spread(partial(Segment.build, fields, threads=threads), parts, 1)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Registry, (self.fields, self.segments, self.roster)

    def with_segments(self, segments: Sequence[Segment]) -> Registry:
        return Registry(self.fields, segments, self.roster)

    def count(self, records: Records, words: bool = False) -> np.ndarray:
        """How many of the registry's records hold each value of each record's fields.

        With `words`, the counts of the words of a whole name follow.
        """
        return self.kernel.count(records, words)

    def sample(self, count: int, rng: np.random.Generator) -> Records:
        """Up to `count` records, drawn evenly without replacement, in random order."""
        drawn = rng.choice(self.n_records, min(count, self.n_records), replace=False)
        parts, first = [np.zeros((0, 2), np.int64)], 0
        for number, segment in enumerate(self.segments):
            rows = drawn[(first <= drawn) & (drawn < first + segment.n_records)] - first
            rows = segment.live_rows()[rows] if len(segment.removed) else rows
            parts.append(np.column_stack([np.full(len(rows), number), rows]))
            first += segment.n_records
        return self.take(np.concatenate(parts)[rng.permutation(len(drawn))])

    def find(self, column: int, values: Records) -> tuple[np.ndarray, np.ndarray]:
        """The records whose `column` holds one of `values`: which value, and the place."""
        which, places = self.kernel.find(column % (len(self.fields) + 2), values)
        if column != ENTITY or self.roster is None:
            return which, places
        kept = np.ones(len(which), bool)
        kept[self.roster.find(ID, column_of(self.take(places, as_given=True), ID))[0]] = False
        named, entries = self.roster.find(ENTITY, values)
        stored, others = self.find(ID, column_of(self.roster.take(entries), ID))
        return np.append(which[kept], named[stored]), np.concatenate([places[kept], others])

    def places(self) -> np.ndarray:
        """Of every record."""
        live = [segment.live_rows() for segment in self.segments]
        return np.column_stack([np.repeat(np.arange(len(live)), list(map(len, live))), np.concatenate(live)])

    def arrivals(self, places: np.ndarray) -> np.ndarray:
        """Numbers that are higher for the records that came later."""
        found = np.zeros(len(places), np.int64)
        for number, segment in enumerate(self.segments):
            own = places[:, 0] == number
            found[own] = segment.arrays["origins.arrivals"][places[own, 1]]
        return found

    def next_arrival(self) -> int:
        """A segment's rows are in the order in which they came."""
        return max((int(s.arrays["origins.arrivals"][-1]) + 1 for s in self.segments if s.n_rows), default=0)

    def with_fellows(self, places: np.ndarray) -> np.ndarray:
        """These records and every other of their entities, each once and in order."""
        if not len(places):
            return places
        if entities := list(set(self.take(places).column(ENTITY)) - {b""}):
            places = np.concatenate([places, self.find(ENTITY, Records.from_cells(entities, 1))[1]])
        keys = np.unique(place_keys(places))
        return np.column_stack([keys >> 32, keys & (2**32 - 1)])

    def take(self, places: np.ndarray, *, as_given: bool = False) -> Records:
        """The cleaned records, with their person as their entity unless `as_given`."""
        return self.kernel.take(places, as_given)

    def raw(self, places: np.ndarray) -> pa.Table:
        """The records at each (segment, row), as the user wrote them."""
        from fastid.tables.arrays import as_arrow

        parts = [segment.raw(places[places[:, 0] == n, 1]) for n, segment in enumerate(self.segments)]
        in_order = (np.diff(places[:, 0]) >= 0).all()
        return stack_raw(parts) if in_order else stack_raw(parts).take(as_arrow(back_in_order(places[:, 0])))

    def without(self, places: np.ndarray) -> Registry:
        rows = [places[places[:, 0] == n, 1] for n in range(len(self.segments))]
        return self.with_segments(
            [s.without(r) if len(r) else s for s, r in zip(self.segments, rows, strict=True)]
        )


def place_keys(places: np.ndarray) -> np.ndarray:
    """Numbers that sort as the places do."""
    return places[:, 0] << 32 | places[:, 1]


def back_in_order(parts: np.ndarray) -> np.ndarray:
    """Where each row lies once the rows have been gathered part by part. Row i is of parts[i]."""
    return np.argsort(np.argsort(parts, kind="stable"))
