"""How the library tells its caller about guesses and progress without printing."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """`text` with the characters that would steer a terminal spelled out."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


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
    text = harmless(text)
    if callback := _listener.get():
        callback(Event("notice", text))
    else:
        import logging

        logging.getLogger("fastid").info(text)


def warn(text: str) -> None:
    text = harmless(text)
    if callback := _listener.get():
        callback(Event("warning", text))
    else:
        warnings.warn(text, stacklevel=2)


def progress(text: str, done: int = 0, total: int | None = None) -> None:
    if callback := _listener.get():
        callback(Event("progress", text, done, total))


def tell(event: Event) -> None:
    """Pass on an event of another process."""
    if event.kind == "progress":
        progress(event.text, event.done, event.total)
    else:
        (notice if event.kind == "notice" else warn)(event.text)
