"""Reaches a Dask cluster, and says in plain words what is wrong with it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from fastid.errors import FastidError, InputError
from fastid.events import warn
from fastid.threads import stop_if_cancelled
from fastid.version import __version__

if TYPE_CHECKING:
    from distributed import Client, Future


@contextmanager
def connected(scheduler: str | Client) -> Iterator[Client]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise FastidError("A scheduler needs Dask. Install fastid-search with its extra 'dask'.") from None
    from concurrent.futures import CancelledError

    from distributed.comm import CommClosedError

    with ExitStack() as stack:
        client = scheduler if isinstance(scheduler, Client) else stack.enter_context(_connect(scheduler))
        try:
            _check_versions(client)
            if not client.nthreads():
                warn("The Dask cluster has no workers yet. The work will wait for one.")
            yield client
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise FastidError(
                f"The Dask cluster gave up on the work ({type(error).__name__}). See its log, and run again."
            ) from error


def result_of(future: Future, meanwhile: Callable[[], None] = stop_if_cancelled) -> Any:
    # Waiting with Dask's own timeout races, in some of its versions, with the result's arrival.
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    while not done.wait(0.2):
        meanwhile()
    return future.result()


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


def _check_versions(client: Client) -> None:
    """The scheduler unpacks every task, so it needs fastid as the workers do."""

    def installed() -> str | None:  # Being local, it reaches a machine that cannot import this module.
        try:
            return __import__("fastid").__version__
        except ImportError:
            return None

    machines = {"scheduler": client.run_on_scheduler(installed)}
    workers = client.run(installed, on_error="ignore")  # One may be dying.
    machines |= {f"worker {address}": version for address, version in workers.items()}
    for machine, version in machines.items():
        if version != __version__:
            raise FastidError(
                f"The Dask {machine} has {f'fastid {version}' if version else 'no fastid'}. Install "
                f"fastid-search {__version__} for the scheduler and every worker, and start them again."
            )
