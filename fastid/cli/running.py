"""What every command shares: a screen to report on, and a clean end whatever happens."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import click

from fastid.cli.screen import Screen
from fastid.errors import FastidError
from fastid.events import listen
from fastid.urls import hiding_secrets, shows_secrets

# As a shell reports a program that these signals ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_PER_TABLE = (
    "--date-order, --separator, --encoding, --header-row, --sheet and --sql apply to every table. For one "
    "table, put registry:, queries: or train: first, as in --sheet queries:Visits."
)


class Commands(click.Group):
    """Lists its commands in the order given, and ends on Ctrl-C with the status that shells expect."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        words = list(ctx.args)
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            # An address may stand where any path or option was expected.
            for word in words if shows_secrets(error.message) else ():
                error.message = hiding_secrets(error.message, word)  # type: ignore[misc]
            raise
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(_INTERRUPTED)


def command(function: Callable[..., None]) -> click.Command:
    """Makes a command of `function`, whose first argument is the Screen."""

    @wraps(function)
    def run(quiet: bool, **args: Any) -> None:
        screen = Screen(quiet=quiet)
        try:
            with _unwinding_on_signals(), screen, listen(screen.show):
                function(screen, **args)
        except FastidError as error:
            raise click.ClickException(screen.reworded(str(error))) from None
        except BrokenPipeError:
            # Python flushes standard output once more on leaving, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_PIPE_CLOSED)
        except OSError as error:
            place = f" ({error.filename})" if error.filename else ""
            raise click.ClickException(f"{error.strerror or error}{place}.") from None
        except MemoryError:
            raise click.ClickException(
                "Out of memory. Close other programs, or pass fewer records."
            ) from None

    made = click.command()(run)
    if {"sheet", "train"} <= {parameter.name for parameter in made.params}:
        made.epilog = _PER_TABLE
    made.params.append(click.Option(["-q", "--quiet"], is_flag=True, help="Show only warnings and errors."))
    return made


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Being told to end then removes unfinished and temporary files, as Ctrl-C does."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    caught = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # not under nohup
    for number in caught:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
