"""The clerk's page. Its files hold nothing about anyone. The routes under /review/ are its own."""

from asyncio import to_thread
from importlib.resources import files
from typing import Any

from fastid.api.index import Index, snapshot_of, store_of
from fastid.index.queue import waiting
from fastid.profiles.known import profile_of
from fastid.resolve.ids import find_records
from fastid.service.api import explanation, found
from fastid.service.web import Access, Request, Route

_MOST_PAIRS, _MOST_RIVALS = 100, 3
_FILES = {
    "/review": ("review.html", "text/html"),
    "/review/review.css": ("review.css", "text/css"),
    "/review/review.js": ("review.js", "text/javascript"),
    "/review/show.js": ("show.js", "text/javascript"),
}


def routes(index: Index) -> list[Route]:
    async def fields(_: Request) -> dict[str, Any]:
        schema = snapshot_of(index).learned.fields
        typed = [{"name": field.name, "kind": field.kind} for field in schema if not field.derived]
        return {"fields": typed, "one": profile_of(schema).singular, "many": profile_of(schema).plural}

    return [
        *(_file(path, name, media_type) for path, (name, media_type) in _FILES.items()),
        Route("GET", "/review/fields", Access.READ, fields),
        Route("GET", "/review/pairs", Access.READ, lambda _: to_thread(_pairs, index)),
        Route("GET", "/review/people/{id}", Access.READ, lambda asked: found(_person, index, asked.key)),
    ]


def _file(path: str, name: str, media_type: str) -> Route:
    content = files(__name__).joinpath(name).read_bytes()

    async def answer(_: Request) -> bytes:
        return content

    return Route("GET", path, Access.OPEN, answer, media_type=f"{media_type}; charset=utf-8")


def _pairs(index: Index) -> list[dict[str, Any]]:
    snapshot, ids, places, chances, reasons, joined = waiting(store_of(index), _MOST_PAIRS)
    cells = (map(snapshot.stored_cells, side) for side in places)
    lines = (explanation(zip(*pair, strict=True)) for pair in zip(reasons, *cells, strict=True))
    rivals = _rivals(index, list(zip(*ids, strict=True)))
    titles = "id", "other_id", "probability", "joined", "explanation", "rivals"
    return [
        dict(zip(titles, row, strict=True)) for row in zip(*ids, chances, joined, lines, rivals, strict=True)
    ]


def _rivals(index: Index, pairs: list[tuple[str, ...]]) -> list[list[dict[str, Any]]]:
    """For each pair, the records of the other people whom either of its two may be."""
    with store_of(index).reading() as (snapshot, ledger):
        doubts = sorted(
            set(ledger.doubts_of([key for pair in pairs for key in pair])), key=lambda doubt: -doubt[2]
        )

    def shown(key: str, rival: str, chance: float) -> dict[str, Any]:
        cells = snapshot.stored_cells(find_records(snapshot, [rival])[0])
        values = dict(zip(snapshot.learned.fields.names, cells, strict=True))
        return {"id": rival, "of": key, "probability": chance, "values": values}

    sides = [side for a, b, chance in doubts for side in ((a, b, chance), (b, a, chance))]
    found = ([side for side in sides if side[0] in pair and side[1] not in pair] for pair in pairs)
    once = ({side[1]: side for side in reversed(each)}.values() for each in found)
    return [
        [shown(*side) for side in sorted(each, key=lambda side: -side[2])[:_MOST_RIVALS]] for each in once
    ]


def _person(index: Index, person_id: str) -> dict[str, Any]:
    """Each record by field, whatever columns its source had, and then by its other columns."""
    person, snapshot = index.person(person_id=person_id), snapshot_of(index)
    fields, places = snapshot.learned.fields, find_records(snapshot, list(person.record_ids))
    texts, records = list(map(snapshot.stored_cells, places)), snapshot.registry.take(places)
    rows = []
    for at, field in enumerate(fields):
        cells = records.column(at)
        usual = max(filter(None, cells), key=cells.count, default=b"")
        values = [{"text": text[at], "same": cell == usual} for text, cell in zip(texts, cells, strict=True)]
        rows += [] if field.derived else [{"title": field.name, "values": values}]
    for column in snapshot.alignment(fields).unused:
        values = [{"text": person.records[key][column], "same": True} for key in person.record_ids]
        rows.append({"title": column, "values": values})
    return {"id": person.id, "record_ids": person.record_ids, "rows": rows}
