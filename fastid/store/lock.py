"""Lets one writer at a time into a folder, in turns."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fastid.store import faults

FILES = "next.lock", "writer.lock"

_POLL_SECONDS = 0.004  # about half a commit


@contextmanager
def sole_writer(folder: str, mode: int) -> Iterator[None]:
    """Keeps out every other thread and process. The system lets go of the lock if this one dies.

    Whoever is next holds a second lock while it waits, so a writer that has just finished cannot push in.
    """
    from filelock import FileLock, Timeout

    waiting, writing = (
        FileLock(os.path.join(folder, name), faults.WAIT_SECONDS, mode, poll_interval=_POLL_SECONDS)
        for name in FILES
    )
    with ExitStack() as held:
        with faults.trying_to("write to", folder):
            try:
                with waiting:
                    held.enter_context(writing)
            except Timeout:
                raise faults.busy(folder) from None
        yield
