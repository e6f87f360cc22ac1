"""Runs the application in this process, until it is told to end."""

import socket
import ssl
import sys
from collections.abc import Callable

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fastid.errors import InputError
from fastid.service.app import ARRIVED, App
from fastid.service.web import MOST_HEAD_BYTES

# A lookup gives up the GIL for its kernel. Beside a write, it waits this long to get it back.
_SWITCH_SECONDS = 0.0002


class _Protocol(HttpToolsProtocol):
    """Limits a request's line and headers, which httptools would gather without end."""

    _n_unparsed = 0

    def data_received(self, data: bytes) -> None:
        self._n_unparsed += len(data)
        super().data_received(data)
        if self._n_unparsed > MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers may have {MOST_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._n_unparsed = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._n_unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self.scope[ARRIVED] = True  # type: ignore[literal-required]
        super().on_message_complete()


def run(
    app: App, host: str, port: int, certificate: str | None, key: str | None, ready: Callable[[str], None]
) -> None:
    """`ready` gets the service's URL once connections are taken."""
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        server_header=False,
        workers=1,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except ssl.SSLError:
        raise InputError(
            "--tls-cert and --tls-key are not a certificate and its key. Give both as PEM."
        ) from None
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(f"Cannot listen: {error.strerror}. Pass another --host or --port.") from None
    with listener:
        # Connections inherit this. Without it, each answer's body waits for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sys.setswitchinterval(_SWITCH_SECONDS)
        name = f"[{host}]" if ":" in host else host
        ready(f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])
