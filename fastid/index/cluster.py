"""Answers queries on the workers of a Dask cluster, each of which searches some shards.

Every task can be run again from its inputs, and Dask does so when a worker dies. No result depends on where a
task ran, so the answers are those of one machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastid.decide.decision import Answers, Judge
from fastid.errors import FastidError, InputError, StoreError
from fastid.events import warn
from fastid.search.candidates import Candidates
from fastid.search.metric import Limits, Metric
from fastid.search.registry import Registry
from fastid.search.segment import Segment
from fastid.store.packing import Part, StoredArrays, map_file
from fastid.store.snapshot import FILE_KIND
from fastid.store.state import State
from fastid.threads import spans
from fastid_ext.records import Records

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

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shard, (self.metric, self.numbers, self.segments)

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.metric, [s if isinstance(s, Segment) else s.open() for s in self.segments])


@contextmanager
def on_cluster(
    scheduler: str | Client, state: State, judge: Judge, engine: str
) -> Iterator[Callable[[Records], Iterator[Answers]]]:
    """Gives a function that answers a batch of queries, a chunk at a time and in order."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise FastidError("A scheduler needs Dask. Install fastid-search with its extra 'dask'.") from None
    from concurrent.futures import CancelledError

    from distributed.comm import CommClosedError

    with ExitStack() as stack:
        client = scheduler if isinstance(scheduler, Client) else stack.enter_context(_connect(scheduler))
        try:
            yield _Job(client, state, judge, engine).answer
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise FastidError(
                f"The Dask cluster gave up on the match ({type(error).__name__}). See its log, and run again."
            ) from error


def _connect(address: str) -> Client:
    from distributed import Client

    if not isinstance(address, str) or not address:
        raise InputError(
            "The scheduler is not an address. Pass one such as tcp://HOST:8786, or a Dask Client."
        )
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one, and pass the address that it prints."
        ) from None


class _Job:
    def __init__(self, client: Client, state: State, judge: Judge, engine: str) -> None:
        self._client, self._limits, self._engine = client, state.learned.limits, engine
        self._workers = sorted(client.nthreads())
        if not self._workers:
            warn("The Dask cluster has no workers yet. The match will wait for one.")
        shards = _shards_of(state.registry)
        self._n_shards = len(shards)
        self._shards = [self._submit(_held, shard, home=at) for at, shard in enumerate(shards)]
        self._judge = self._submit(_held, judge)

    def answer(self, queries: Records) -> Iterator[Answers]:
        pending = [
            self._start(queries.span(rows)) for rows in spans(len(queries), TASK_QUERIES) or [slice(0)]
        ]
        while pending:
            yield pending.pop(0).result()

    def _start(self, chunk: Records) -> Future:
        """Two rounds, as a candidate is weighed by how common its values are in every shard."""
        queries, shards = self._submit(_held, chunk), list(enumerate(self._shards))
        hits = [
            self._submit(_search, shard, queries, self._limits, self._engine, home=at) for at, shard in shards
        ]
        found = self._submit(_merge, hits, self._limits)
        counts = [self._submit(_count, shard, queries, found, home=at) for at, shard in shards]
        return self._submit(_decide, self._judge, queries, found, counts)

    def _submit(self, task: Callable[..., Any], *arguments: Any, home: int | None = None) -> Future:
        """A shard is searched by the same workers while they live, so that it stays in their memory."""
        workers = None
        if home is not None and self._workers:
            step = min(self._n_shards, len(self._workers))
            workers = self._workers[home % step :: step]
        return self._client.submit(
            task, *arguments, pure=False, workers=workers, allow_other_workers=bool(workers)
        )


def _shards_of(registry: Registry) -> list[_Shard]:
    labels = np.array([segment.shard or 0 for segment in registry.segments])
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return [_Shard(registry.metric, at, [_portable(registry.segments[n]) for n in at]) for at in groups]


def _portable(segment: Segment) -> Segment | _SegmentFile:
    arrays = segment.arrays
    if isinstance(arrays, StoredArrays) and arrays.part.name.endswith(FILE_KIND):
        return _SegmentFile(arrays.path, arrays.part, segment.removed)
    return segment


def _held(value: Any) -> Any:
    """Unlike scattered data, a task's argument outlives the worker that holds it."""
    return value


def _search(shard: _Shard, queries: Records, limits: Limits, engine: str) -> Candidates:
    found = shard.registry.ready_for(engine).search(queries, limits, engine)
    return replace(found, places=np.column_stack([shard.numbers[found.places[:, 0]], found.places[:, 1]]))


def _merge(parts: Sequence[Candidates], limits: Limits) -> Candidates:
    """A shard's nearest is no nearer than the registry's, so its margin has cut off no candidate."""
    if len(parts) == 1:
        return parts[0]
    every, rows = Candidates.concatenate(parts), np.concatenate([part.query_rows for part in parts])
    n_queries = len(parts[0].starts) - 1
    return Candidates.among(n_queries, rows, every.distances, every.places, every.records, limits)


def _count(shard: _Shard, queries: Records, found: Candidates) -> np.ndarray:
    return shard.registry.count(Records.concatenate([queries, found.records]))


def _decide(judge: Judge, queries: Records, found: Candidates, counts: Sequence[np.ndarray]) -> Answers:
    return judge.answer(queries, found, *np.split(np.sum(counts, axis=0), [len(queries)]))
