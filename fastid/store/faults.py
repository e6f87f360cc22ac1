"""The errors of a store, each with its remedy."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from fastid.errors import StoreError

FORMAT = 3
WAIT_SECONDS = 30.0  # for another writer


class UnreadableError(StoreError):
    """Trying again will not help."""


class IndexExistsError(StoreError):
    """A build found one in its place."""


def damaged(path: str, finding: str) -> UnreadableError:
    return UnreadableError(f"{path} is damaged: {finding}. Run 'fastid repair', or restore a backup.")


def damaged_records() -> StoreError:
    return StoreError("The index's records are damaged. Run 'fastid repair', or restore a backup.")


def check_format(found: int, path: str) -> None:
    if found > FORMAT:
        raise UnreadableError(
            f"{path} has format {found}, and this fastid reads up to {FORMAT}. Upgrade fastid."
        )
    if found < 1:
        raise damaged(path, "it states no format")


def busy(name: str) -> StoreError:
    return StoreError(
        f"Another writer has held {name} for {WAIT_SECONDS:g} seconds. Try again when it has finished."
    )


def interrupted(folder: str) -> StoreError:
    return StoreError(
        f"A writer was stopped in the middle of a commit to {folder}, and rolling that back needs leave to "
        "write there. Have someone who may write run 'fastid check' on it. Do not delete the journal."
    )


def refused(action: str, path: str, reason: object) -> StoreError:
    return StoreError(
        f"Cannot {action} {path}: {reason}. Check the path, its permissions and the free space."
    )


@contextmanager
def trying_to(action: str, path: str) -> Iterator[None]:
    """Explains whatever the operating system refuses inside the block."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE):
            raise StoreError(
                f"Cannot {action} {path}: too many files are open, and each segment of an index holds one. "
                "Raise the limit, as with 'ulimit -n', or build the index with fewer shards."
            ) from error
        raise refused(action, path, error.strerror or error) from error
