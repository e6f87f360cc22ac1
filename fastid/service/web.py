"""What a route is, what it takes, and how it refuses."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, get_origin
from urllib.parse import parse_qs

import msgspec
import numpy as np

MOST_BODY_BYTES = 1 << 20
MOST_HEAD_BYTES = 1 << 16
MOST_DEPTH = 32
JSON = "application/json"

_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")

encode = msgspec.json.Encoder(decimal_format="number").encode


class Access(IntEnum):
    """What a route needs, or a token allows. An open route holds nothing about anyone."""

    OPEN = 0
    READ = 1
    WRITE = 2


class RefusalError(Exception):
    """Its text goes to the caller, so it holds no record's values."""

    def __init__(self, status: int, text: str, headers: Mapping[bytes, bytes] | None = None) -> None:
        super().__init__(text)
        self.status, self.headers = status, headers or {}


class Request(NamedTuple):
    """`key` is the id in the path, and `origin` is as the caller named it. The route has the two types."""

    key: str
    body: Any
    query: Any
    origin: str
    n_bytes: int


class Reply(NamedTuple):
    """An answer that is more than its content."""

    content: Any
    status: int
    headers: Mapping[bytes, bytes]


@dataclass(frozen=True)
class Route:
    """`answer` gives bytes, a Reply, or anything that JSON can hold. Its docstring describes the route.

    `takes` is the type of the body, and `asks` that of the parameters in the address.
    """

    method: str
    path: str
    access: Access
    answer: Callable[[Request], Awaitable[Any]]
    takes: Any = None
    gives: Any = str
    media_type: str = JSON
    asks: Any = None

    @cached_property
    def label(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(re.escape(self.path).replace(re.escape("{id}"), "([^/]+)"))

    @cached_property
    def _decoder(self) -> msgspec.json.Decoder:
        return msgspec.json.Decoder(self.takes, float_hook=Decimal)

    def parameters(self, query: bytes) -> Any:
        """One that the route does not know is refused, since the caller would think it obeyed."""
        if self.asks is None:
            raise RefusalError(400, f"{self.path} takes no parameters in its address. See /openapi.json.")
        lists = {
            each.encode_name for each in msgspec.structs.fields(self.asks) if get_origin(each.type) is list
        }
        given = parse_qs(query.decode("latin-1"), keep_blank_values=True)
        given = {name: each if name in lists or len(each) > 1 else each[0] for name, each in given.items()}  # type: ignore[misc]
        try:
            return msgspec.convert(given, self.asks, strict=False)
        except msgspec.ValidationError as error:
            raise RefusalError(400, f"{error}. /openapi.json describes what {self.path} takes.") from None

    def decode(self, body: bytes) -> Any:
        if _is_too_deep(body):
            raise RefusalError(400, f"The body is nested more than {MOST_DEPTH} deep. Send flat records.")
        try:
            return self._decoder.decode(body.removeprefix(b"\xef\xbb\xbf"))
        except msgspec.ValidationError as error:
            raise RefusalError(400, f"{error}. /openapi.json describes what {self.path} takes.") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise RefusalError(400, "The body is not valid JSON. Send one object, in UTF-8.") from None


def _is_too_deep(body: bytes) -> bool:
    if body.count(b"[") + body.count(b"{") <= MOST_DEPTH:
        return False
    outside_text = b"".join(body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    steps = np.frombuffer(outside_text.translate(_STEPS, _NOT_BRACKETS), np.int8)
    return bool(steps.cumsum().max(initial=0) > MOST_DEPTH)
