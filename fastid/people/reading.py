"""What an index knows of its people, as plain data: a person, a history, the pairs that wait for review."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.people.deciding import find_records
from fastid.people.golden import best_values
from fastid.people.ids import as_keys, people_of, places_of, texts
from fastid.schema.reader import ID
from fastid.score.explain import Reason, in_one_line, reasons
from fastid.score.learned import Learned
from fastid.score.rivals import Policy
from fastid.search.exact import Retriever
from fastid.searcher import Searcher
from fastid.store.base import Store
from fastid.store.ledger import Ledger, Move
from fastid.store.snapshot import Snapshot
from fastid.tables import cell_text
from fastid_ext.compare import Outcome

_TEXT, _NUMBER = pa.string(), pa.int64()
_HISTORY = pa.schema(
    {"event": _NUMBER, "time": _TEXT, "action": _TEXT, "record_id": _TEXT, "other_id": _TEXT}
    | {"person_id": _TEXT, "former_person_id": _TEXT, "probability": pa.float64(), "model": _TEXT}
    | {"by": _TEXT, "note": _TEXT, "undoes": _NUMBER, "undone_by": _NUMBER}
)
_QUEUE = pa.schema(
    {"id": _TEXT, "other_id": _TEXT, "person_id": _TEXT, "other_person_id": _TEXT}
    | {"probability": pa.float64(), "explanation": _TEXT}
)
_DOUBTS_AT_ONCE = 1000


class Doubt(NamedTuple):
    id: str
    other_id: str
    person_id: str
    other_person_id: str
    probability: float


@dataclass(frozen=True)
class Person:
    """`values` holds the best value of each column, and `sources` the id of the record that it is from.

    `records` holds each record as it was given, by its id. `former_ids` lead here since a merge.
    """

    id: str
    record_ids: tuple[str, ...]
    values: dict[str, str | None]
    sources: dict[str, str | None]
    records: dict[str, dict[str, str | None]]
    former_ids: tuple[str, ...]


def person(store: Store, record_id: Any, person_id: Any) -> Person:
    if (record_id is None) == (person_id is None):
        raise InputError("Pass the id of a record, or else person_id=.")
    with store.reading() as (snapshot, ledger):
        if record_id is not None:
            place = find_records(snapshot, [cell_text(record_id)])
            (key,) = people_of(snapshot.registry.take(place))
        else:
            (key,) = texts(as_keys([cell_text(person_id)]), 0)
            key = ledger.aliases([key]).get(key, key)
        former_ids = ledger.former_ids(key)
    registry = snapshot.registry
    places = registry.with_fellows(place) if record_id is not None else places_of(registry, [key])
    if not len(places):
        raise InputError("No person of the index has that id. Give it exactly as fastid did.")
    ids = texts(registry.take(places), ID)
    raw = registry.raw(places).to_pylist()
    records = {
        key: {name: row.get(name) for name in snapshot.columns} for key, row in zip(ids, raw, strict=True)
    }
    _, _, best = best_values(snapshot, places)
    sources = {name: ids[rows[0]] if rows[0] >= 0 else None for name, rows in best.items()}
    values = {name: source and records[source][name] for name, source in sources.items()}
    return Person(key, tuple(sorted(ids)), values, sources, dict(sorted(records.items())), tuple(former_ids))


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
    commit, former = ledger.commit_of(move.event), None if move.former == move.person else move.former
    what = (
        move.event,
        commit.time,
        move.action,
        move.record,
        move.other,
        move.person,
        former,
        move.probability,
    )
    return *what, commit.model, commit.by, commit.note, commit.undoes, ledger.undone_by(move.event)


def waiting(store: Store, limit: int | None) -> tuple[Snapshot[Learned], list[Doubt]]:
    """One pair for each two people who may be one, and about whom nobody has decided. The likeliest first."""
    found: list[Doubt] = []
    with store.reading() as (snapshot, ledger):

        def people(ids: list[str]) -> list[str]:
            return people_of(snapshot.registry.take(find_records(snapshot, ids)))

        def with_people(pairs: list[tuple[str, str]]) -> zip:
            return zip(people([a for a, _ in pairs]), people([b for _, b in pairs]), strict=True)

        settled = set(map(frozenset, with_people([(d.record, d.other) for d in ledger.decisions()])))
        skip, count = 0, -1 if limit is None else max(_DOUBTS_AT_ONCE, limit)
        while (limit is None or len(found) < limit) and (doubts := ledger.doubts(skip, count)):
            for (left, right, chance), pair in zip(doubts, with_people([d[:2] for d in doubts]), strict=True):
                if pair[0] != pair[1] and frozenset(pair) not in settled:
                    settled.add(frozenset(pair))
                    found.append(Doubt(left, right, pair[0], pair[1], chance))
            skip += len(doubts)
    return snapshot, found[:limit]


def review_queue(store: Store, limit: int | None) -> pa.Table:
    if limit is not None and (not isinstance(limit, int) or not 0 <= limit < 2**63):
        raise InputError(f"limit is {limit!r}. Pass a whole number from 0 up, or None for every pair.")
    snapshot, pairs = waiting(store, limit)
    explained = reasons_between(snapshot, [pair.id for pair in pairs], [pair.other_id for pair in pairs])
    rows = [(*pair, in_one_line(found)) for pair, found in zip(pairs, explained, strict=True)]
    return pa.Table.from_pylist([dict(zip(_QUEUE.names, row, strict=True)) for row in rows], _QUEUE)


def reasons_between(snapshot: Snapshot[Learned], left: list[str], right: list[str]) -> list[list[Reason]]:
    """For each pair of stored records, what each field says."""
    learned, registry = snapshot.learned, snapshot.registry
    ours, theirs = (registry.take(find_records(snapshot, ids)) for ids in (left, right))
    searcher = Searcher.of(learned, Retriever(learned.metric, registry), Policy())
    # Unlike a query, the left record is among those counted.
    rows = np.arange(len(left))
    counts = registry.count(ours, words=True) - 1, registry.count(theirs, words=True)
    counts[1][:, : len(learned.fields)][searcher.describe(ours, rows, theirs).outcomes == Outcome.SAME] -= 1
    return reasons(learned, searcher.describe(ours, rows, theirs, counts=counts))
