"""Runs chunks of nogil work on threads that last no longer than the job.

Nothing outlives a call, so a forked child inherits no dead pool. The caller's thread only waits,
so Ctrl-C is answered as soon as the chunks in hand are done, or call `stop_if_cancelled`.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from numbers import Integral
from typing import Any, TypeVar

from fastid.errors import InputError

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_worker = threading.local()
_blas_limits: list[Any] = []
# While it is set, `spread` gives it the work and the chunks, and gets the results in order.
cluster_map: ContextVar[Callable[[Any, Any], Iterator[Any]] | None] = ContextVar("fastid_map", default=None)


class _CancelledError(Exception):
    """Ends a chunk whose result nobody waits for."""


def stop_if_cancelled() -> None:
    """For long work to call now and then. On the main thread, any call of Python code lets Ctrl-C in."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise _CancelledError


def thread_count(threads: int | None) -> int:
    """`threads`, or every core that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads is {threads}. Pass 1 or more, or leave it out to use every core.")
    return threads


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on several threads, and a model must not depend on their number."""
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
    from threadpoolctl import threadpool_limits

    _blas_limits.append(threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        _blas_limits.pop().restore_original_limits()  # Whoever leaves last undoes the first.


def spans(n_items: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `n_items`."""
    return [slice(start, min(start + size, n_items)) for start in range(0, n_items, size)]


def spread(
    work: Callable[[Chunk], Result], chunks: Iterable[Chunk], threads: int | None = None
) -> Iterator[Result]:
    """`map_chunks`, but on the workers of a cluster if the job runs on one. So all of it must pickle."""
    elsewhere = cluster_map.get()
    return elsewhere(work, chunks) if elsewhere else map_chunks(work, chunks, threads)


def map_chunks(
    work: Callable[[Chunk], Result], chunks: Iterable[Chunk], threads: int | None = None
) -> Iterator[Result]:
    """Yield `work(chunk)` in order, drawing only a few chunks ahead. A lone chunk runs inline."""
    n_threads, rest = thread_count(threads), iter(chunks)
    first = list(islice(rest, 2 if n_threads > 1 else 0))
    if len(first) < 2:
        yield from map(work, chain(first, rest))
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    cancelled = threading.Event()
    pool = ThreadPoolExecutor(n_threads, "fastid", setattr, (_worker, "cancelled", cancelled))
    pending: deque[Future[Result]] = deque()
    try:
        for chunk in chain(first, rest):
            pending.append(pool.submit(work, chunk))
            if len(pending) > 3 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
