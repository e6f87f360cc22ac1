"""Runs a whole job on a Dask cluster, by the code that runs it on one machine.

One worker leads: it runs the job, and hands whatever that `spread`s to all the workers. Dask runs a task
again if its worker dies, even the leader's. Nothing depends on where a task ran, so no answer changes.
"""

from __future__ import annotations

import copy
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from fastid.cluster.connecting import connected, result_of
from fastid.cluster.parcels import Depot, Parcel
from fastid.errors import FastidError, InputError, StoreError
from fastid.events import Event, listen, tell
from fastid.tables.source import Input
from fastid.threads import cluster_map
from fastid.urls import is_address

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")

_TASKS_A_THREAD = 4  # Fewer would leave workers idle at the end, and each costs a round of Dask's own work.
_PATHS = {
    "table",
    "registry",
    "train",
    "queries",
    "model",
    "synonyms",
    "path",
    "save_model",
    "review",
    "report",
}


@contextmanager
def scratch_beside(path: str | os.PathLike[str] | None) -> Iterator[str]:
    """A private folder, for the time of a job. With no path it is among the temporary files."""
    near = None if path in (None, "-") else os.path.dirname(os.path.abspath(os.path.expanduser(path or "")))
    try:
        folder = tempfile.TemporaryDirectory(prefix=".fastid-", dir=near, ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(f"Cannot write to {near}: {error.strerror}. Choose another place.") from None
    with folder as name:
        yield name


def run_on_cluster(
    scheduler: str | Client,
    job: Callable[..., Result],
    arguments: Mapping[str, Any],
    scratch: str | None = None,
) -> Result:
    """`job` with these keywords, of which `reading` may hold more. Its events are told here."""
    if scratch is None:
        with scratch_beside(arguments.get("path")) as folder:
            return run_on_cluster(scheduler, job, arguments, folder)
    keywords = {**arguments, **arguments.get("reading", {})}
    keywords = {
        key: _absolute(value) if key in _PATHS else value
        for key, value in keywords.items()
        if key not in ("scheduler", "reading")
    }
    depot, topic, steps = Depot(scratch), os.path.basename(scratch), list[Event]()
    try:
        parcel = depot.pack(partial(job, **keywords))
    except (TypeError, AttributeError, pickle.PicklingError):
        raise InputError(
            "The workers cannot be sent such a table. Pass a file, a folder or a frame."
        ) from None
    with connected(scheduler) as client:
        client.subscribe_topic(topic, lambda message: steps.append(Event(*message[1])))
        future = client.submit(_lead, scratch, parcel, pure=False)
        try:
            result, events, error = result_of(future, lambda: tell(steps[-1]) if steps else None)
        finally:
            future.release()
            client.unsubscribe_topic(topic)
    for event in events:
        tell(event)
    if error is not None:
        raise error
    return depot.unpack(result, copy=True)


def _absolute(value: Any) -> Any:
    """A worker has a working folder of its own."""
    if isinstance(value, Input):
        value = copy.copy(value)
        value.source = _absolute(value.source)
    elif isinstance(value, str | os.PathLike) and not is_address(os.fspath(value)):
        if value == "-":
            raise InputError("The workers cannot read standard input. Pass a file or a folder.")
        return os.path.abspath(os.path.expanduser(value))
    elif isinstance(value, Mapping):  # It may hold tables by name, or columns.
        return {
            key: each if isinstance(each, list | tuple) else _absolute(each) for key, each in value.items()
        }
    elif isinstance(value, list | tuple):  # It may hold tables, or records.
        return [each if isinstance(each, Mapping) else _absolute(each) for each in value]
    return value


def _lead(scratch: str, parcel: Parcel) -> tuple[Any, list[Event], FastidError | None]:
    """The job's result or its error, and what it had to say."""
    from distributed import get_worker, worker_client

    worker, depot, events, shown = get_worker(), Depot(scratch), list[Event](), None

    def hear(event: Event) -> None:
        nonlocal shown
        if event.kind != "progress":
            events.append(event)
        elif shown != (step := (event.text, 100 * event.done // (event.total or 1))):
            _stop_if_abandoned(scratch)
            worker.log_event(os.path.basename(scratch), tuple(event))
            shown = step

    with worker_client() as client, listen(hear):
        token = cluster_map.set(partial(_map, client, scratch, depot.mapped))
        try:
            _stop_if_abandoned(scratch)
            job = depot.unpack(parcel)
            return depot.pack(job(threads=job.keywords.get("threads") or worker.state.nthreads)), events, None
        except FastidError as error:
            return None, events, error
        finally:
            cluster_map.reset(token)


def _stop_if_abandoned(scratch: str) -> None:
    """The client removes the folder when it ends, for whatever reason."""
    if not os.path.isdir(scratch):
        raise StoreError(
            f"A worker cannot see {scratch}, through which the work is passed. Let every worker see the "
            "folder of the output at that path, as the same user. With no output, set TMPDIR to one."
        )


def _map(
    client: Client,
    scratch: str,
    mapped: WeakValueDictionary,
    work: Callable[[Any], Any],
    chunks: Iterable[Any],
) -> Iterator[Any]:
    depot = Depot(scratch, mapped)
    try:
        shared, parcels = depot.pack(work), list(map(depot.pack, chunks))
        size, rest = (
            len(parcels) // (_TASKS_A_THREAD * max(sum(client.nthreads().values()), 1)) + 1,
            iter(parcels),
        )
        groups = iter(lambda: list(islice(rest, size)), [])
        # Dask would look for tasks inside of plain tuples and lists.
        futures = [client.submit(partial(_run, scratch, shared, group), pure=False) for group in groups]
        while futures:
            parcel, events = result_of(futures.pop(0), partial(_stop_if_abandoned, scratch))
            for event in events:
                tell(event)
            yield from depot.unpack(parcel)
    finally:
        depot.discard()


def _run(scratch: str, shared: Parcel, chunks: list[Parcel]) -> tuple[Parcel, list[Event]]:
    _stop_if_abandoned(scratch)
    depot, events = Depot(scratch), list[Event]()
    with listen(events.append):
        work = depot.unpack(shared)
        results = [work(depot.unpack(chunk)) for chunk in chunks]
    return Depot(scratch).pack(results), events
