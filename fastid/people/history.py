"""What has happened to a record and to the others of its person."""

from typing import Any

import pyarrow as pa

from fastid.people.ids import as_keys, find_records, texts
from fastid.schema.reader import ID
from fastid.store.base import Store
from fastid.store.ledger import Ledger, Move
from fastid.tables import cell_text

_TEXT, _NUMBER = pa.string(), pa.int64()
_HISTORY = pa.schema(
    {"event": _NUMBER, "time": _TEXT, "action": _TEXT, "record_id": _TEXT, "other_id": _TEXT}
    | {"person_id": _TEXT, "former_person_id": _TEXT, "probability": pa.float64(), "model": _TEXT}
    | {"by": _TEXT, "note": _TEXT, "undoes": _NUMBER, "undone_by": _NUMBER}
)


def history(store: Store, record_id: Any) -> pa.Table:
    """The events of the record and of the others of its person, and those that name any of them."""
    (key,) = texts(as_keys([cell_text(record_id)]), 0)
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
        rows = [_told(ledger, events[event]) for event in sorted(events)]
    return pa.Table.from_pylist([dict(zip(_HISTORY.names, row, strict=True)) for row in rows], _HISTORY)


def _told(ledger: Ledger, move: Move) -> tuple[Any, ...]:
    event, record, action, person, former, other, chance = move
    _, time, by, note, model, undoes = ledger.commit_of(event)
    people = person, None if former == person else former
    return (
        event,
        time,
        action,
        record,
        other,
        *people,
        chance,
        model,
        by,
        note,
        undoes,
        ledger.undone_by(event),
    )
