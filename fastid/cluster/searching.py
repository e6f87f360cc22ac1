"""Searches on the workers of a Dask cluster, each of which holds some shards.

Every task can be run again from its inputs, and Dask does so when a worker dies. No result depends on where a
task ran, so the answers are those of one machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastid.cluster.connecting import connected, result_of
from fastid.errors import StoreError
from fastid.fields.schema import Schema
from fastid.search.candidates import Candidates
from fastid.search.exact import Result, Retriever
from fastid.search.metric import Limits, Metric
from fastid.search.prototypes import retriever_for
from fastid.store.manifest import FILE_KIND
from fastid.store.packing import Part, StoredArrays, map_file
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.threads import map_chunks, spans
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    from distributed import Client, Future

TASK_QUERIES = 2048  # enough that Dask's own work on a task is small beside the search


@dataclass(frozen=True)
class _SegmentFile:
    """Stands for a segment that the workers map for themselves."""

    path: str
    part: Part
    removed: np.ndarray

    def open(self) -> Segment:
        try:
            return Segment(map_file(self.path, self.part), self.removed)
        except StoreError:
            raise StoreError(
                f"A worker cannot read {self.path}. Let every worker see the index at that path, and "
                "neither compact nor add to it while the match starts."
            ) from None


@dataclass(frozen=True)
class _Shard:
    """`numbers` are the segments' positions in the whole registry."""

    metric: Metric
    numbers: np.ndarray
    segments: list[Segment | _SegmentFile]
    roster: list[Segment | _SegmentFile]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shard, (self.metric, self.numbers, self.segments, self.roster)

    @cached_property
    def registry(self) -> Registry:
        segments, roster = (
            [part if isinstance(part, Segment) else part.open() for part in parts]
            for parts in (self.segments, self.roster)
        )
        return Registry(self.metric.fields, segments, Registry(Schema([]), roster))


@contextmanager
def on_cluster(scheduler: str | Client, local: Retriever) -> Iterator[Retriever]:
    with connected(scheduler) as client:
        yield _DistributedRetriever(client, local)


class _DistributedRetriever(Retriever):
    def __init__(self, client: Client, local: Retriever) -> None:
        super().__init__(local.metric, local.registry, local.engine)
        self._client, self._workers = client, sorted(client.nthreads())
        shards = _shards_of(self.metric, self.registry)
        self._n_shards = len(shards)
        self._shards = [self._submit(_held, shard, home=at) for at, shard in enumerate(shards)]

    def search(self, queries: Records, limits: Limits, *, hide_self: bool = False) -> Candidates:
        """A shard's nearest is no nearer than the registry's, so its margin has cut off no candidate."""
        arguments = queries, limits, self.engine, hide_self
        futures = [self._submit(_search, shard, *arguments, home=at) for at, shard in enumerate(self._shards)]
        parts = list(map(result_of, futures))
        every, rows = Candidates.concatenate(parts), np.concatenate([part.query_rows for part in parts])
        return Candidates.among(len(queries), rows, every.distances, every.places, every.records, limits)

    def in_chunks(
        self, work: Callable[[slice], Result], n_queries: int, threads: int | None
    ) -> Iterator[Result]:
        """The threads here mostly wait, so there are enough of them to keep every worker busy."""
        chunks = spans(n_queries, TASK_QUERIES) or [slice(0, 0)]
        return map_chunks(work, chunks, 2 + 2 * sum(self._client.nthreads().values()) // self._n_shards)

    def _submit(self, task: Callable[..., Any], *arguments: Any, home: int | None = None) -> Future:
        """A shard is searched by the same workers while they live, so that it stays in their memory."""
        workers = None
        if home is not None and self._workers:
            step = min(self._n_shards, len(self._workers))
            workers = self._workers[home % step :: step]
        return self._client.submit(
            task, *arguments, pure=False, workers=workers, allow_other_workers=bool(workers)
        )


def _shards_of(metric: Metric, registry: Registry) -> list[_Shard]:
    labels = np.array([segment.shard or 0 for segment in registry.segments])
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    roster = list(map(_portable, registry.roster.segments if registry.roster else ()))
    return [_Shard(metric, at, [_portable(registry.segments[n]) for n in at], roster) for at in groups]


def _portable(segment: Segment) -> Segment | _SegmentFile:
    arrays = segment.arrays
    if isinstance(arrays, StoredArrays) and arrays.part.name.endswith(FILE_KIND):
        return _SegmentFile(arrays.path, arrays.part, segment.removed)
    return segment


def _held(value: Any) -> Any:
    """Unlike scattered data, a task's argument outlives the worker that holds it."""
    return value


def _search(shard: _Shard, queries: Records, limits: Limits, engine: str, hide_self: bool) -> Candidates:
    found = retriever_for(shard.metric, shard.registry, engine).search(queries, limits, hide_self=hide_self)
    return replace(found, places=np.column_stack([shard.numbers[found.places[:, 0]], found.places[:, 1]]))
