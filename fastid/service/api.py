"""The JSON interface: each route is one call of the library."""

from asyncio import sleep, to_thread
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import starmap
from typing import Any, TypeVar

from fastid.api.index import Index, snapshot_of, store_of
from fastid.errors import InputError
from fastid.index.answer import Line
from fastid.index.golden import Person
from fastid.resolve.feed import changes_since
from fastid.resolve.history import HistoryEntry, history
from fastid.resolve.ids import find_records
from fastid.service import messages
from fastid.service.web import Access, RefusalError, Request, Route
from fastid.service.writer import Writer
from fastid.tables.cells import cell_text

_QUICK_BYTES = 4096  # A lookup this small takes less time than handing it to a thread and back.

Result = TypeVar("Result")


@contextmanager
def _or_not_found() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise RefusalError(404, str(error)) from None


async def found(read: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Runs a call of the library whose only mistake can be an unknown id."""
    with _or_not_found():
        return await to_thread(read, *arguments, **options)


class Api:
    def __init__(self, index: Index, writer: Writer) -> None:
        self._index, self._writer, self._n_arrived = index, writer, 0

    def routes(self) -> list[Route]:
        read, write = Access.READ, Access.WRITE
        return [
            Route("POST", "/identify", read, self.identify, messages.Query, messages.Match),
            Route("POST", "/match", read, self.match, messages.Queries, list[messages.Match]),
            Route("GET", "/records/{id}", read, self.record, gives=messages.Stored),
            Route("GET", "/records/{id}/history", read, self.history, gives=list[HistoryEntry]),
            Route("GET", "/people/{id}", read, self.person, gives=Person),
            Route("GET", "/changes", read, self.changes, gives=messages.Changes, asks=messages.Paging),
            Route("POST", "/resolve", write, self.resolve, messages.Arrival, messages.Resolved),
            Route("POST", "/link", write, self.link, messages.SignedPair, messages.Done),
            Route("POST", "/unlink", write, self.unlink, messages.SignedPair, messages.Done),
            Route("POST", "/split", write, self.split, messages.Splitting, messages.Done),
            Route("POST", "/undo", write, self.undo, messages.Undoing, messages.Done),
            Route("DELETE", "/records/{id}", write, self.remove, gives=messages.Done),
        ]

    async def identify(self, request: Request) -> messages.Match:
        """Who a record is, if anyone."""
        if request.n_bytes > _QUICK_BYTES:
            return await to_thread(self._identify, request.body.record, request.body)
        # Lookups that arrive together then run back to back, and no socket's work empties the caches between.
        self._n_arrived += 1
        number = self._n_arrived
        await sleep(0)
        answer = self._identify(request.body.record, request.body)
        if self._n_arrived > number:
            await sleep(0)
        return answer

    async def match(self, request: Request) -> list[messages.Match]:
        """Who each record is, in their order."""

        def one(number: int, record: dict[str, Any]) -> messages.Match:
            try:
                return self._identify(record, request.body)
            except InputError as error:
                raise InputError(f"Record {number:,}: {error}") from None

        return await to_thread(lambda: [one(*each) for each in enumerate(request.body.records, 1)])

    async def record(self, request: Request) -> messages.Stored:
        """A record as it was given, and the id of its person."""
        person = await found(self._index.person, request.key)
        return messages.Stored(request.key, person.id, person.records[request.key])

    async def history(self, request: Request) -> list[HistoryEntry]:
        """What has happened to a record and to the others of its person, the oldest first."""
        return await found(history, store_of(self._index), request.key)

    async def person(self, request: Request) -> Person:
        """The person that an id leads to, even after a merge."""
        return await found(self._index.person, person_id=request.key)

    async def changes(self, request: Request) -> messages.Changes:
        """The records whose person changed after an event, in the order in which to apply them."""
        page = await to_thread(changes_since, store_of(self._index), request.query.since, request.query.limit)
        return messages.Changes(list(starmap(messages.Change, page.rows)), page.last_event, page.has_more)

    async def resolve(self, request: Request) -> dict[str, Any]:
        """Store a record with its person, or as a new one. Sending it again changes nothing."""
        return await self._writer.resolve(request.body)

    async def link(self, request: Request) -> messages.Done:
        """Decide that two records are one person."""
        return await self._decide(self._index.link, request.body)

    async def unlink(self, request: Request) -> messages.Done:
        """Decide that two records are two people."""
        return await self._decide(self._index.unlink, request.body)

    async def split(self, request: Request) -> messages.Done:
        """Decide that some of a person's records are another person's."""
        asked = request.body
        await found(find_records, snapshot_of(self._index), list(map(cell_text, asked.ids)))
        return await self._writer.change(lambda: self._index.split(asked.ids, by=asked.by, note=asked.note))

    async def undo(self, request: Request) -> messages.Done:
        """Take back a decision, a join or a merge."""
        asked = request.body
        return await self._writer.change(lambda: self._index.undo(asked.event, by=asked.by, note=asked.note))

    async def remove(self, request: Request) -> messages.Done:
        """Remove a record. This cannot be undone."""

        def remove() -> int | None:
            with _or_not_found():
                self._index.remove(request.key)
            with store_of(self._index).reading() as (_, ledger):
                moves = ledger.moves_of([request.key])
            return max((move.event for move in moves if move.person is None), default=None)

        return await self._writer.change(remove)

    async def _decide(self, decide: Callable[..., int], asked: messages.SignedPair) -> messages.Done:
        await found(find_records, snapshot_of(self._index), [cell_text(asked.a), cell_text(asked.b)])
        return await self._writer.change(lambda: decide(asked.a, asked.b, by=asked.by, note=asked.note))

    def _identify(self, record: dict[str, Any], asked: messages.MatchOptions) -> messages.Match:
        match = self._index.identify(
            record,
            threshold=asked.threshold,
            max_far=asked.max_far,
            min_precision=asked.min_precision,
            stranger_share=asked.stranger_share,
            mapping=asked.mapping,
            date_order=asked.date_order,
        )
        candidates = list(starmap(messages.Candidate, match.candidates))
        answer = messages.Match(
            match.id,
            match.person_id,
            match.candidate_id,
            match.probability,
            match.distance,
            match.status,  # type: ignore[arg-type]
            candidates,
            match.unused,
        )
        if asked.explain:
            for candidate in candidates:
                candidate.explanation = explanation(match._reasons[candidate.id])
            answer.explanation = candidates[0].explanation if candidates else []
        return answer


def explanation(lines: Iterable[Line]) -> list[messages.Reason]:
    return [
        messages.Reason(reason.field, asked, held, reason.finding, reason.verdict, reason.weight)
        for reason, asked, held in lines
    ]
