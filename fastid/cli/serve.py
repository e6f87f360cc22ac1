"""The command that serves an index over HTTP."""

import signal
import sys

import click

import fastid
from fastid.cli.running import command
from fastid.cli.screen import Screen
from fastid.cli.store import index_argument
from fastid.errors import InputError
from fastid.report.numbers import counted

_FILE, _PORT = click.Path(exists=True, dir_okay=False), click.IntRange(0, 65535)


@command
@index_argument
@click.option("--host", default="127.0.0.1", help="The address to listen on; 127.0.0.1 by default.")
@click.option("--port", metavar="N", type=_PORT, default=8000, help="8000 by default; 0 takes a free one.")
@click.option("--writable", is_flag=True, help="Let callers store, decide, undo and remove.")
@click.option("--no-token", is_flag=True, help="Let every user of this machine in. On loopback only.")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="A name that callers use for it.")
@click.option("--tls-cert", type=_FILE, help="Speak HTTPS with this certificate, in PEM.")
@click.option("--tls-key", type=_FILE, help="Its private key, unless that file holds it too.")
def serve(
    screen: Screen,
    folder: str,
    host: str,
    port: int,
    writable: bool,
    no_token: bool,
    names: tuple[str, ...],
    tls_cert: str | None,
    tls_key: str | None,
) -> None:
    """Answer other programs, and a clerk, over HTTP.

    Callers need a token. fastid makes one and prints it, unless FASTID_READ_TOKEN or FASTID_WRITE_TOKEN is
    set, or the same name with _FILE points to a file.
    """
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert.")
    try:
        from fastid.service import app, guard, server, web
    except ModuleNotFoundError as error:
        raise InputError(
            f"Serving needs the package {error.name}. Install fastid-search with its extra 'serve'."
        ) from None
    import secrets

    from fastid.api.index import snapshot_of
    from fastid.index.doubts import warn_once_if_unfit

    tokens, made = guard.read_tokens(), None
    if tokens and no_token:
        raise click.UsageError(
            "--no-token is given, but a FASTID_..._TOKEN variable is set. Drop one of them."
        )
    if not tokens and not no_token:
        made = secrets.token_hex(24)
        tokens = {web.Access.WRITE: made.encode()}
    rules = guard.Guard(host, names, tokens, writable=writable)
    index = fastid.Index.open(folder)
    warn_once_if_unfit(snapshot_of(index))

    def ready(url: str) -> None:
        screen.conclude(
            f"Serving {counted(len(index), 'record')} at {url}, {'writable' if writable else 'read-only'}.",
            f"A clerk's page is {url}/review, and /openapi.json lists the routes. Ctrl-C stops it.",
        )
        # Even with --quiet: nobody could get in without it. A browser keeps what follows # to itself.
        if made:
            click.echo(f"Open {url}/review#token={made}", err=True)
            click.echo(
                "Programs send that token as 'Authorization: Bearer TOKEN'. Each start makes a new one.",
                err=True,
            )

    # The server raises the signal again once it has finished the requests in hand. That is a clean end.
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        server.run(app.App(index, rules), host, port, tls_cert, tls_key, ready)
    finally:
        signal.signal(signal.SIGTERM, before)
