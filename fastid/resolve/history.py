"""What has happened to a record and to the others of its person."""

from typing import TypedDict, cast

import pyarrow as pa

from fastid.fields.records import ID
from fastid.resolve.ids import as_keys, find_records, texts
from fastid.store.base import Store
from fastid.store.ledger import Ledger, Move

_TYPES = dict.fromkeys(["event", "undoes", "undone_by"], pa.int64()) | {"probability": pa.float64()}


class HistoryEntry(TypedDict):
    event: int
    time: str
    action: str
    record_id: str
    other_id: str | None
    person_id: str | None
    former_person_id: str | None
    probability: float | None
    model: str | None
    by: str | None
    note: str | None
    undoes: int | None
    undone_by: int | None


def as_table(events: list[HistoryEntry]) -> pa.Table:
    schema = pa.schema({name: _TYPES.get(name, pa.string()) for name in HistoryEntry.__annotations__})
    return pa.Table.from_pylist(events, schema)


def history(store: Store, record_id: str) -> list[HistoryEntry]:
    """The events of the record and of the others of its person, and those that name any of them."""
    (key,) = texts(as_keys([record_id]), 0)
    store.verify()
    with store.reading() as (snapshot, ledger):
        registry = snapshot.registry
        places = registry.with_fellows(registry.find(ID, as_keys([key]))[1])
        ids = texts(registry.take(places), ID) or [key]
        moves = [*ledger.moves_of(ids), *ledger.moves_beside(ids)]
        if not len(places) and not moves:
            find_records(snapshot, [key])
        # Of an event's rows, the one that tells most: it names two records, and its own changed person.
        moves.sort(key=lambda m: (m.event, m.other is None, m.person == m.former, m.record != key, m.record))
        events = {move.event: move for move in reversed(moves)}
        return [_event(ledger, events[event]) for event in sorted(events)]


def _event(ledger: Ledger, move: Move) -> HistoryEntry:
    event, record, action, person, former, other, chance = move
    _, time, by, note, model, undoes = ledger.signature_of(event)
    what = event, time, action, record, other, person, None if former == person else former, chance
    cells = *what, model, by, note, undoes, ledger.undone_by(event)
    return cast(HistoryEntry, dict(zip(HistoryEntry.__annotations__, cells, strict=True)))
