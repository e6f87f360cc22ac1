"""The ASGI application: from a request, past the guard, to a route and back."""

import asyncio
import logging
import re
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from fastid.api.index import Index, snapshot_of
from fastid.errors import InputError, StoreError
from fastid.events import Event, listen
from fastid.index.resolving import ReusedIdError
from fastid.resolve.scope import ContradictionError
from fastid.service import messages, metrics, openapi, page
from fastid.service.api import Api
from fastid.service.fhir import outcomes
from fastid.service.fhir.routes import Fhir
from fastid.service.guard import Guard
from fastid.service.web import JSON, MOST_BODY_BYTES, Access, RefusalError, Reply, Request, Route, encode
from fastid.service.writer import Writer

Receive = Callable[[], Awaitable[Mapping[str, Any]]]

MOST_BODY_SECONDS = 30
ARRIVED = "fastid.arrived"  # The server puts this in the scope once it has the whole request.

_CUT_SHORT = "The body was cut short. Send it again."
_MEDIA_TYPES = (JSON.encode(), outcomes.MEDIA_TYPE.encode())
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
]
_log = logging.getLogger("fastid.service")


class App:
    def __init__(self, index: Index, guard: Guard) -> None:
        self._index, self._guard, self._metrics = index, guard, metrics.Metrics(index)
        writer = Writer(index, self._metrics.commits.inc)
        described = [
            *Api(index, writer).routes(),
            *Fhir(index, writer, writable=guard.writable).routes(),
            Route("GET", "/health", Access.OPEN, self.health, gives=messages.Health),
            Route("GET", "/metrics", Access.READ, self.metrics, media_type=metrics.MEDIA_TYPE),
        ]
        self._description = encode(openapi.describe(described))
        self._routes = [
            *described,
            *page.routes(index),
            Route("GET", "/openapi.json", Access.OPEN, self.description),
        ]
        self._fixed = {(r.method, r.path): (r, "") for r in self._routes if "{" not in r.path}
        self._check_host = lru_cache(64)(guard.check_host)  # A refusal raises, so it is never kept.

    async def health(self, _: Request) -> messages.Health:
        """Whether the index can be read."""
        snapshot_of(self._index)
        return messages.Health("ok", self._guard.writable)

    async def metrics(self, _: Request) -> bytes:
        """Counts and times, for Prometheus."""
        return self._metrics.text()

    async def description(self, _: Request) -> bytes:
        return self._description

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Callable[..., Any]) -> None:
        start, label, status, more = time.perf_counter(), "other", 200, []
        headers, path = dict(scope["headers"]), scope["raw_path"].decode("latin-1")
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        try:
            self._check_host(host := headers.get(b"host", b"").decode("latin-1"))
            route, key = self._fixed.get((method, path)) or self._find(method, path)
            label, media_type = route.label, route.media_type
            self._guard.check(route.access, method, headers)
            query = scope["query_string"]
            query = route.parameters(query) if route.asks or (query and route.takes) else None
            if query and media_type == outcomes.MEDIA_TYPE:
                outcomes.check_format(query.format, headers.get(b"accept", b""))
            body = await _read(headers, receive, ARRIVED in scope) if route.takes else b""
            origin = f"{scope['scheme']}://{host}"
            with listen(_ignore):
                answer = await route.answer(
                    Request(key, route.takes and route.decode(body), query, origin, len(body))
                )
            if isinstance(answer, Reply):
                answer, status, more = answer.content, answer.status, list(answer.headers.items())
            content = answer if isinstance(answer, bytes) else encode(answer)
        except Exception as error:
            refusal = _refusal_for(error, label)
            status, more = refusal.status, list(refusal.headers.items())
            if f"{path}/".startswith(f"{outcomes.BASE}/"):
                media_type, content = outcomes.MEDIA_TYPE, encode(outcomes.failure(refusal))
            else:
                media_type, content = JSON, encode(messages.Failure(str(refusal)))
        more += (b"content-type", media_type.encode()), (b"content-length", b"%d" % len(content))
        self._metrics.timer(label, status).observe(time.perf_counter() - start)
        await send({"type": "http.response.start", "status": status, "headers": _HEADERS + more})
        await send({"type": "http.response.body", "body": content})

    def _find(self, method: str, path: str) -> tuple[Route, str]:
        """The path is still encoded, so that an id may hold a slash."""
        if fixed := self._fixed.get((method, unquote(path))):
            return fixed
        methods = []
        for route in self._routes:
            if found := route.pattern.fullmatch(path):
                if route.method == method:
                    return route, unquote(found[1])
                methods.append(route.method)
        if allowed := ", ".join(methods):
            raise RefusalError(405, f"This path takes {allowed}.", {b"allow": allowed.encode()})
        raise RefusalError(
            404,
            "There is no such route. /openapi.json lists them, and /review is the clerk's page. In an id, "
            "write / as %2F.",
        )


def _ignore(_: Event) -> None:
    """A lookup's notices quote the caller's keys, which may be anything. Its answer names them instead."""


async def _read(headers: Mapping[bytes, bytes], receive: Receive, has_arrived: bool) -> bytes:
    body, n_bytes = bytearray(), int(headers.get(b"content-length", 0))
    if n_bytes <= MOST_BODY_BYTES:
        if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() not in _MEDIA_TYPES:
            raise RefusalError(415, f"The body must be JSON. Send 'Content-Type: {JSON}'.")
        if has_arrived and n_bytes:  # It needs no timer, which costs a tenth of a lookup.
            message = await receive()
            if len(message.get("body", b"")) == n_bytes:
                return message["body"]
            raise RefusalError(400, _CUT_SHORT)
        try:
            async with asyncio.timeout(MOST_BODY_SECONDS):
                while len(body) <= MOST_BODY_BYTES:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise RefusalError(400, _CUT_SHORT)
                    body += message["body"]
                    if not message["more_body"] and len(body) <= MOST_BODY_BYTES:
                        return bytes(body)
        except TimeoutError:
            raise RefusalError(408, f"The body took over {MOST_BODY_SECONDS} s. Send it again.") from None
    raise RefusalError(413, f"A body may have {MOST_BODY_BYTES:,} bytes. Send fewer records at a time.")


def _refusal_for(error: Exception, route: str) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, InputError):
        text = str(error).replace("--map THEIRS=OURS", "mapping={THEIRS: OURS}")
        text = re.sub(r" \(--[\w-]+\)", "", text)  # source= (--source)
        return RefusalError(409 if isinstance(error, ContradictionError | ReusedIdError) else 422, text)
    if isinstance(error, StoreError):
        _log.error("%s: %s", route, error)
        return RefusalError(
            503, "The index is busy, unwritable or damaged. Try again, or see the service's log."
        )
    # The text of an unforeseen error may quote a value, so the log gets only its kind and place.
    _log.error("%s: %s\n%s", route, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return RefusalError(500, "fastid failed. The service's log says where; please report it.")
