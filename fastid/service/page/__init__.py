"""The clerk's page. Its files hold nothing about anyone. The two routes under /review/ are its own."""

from asyncio import to_thread
from importlib.resources import files
from typing import Any

from fastid.api.index import Index, snapshot_of, store_of
from fastid.index.queue import waiting
from fastid.service.api import explanation
from fastid.service.web import Access, Request, Route

_MOST_PAIRS = 100
_FILES = {
    "/review": ("review.html", "text/html"),
    "/review/review.css": ("review.css", "text/css"),
    "/review/review.js": ("review.js", "text/javascript"),
    "/review/show.js": ("show.js", "text/javascript"),
}


def routes(index: Index) -> list[Route]:
    async def fields(_: Request) -> list[dict[str, str]]:
        typed = (field for field in snapshot_of(index).learned.fields if not field.derived)
        return [{"name": field.name, "kind": field.kind} for field in typed]

    return [
        *(_file(path, name, media_type) for path, (name, media_type) in _FILES.items()),
        Route("GET", "/review/fields", Access.READ, fields),
        Route("GET", "/review/pairs", Access.READ, lambda _: to_thread(_pairs, index)),
    ]


def _file(path: str, name: str, media_type: str) -> Route:
    content = files(__name__).joinpath(name).read_bytes()

    async def answer(_: Request) -> bytes:
        return content

    return Route("GET", path, Access.OPEN, answer, media_type=f"{media_type}; charset=utf-8")


def _pairs(index: Index) -> list[dict[str, Any]]:
    snapshot, ids, places, chances, reasons = waiting(store_of(index), _MOST_PAIRS)
    cells = (map(snapshot.stored_cells, side) for side in places)
    lines = (explanation(zip(*pair, strict=True)) for pair in zip(reasons, *cells, strict=True))
    rows = zip(*ids, chances, lines, strict=True)
    return [dict(zip(("id", "other_id", "probability", "explanation"), row, strict=True)) for row in rows]
