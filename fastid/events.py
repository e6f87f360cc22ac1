"""How the library tells its caller about guesses and progress without printing."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple


class Event(NamedTuple):
    """A guess that was made (`notice`), a doubt (`warning`), or `done` of `total` steps (`progress`)."""

    kind: Literal["notice", "warning", "progress"]
    text: str
    done: int = 0
    total: int | None = None


_listener: ContextVar[Callable[[Event], None] | None] = ContextVar("fastid_listener", default=None)


@contextmanager
def listen(callback: Callable[[Event], None]) -> Iterator[None]:
    """Pass `callback` every event of the work that this thread does inside the block.

    With no listener, notices go to the `fastid` logger and warnings to `warnings.warn`.
    """
    token = _listener.set(callback)
    try:
        yield
    finally:
        _listener.reset(token)


def notice(text: str) -> None:
    if callback := _listener.get():
        callback(Event("notice", text))
    else:
        import logging

        logging.getLogger("fastid").info(text)


def warn(text: str) -> None:
    if callback := _listener.get():
        callback(Event("warning", text))
    else:
        warnings.warn(text, stacklevel=2)


def progress(text: str, done: int = 0, total: int | None = None) -> None:
    if callback := _listener.get():
        callback(Event("progress", text, done, total))
