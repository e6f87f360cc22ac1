"""What the service adds to uvicorn's reading of one connection."""

import math
import time
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fastid.service.app import ARRIVED
from fastid.service.web import MOST_HEAD_BYTES

_LEAST_BYTES_A_SECOND = 10_000  # at which a caller takes a long answer


class Protocol(HttpToolsProtocol):
    """Limits a request's headers, declines upgrades, and knows since when it has had nothing to do."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.idle_since, self._n_unparsed = time.monotonic(), 0

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._n_unparsed += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as offer:
                # httptools takes what follows the headers for the new protocol. A server may ignore the offer
                # (RFC 9110, 7.8), so the request is read again without it.
                data = self._head_without_upgrade() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                return self.send_400_response("This is not an HTTP request.")
        if self._n_unparsed > MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers may have {MOST_HEAD_BYTES:,} bytes.")

    def _head_without_upgrade(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([*lines, b"", b""])

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            self.idle_since, self._n_unparsed = math.inf, 0
            super().on_headers_complete()
        elif self.parser.get_method() == b"CONNECT":  # It is an upgrade whatever its headers are.
            raise httptools.HttpParserError

    def on_body(self, body: bytes) -> None:
        self._n_unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self.scope[ARRIVED] = True  # type: ignore[literal-required]
            super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self.idle_since = (
                time.monotonic() + self.transport.get_write_buffer_size() / _LEAST_BYTES_A_SECOND
            )
        super().on_response_complete()
