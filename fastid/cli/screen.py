"""Shows the library's events on standard error: live on a terminal, and as plain lines in a log."""

import re
import sys
import time
from typing import Any, Self

from fastid.events import Event, harmless

_LOG_EVERY_S = 10.0
_STYLES = {"notice": "dim", "warning": "yellow"}


class Screen:
    """`messages` holds each notice and warning once, shown or not. `queries` is the queries' name."""

    def __init__(self, *, quiet: bool = False) -> None:
        self.messages: dict[Event, None] = {}
        self._quiet, self._moving = quiet, not quiet
        self.queries: str | None = None
        self._started = self._last_logged = time.monotonic()
        self._console: Any = None
        self._live: Any = None
        if sys.stderr.isatty():
            from rich.console import Console

            self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hold_still()

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._started

    def reworded(self, text: str) -> str:
        """A message of the library's in the terms of this command line."""
        text = re.sub(r"\b\w+=\S* \((--[\w-]+)\)", r"\1", text)  # sheet= (--sheet)
        text = re.sub(r"\w+='(\w+)' or '(\w+)' \((--[\w-]+) on the command line\)", r"\3 \1 or \3 \2", text)
        if self.queries and re.match(rf"There is no column .* in {re.escape(self.queries)}[,.] ", text):
            text = text.replace(" --id.", " --query-id.").replace(" --id ", " --query-id ")
        return harmless(text)

    def show(self, event: Event) -> None:
        if event.kind == "progress":
            if self._moving:
                self._show_progress(event)
            return
        event = event._replace(text=self.reworded(event.text))
        if event not in self.messages:
            self.messages[event] = None
            if event.kind == "warning":
                self._print(f"Warning: {event.text}", _STYLES[event.kind])
            elif not self._quiet:
                self._print(event.text, _STYLES[event.kind])

    def conclude(self, headline: str, *lines: str) -> None:
        """The summary that ends a command."""
        self.hold_still()
        if not self._quiet:
            if self.messages:
                self._print("")
            self._print(headline, "bold")
            for line in lines:
                self._print(line)

    def hold_still(self) -> None:
        """End the live line, which would write over anything else on the terminal."""
        if self._console is not None:
            self._moving = False
        if self._live is not None:
            self._live.stop()
            self._live = None

    def _print(self, text: str, style: str | None = None) -> None:
        if self._console is None:
            print(text, file=sys.stderr, flush=True)
        else:
            self._console.print(text, style=style)

    def _show_progress(self, event: Event) -> None:
        text = event.text
        if event.done:
            text += f": {event.done:,}" + (f" of {event.total:,}" if event.total else "")
        if self._console is not None and self._console.is_interactive:
            self._spinner().update(0, description=text)
        elif time.monotonic() - self._last_logged >= _LOG_EVERY_S:
            self._last_logged = time.monotonic()
            self._print(f"[{self.elapsed_s:.0f} s] {text}")

    def _spinner(self) -> Any:
        if self._live is None:
            from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

            self._live = Progress(
                SpinnerColumn("dots" if self._console.encoding.startswith("utf") else "line"),
                TextColumn("{task.description}", markup=False),
                TimeElapsedColumn(),
                console=self._console,
                transient=True,
                redirect_stdout=False,
                refresh_per_second=5,
            )
            self._live.add_task("", total=None)
            self._live.start()
        return self._live
