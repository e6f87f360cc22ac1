"""The exact search of a registry, and what every other retriever starts from."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from fastid.errors import InputError
from fastid.search.candidates import Candidates
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid.threads import map_chunks, spans, stop_if_cancelled
from fastid_ext.search.engines import ENGINES, search
from fastid_ext.text.records import Records

Result = TypeVar("Result")


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise InputError(f"The engine {engine!r} is unknown. Choose from {', '.join(ENGINES)}.")


class Retriever:
    """Finds candidates. Any number of threads may share one."""

    is_exact = True

    def __init__(self, metric: Metric, registry: Registry, engine: str = "auto") -> None:
        """For the engine "prototypes" the registry needs its tables: see `prototypes.retriever_for`."""
        self.metric, self.registry, self.engine = metric, registry, engine

    def search(self, queries: Records, limits: Limits, *, hide_self: bool = False) -> Candidates:
        """On this thread. `hide_self` leaves out the record with a query's id, and its whole entity."""
        metric, segments = self.metric.kernel, self.registry.kernel
        return Candidates(
            *search(metric, segments, queries, *limits, self.engine, hide_self, stop_if_cancelled)
        )

    def search_before(self, records: Records, rows: np.ndarray, limits: Limits) -> Candidates:
        """For the registry's own records: the nearest among the rows before theirs, but for their entity.

        The caller has those records, so none is copied.
        """
        metric, segments = self.metric.kernel, self.registry.kernel
        return Candidates(
            *search(metric, segments, records, *limits, self.engine, True, stop_if_cancelled, rows)
        )

    def in_chunks(
        self, work: Callable[[slice], Result], n_queries: int, threads: int | None
    ) -> Iterator[Result]:
        """`work` on at least one run of the queries, each of a length that shares the search out evenly."""
        # Python's part of a run is worth a dozen queries of the usual engine, and little beside a full scan.
        n_rows, least = (3e8, 200) if self.engine == "auto" else (3e6, 1)
        size = int(min(max(n_rows / (self.registry.n_records + 1), least), 512))
        return map_chunks(work, spans(n_queries, size) or [slice(0, 0)], threads)

    def search_all(
        self, queries: Records, limits: Limits, threads: int | None, *, hide_self: bool = False
    ) -> Candidates:
        """Like `search`, on several threads."""

        def work(rows: slice) -> Candidates:
            return self.search(queries.span(rows), limits, hide_self=hide_self)

        return Candidates.concatenate(list(self.in_chunks(work, len(queries), threads)))
