"""Runs the application in this process, until it is told to end."""

import asyncio
import socket
import ssl
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from fastid.errors import InputError
from fastid.service.app import App
from fastid.service.protocol import Protocol

# A lookup gives up the GIL for its kernel. Beside a write, it waits this long to get it back.
_SWITCH_SECONDS = 0.0002
MOST_CONNECTIONS = 1000
MOST_IDLE_SECONDS = 10  # from a connection's start, or an answer's end, until a request's headers are whole
_CROWDED_IDLE_SECONDS = 0.5  # the same, while others wait for a place
_PAUSE_SECONDS = 0.05


class _Server(uvicorn.Server):
    """Takes connections only while it has room. The rest wait in the system's queue, and cost no handle."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener, self._room = listener, _room_for_connections()
        self._open: dict[socket.socket, Protocol] = {}

    async def main_loop(self) -> None:
        accepting = asyncio.create_task(self._accept())
        await super().main_loop()
        accepting.cancel()
        await asyncio.wait([accepting])
        self._listener.close()

    async def on_tick(self, counter: int) -> bool:
        self._forget_closed()
        is_crowded = len(self._open) >= self._room
        long_ago = time.monotonic() - (_CROWDED_IDLE_SECONDS if is_crowded else MOST_IDLE_SECONDS)
        for connection, protocol in self._open.items():
            if protocol.idle_since < long_ago:
                with suppress(OSError):  # Its transport then closes, even one that is still agreeing on TLS.
                    connection.shutdown(socket.SHUT_RDWR)
        return await super().on_tick(counter)

    def _forget_closed(self) -> None:
        self._open = {each: protocol for each, protocol in self._open.items() if each.fileno() >= 0}

    async def _accept(self) -> None:
        loop, starting = asyncio.get_running_loop(), set[asyncio.Task[None]]()
        while True:
            if len(self._open) >= self._room:
                self._forget_closed()
            if len(self._open) >= self._room:
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            try:
                connection, _ = await loop.sock_accept(self._listener)
            except OSError:  # The caller has left already, or the index has taken the handles.
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            self._open[connection] = protocol = Protocol(self.config, self.server_state, {})
            starting.add(task := loop.create_task(self._start(connection, protocol)))
            task.add_done_callback(starting.discard)

    async def _start(self, connection: socket.socket, protocol: Protocol) -> None:
        loop = asyncio.get_running_loop()
        with suppress(OSError):  # A caller who fails to agree on TLS is told by the closing.
            await loop.connect_accepted_socket(lambda: protocol, connection, ssl=self.config.ssl)


def _room_for_connections() -> int:
    """Half of the process's handles are left to the index."""
    if sys.platform == "win32":
        return MOST_CONNECTIONS
    import resource

    n_handles, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return MOST_CONNECTIONS if n_handles < 0 else min(MOST_CONNECTIONS, n_handles // 2)


def run(
    app: App, host: str, port: int, certificate: str | None, key: str | None, ready: Callable[[str], None]
) -> None:
    """`ready` gets the service's URL once connections are taken."""
    config = uvicorn.Config(
        app,
        http=Protocol,
        loop="asyncio",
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
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=config.backlog
        )
    except OSError as error:
        raise InputError(f"Cannot listen: {error.strerror}. Pass another --host or --port.") from None
    with listener:
        # Connections inherit this. Without it, each answer's body waits for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.setblocking(False)
        sys.setswitchinterval(_SWITCH_SECONDS)
        name = f"[{host}]" if ":" in host else host
        ready(f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}")
        _Server(config, listener).run([])
