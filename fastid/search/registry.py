"""A registry at one moment: segments under one metric, and the exact search of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastid.errors import InputError
from fastid.search.candidates import Candidates
from fastid.search.given import stack_given
from fastid.search.metric import Limits, Metric
from fastid.search.prototypes import with_prototypes
from fastid.search.segment import Segment
from fastid.threads import map_chunks, spans, stop_if_cancelled
from fastid_ext.records import Records
from fastid_ext.search import ENGINES, Searcher

if TYPE_CHECKING:
    import pyarrow as pa


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise InputError(f"The engine {engine!r} is unknown. Choose from {', '.join(ENGINES)}.")


class Registry:
    """Never changes, so any number of threads may search it."""

    def __init__(self, metric: Metric, segments: Sequence[Segment]) -> None:
        self.metric, self.segments = metric, tuple(segments)
        self.n_records = sum(segment.n_records for segment in segments)
        self.searcher = Searcher(metric.kernel, [segment.view for segment in segments])
        self._tabulated: Registry | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Registry, (self.metric, self.segments)

    def ready_for(self, engine: str, threads: int | None = None) -> Registry:
        """The registry to search with `engine`. The prototype filter first needs its tables."""
        check_engine(engine)
        if engine != "prototypes":
            return self
        if self._tabulated is None:
            segments = [
                part
                if "prototypes.rows" in part.arrays
                else with_prototypes(part, self.metric, threads=threads)
                for part in self.segments
            ]
            self._tabulated = Registry(self.metric, segments)
        return self._tabulated

    def search(
        self, queries: Records, limits: Limits, engine: str = "auto", *, hide_self: bool = False
    ) -> Candidates:
        """On this thread. `hide_self` leaves out the record with a query's id, and its whole entity."""
        return Candidates(*self.searcher.search(queries, *limits, engine, hide_self, stop_if_cancelled))

    def search_all(
        self, queries: Records, limits: Limits, threads: int | None, *, hide_self: bool = False
    ) -> Candidates:
        """Like `search`, on several threads."""

        def search(rows: slice) -> Candidates:
            return self.search(queries.span(rows), limits, hide_self=hide_self)

        chunks = spans(len(queries), self.chunk_rows()) or [slice(0, 0)]
        return Candidates.concatenate(list(map_chunks(search, chunks, threads)))

    def count(self, records: Records) -> np.ndarray:
        """How many of the registry's records hold each value of each record's fields."""
        return self.searcher.count(records)

    def chunk_rows(self, engine: str = "auto") -> int:
        """How many queries to search at once, so that the threads share the work evenly."""
        rows_a_second = 3e8 if engine == "auto" else 3e6
        return int(min(max(rows_a_second / (self.n_records + 1), 1), 512))

    def sample(self, count: int, rng: np.random.Generator) -> Records:
        """Up to `count` records, drawn evenly without replacement, in random order."""
        drawn = rng.choice(self.n_records, min(count, self.n_records), replace=False)
        parts, first = [Records.from_cells([], len(self.metric.fields) + 2)], 0
        for segment in self.segments:
            rows = drawn[(first <= drawn) & (drawn < first + segment.n_records)] - first
            parts.append(segment.take(segment.live_rows()[rows] if len(segment.removed) else rows))
            first += segment.n_records
        return Records.concatenate(parts).take(rng.permutation(len(drawn)))

    def find(self, column: int, values: Records) -> tuple[np.ndarray, np.ndarray]:
        """The records whose `column` holds one of `values`: which value, and the (segment, row)."""
        which, places = [np.zeros(0, np.int64)], [np.zeros((0, 2), np.int64)]
        for number, segment in enumerate(self.segments):
            found, rows = segment.find(column, values)
            which.append(found)
            places.append(np.column_stack([np.full(len(rows), number), rows]))
        return np.concatenate(which), np.concatenate(places)

    def take(self, places: np.ndarray) -> Records:
        """The cleaned records at each (segment, row)."""
        parts = [segment.take(places[places[:, 0] == n, 1]) for n, segment in enumerate(self.segments)]
        return Records.concatenate(parts).take(_back_in_order(places))

    def given(self, places: np.ndarray) -> pa.Table:
        """The records at each (segment, row), as the user wrote them."""
        from fastid.tables.arrays import as_arrow

        parts = [segment.given(places[places[:, 0] == n, 1]) for n, segment in enumerate(self.segments)]
        return stack_given(parts).take(as_arrow(_back_in_order(places)))

    def without(self, places: np.ndarray) -> Registry:
        rows = [places[places[:, 0] == n, 1] for n in range(len(self.segments))]
        return Registry(
            self.metric, [s.without(r) if len(r) else s for s, r in zip(self.segments, rows, strict=True)]
        )


def _back_in_order(places: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(places[:, 0], kind="stable"))
