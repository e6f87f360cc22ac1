"""Makes the service's changes one after another, so that records that arrive together share a commit."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, TypeVar

from fastid.api.index import Index, snapshot_of, store_of
from fastid.errors import InputError
from fastid.events import listen
from fastid.fields.dates.kind import DateField
from fastid.fields.dates.spellings import is_iso
from fastid.index.lookup import reader_for
from fastid.index.resolving import Terms, resolve
from fastid.service.messages import MOST_KEYS, Arrival, Done
from fastid.service.web import RefusalError
from fastid.tables.cells import cell_text
from fastid.tables.columns import find_column, listed
from fastid.tables.source import Input

MOST_WAITING = 1000

Row = dict[str, Any]
Result = TypeVar("Result")


class Writer:
    """A caller is answered only after the commit. Nobody waits for company: batches form during commits."""

    def __init__(self, index: Index, count_commit: Callable[[], None]) -> None:
        self._index, self._thread = index, ThreadPoolExecutor(1, "fastid-writer")
        self._waiting: list[tuple[Arrival, asyncio.Future[Row]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._count_commit = count_commit

    async def change(self, make: Callable[[], int | None]) -> Done:
        """`make` gives the number of its event."""

        def run() -> Done:
            with _warnings() as warnings:
                event = make()
            self._count_commit()
            return Done(event, warnings)

        return await self.in_turn(run)

    async def in_turn(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """No other change of this service's comes between what `work` reads and what it writes."""
        return await asyncio.wrap_future(self._thread.submit(copy_context().run, work, *arguments))

    def resolve_now(self, arrival: Arrival) -> Row:
        """For work that has its turn."""
        (outcome,) = self._resolve_all([arrival])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def resolve(self, arrival: Arrival) -> Row:
        if len(self._waiting) >= MOST_WAITING:
            raise RefusalError(
                503, "Too many writes are waiting. Send this one again.", {b"retry-after": b"1"}
            )
        self._waiting.append((arrival, answer := asyncio.get_running_loop().create_future()))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        while self._waiting:
            waiting, self._waiting = self._waiting, []
            work = self._thread.submit(self._resolve_all, [arrival for arrival, _ in waiting])
            for (_, answer), outcome in zip(waiting, await asyncio.wrap_future(work), strict=True):
                if answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    answer.set_result(outcome)

    def _resolve_all(self, arrivals: list[Arrival]) -> list[Row | Exception]:
        outcomes: dict[int, Row | Exception] = {}
        tables: dict[Hashable, list[int]] = {}
        with listen(lambda _: None):
            for at, arrival in enumerate(arrivals):
                try:
                    tables.setdefault(self._table_of(arrival) or at, []).append(at)
                except Exception as error:
                    outcomes[at] = error
            for rows in tables.values():
                outcomes.update(zip(rows, self._commit([arrivals[at] for at in rows]), strict=True))
        return [outcomes[at] for at in range(len(arrivals))]

    def _table_of(self, arrival: Arrival) -> Hashable:
        """Equal for records that read the same together as alone. None for one that must go alone."""
        snapshot, keys = snapshot_of(self._index), list(arrival.record)
        id_column = find_column(keys, snapshot.id_column) or find_column(keys, "id")
        if id_column is None or not cell_text(arrival.record[id_column]).strip():
            raise InputError(f"The record has no id. Give it one under {snapshot.id_column!r}.")
        if arrival.date_order is None:  # A table's dates show its order of day and month.
            cells = reader_for(snapshot, arrival.record, arrival.mapping, None).cells(arrival.record)
            pairs = zip(snapshot.learned.fields, cells, strict=True)
            if any(isinstance(field, DateField) and cell and not is_iso(cell) for field, cell in pairs):
                return None
        mapping = tuple((arrival.mapping or {}).items())
        return arrival.source, arrival.replace, arrival.date_order, mapping, frozenset(keys)

    def _commit(self, arrivals: list[Arrival]) -> list[Row | Exception]:
        first, records = arrivals[0], [arrival.record for arrival in arrivals]
        table = Input(records, {"mapping": first.mapping, "date_order": first.date_order})
        try:
            unused = self._unused_keys(first)
            with _warnings() as warnings:
                rows = resolve(store_of(self._index), table, Terms(first.source, replace=first.replace))
        except Exception as error:
            if len(arrivals) == 1 or not isinstance(error, InputError):
                return [error] * len(arrivals)
            # One caller's bad record, or an id that was sent twice, must not fail the others.
            half = len(arrivals) // 2
            return self._commit(arrivals[:half]) + self._commit(arrivals[half:])
        self._count_commit()
        return [
            row | {"unused": [key for key in unused if cell_text(record[key])], "warnings": warnings}
            for row, record in zip(rows.to_pylist(), records, strict=True)
        ]

    def _unused_keys(self, arrival: Arrival) -> tuple[str, ...]:
        """Each becomes a column of the index, which every later record pays for."""
        snapshot = snapshot_of(self._index)
        unused = reader_for(snapshot, arrival.record, arrival.mapping, None).alignment.unused
        new = [key for key in unused if not find_column(snapshot.columns, key)]
        if new and len(snapshot.columns) + len(new) > MOST_KEYS:
            raise InputError(
                f"The new keys {listed(new, 5)} would give the index more than {MOST_KEYS} columns. Leave "
                "them out, or put their values under one key."
            )
        return unused


@contextmanager
def _warnings() -> Iterator[list[str]]:
    texts: list[str] = []
    with listen(lambda event: texts.append(event.text) if event.kind == "warning" else None):
        yield texts
