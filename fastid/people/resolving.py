"""Records come and go in an index that keeps people: `resolve`, and what `add` and `remove` then do."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress
from fastid.people.docket import NOWHERE, Docket
from fastid.people.grouping import by_model, group
from fastid.people.ids import people_of, texts
from fastid.people.links import first_equal, given_clusters
from fastid.people.recording import Outcome, head_of, record
from fastid.people.rules import Asked, bounds_of, raw_columns
from fastid.people.sources import check_name, named_ids
from fastid.schema.cleaning import as_records
from fastid.schema.reader import ID, column_of
from fastid.score.learned import Learned
from fastid.store import changes, ledger
from fastid.store.base import Keep, MemoryStore, Store
from fastid.store.ledger import Rules
from fastid.store.origins import Origins
from fastid.store.rows import Rows
from fastid.store.snapshot import Snapshot
from fastid.tables import check_unique
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.source import Input
from fastid_ext.records import Records

Standing = tuple[str, str, float]  # a record's person, status and probability


def resolve(store: Store, table: Input, source: str | None, asked: Asked, threads: int | None) -> pa.Table:
    results: list[pa.Table] = []
    table.whole()  # Other writers do not wait for a slow file or pipe.

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        snapshot, result = resolved(store, snapshot, keep, table, source, asked, threads)
        results.append(result)
        return snapshot

    store.change(edit)
    return results[0]


def resolved(
    store: Store | None,
    before: Snapshot[Learned],
    keep: Keep,
    table: Input,
    source: str | None,
    asked: Asked,
    threads: int | None,
) -> tuple[Snapshot[Learned], pa.Table]:
    """A record that was judged before and has not changed is only reported. A new index has no store."""
    store, source = store or MemoryStore(before), None if source is None else check_name(source)
    snapshot, rows = _read(before, table, source, threads, may_number=True)
    head = head_of(snapshot, rows.records if rows else None)
    rules = asked.added_to(head.rules, snapshot.learned.fields, snapshot.columns)
    ids = texts(rows.records, ID) if rows else []
    found = _unchanged(store, snapshot, rows) if rows and snapshot.head else {}
    fresh = np.delete(np.arange(len(ids)), list(found))
    people, statuses, chances = np.empty(len(ids), object), np.empty(len(ids), object), np.ones(len(ids))
    if len(fresh) or rules != head.rules:
        docket = Docket(
            store,
            snapshot,
            head._replace(rules=rules),
            arrivals=rows.take(fresh) if rows and len(fresh) else None,
            reopened=breaking(snapshot, rules) if rules != head.rules else NOWHERE,
            threads=threads,
        )
        grouping = group(docket, by_model(snapshot.learned, docket), cautious=True)
        progress("Recording")
        before, people[fresh], statuses[fresh] = record(docket, grouping, keep)
        chances[fresh] = grouping.probabilities[: len(fresh)]
    if rows and found:
        same = np.array(list(found))
        which, places = before.registry.find(ID, column_of(rows.records.take(same), ID))
        people[same[which]] = people_of(before.registry.take(places))
        for row, (person, status, chance) in found.items():
            statuses[row], chances[row] = status if person == people[row] else ledger.JOINED, chance
    columns = [*(text_column(list(cells)) for cells in (ids, people, statuses)), as_arrow(chances)]
    return before, pa.Table.from_arrays(columns, ["id", "person_id", "status", "probability"])


def add(store: Store, table: Input, *, replacing: bool, threads: int | None) -> int:
    """A new record is not searched for: it is a new person, or of the entity that it names."""
    n_added = 0

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        nonlocal n_added
        if snapshot.head is None:
            snapshot, n_added = changes.added(snapshot, keep, table, replacing=replacing, threads=threads)
            return snapshot
        head = snapshot.head
        snapshot, rows = _read(snapshot, table, None, threads, may_number=False)
        if rows is None:
            return snapshot
        n_added, (stored, _) = len(rows.records), snapshot.registry.find(ID, column_of(rows.records, ID))
        if len(stored) and not replacing:
            raise changes.already_there(int(stored.min()), table.name)
        docket = Docket(store, snapshot, head, arrivals=rows, threads=threads)
        docket.seeking[:n_added] = docket.places[:n_added, 0] >= 0
        return _judged(docket, keep, cautious=True).snapshot

    store.change(edit)
    return n_added


def remove(store: Store, ids: Any, *, person: bool) -> int:
    """Returns how many records went."""
    keys, n_removed = changes.keys_of(ids), 0

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        nonlocal n_removed
        places = changes.places_to_remove(snapshot, keys, person=person)
        if not (n_removed := len(places)):
            return snapshot
        snapshot = changes.without_marks(snapshot, places)
        if snapshot.head is None:
            return changes.removed(snapshot, keep, places)
        return _judged(Docket(store, snapshot, snapshot.head, leaving=places), keep, cautious=False).snapshot

    store.change(edit)
    return n_removed


def _judged(docket: Docket, keep: Keep, *, cautious: bool) -> Outcome:
    return record(docket, group(docket, by_model(docket.snapshot.learned, docket), cautious=cautious), keep)


def _read(
    snapshot: Snapshot[Learned], table: Input, source: str | None, threads: int | None, *, may_number: bool
) -> tuple[Snapshot[Learned], Rows | None]:
    """The snapshot with the table's columns. Rows' numbers serve as ids only where they replace no record."""
    given = table.whole()
    if not len(given):
        return snapshot, None
    may_number = may_number and (source is not None or not snapshot.registry.n_records)
    reader, naming = changes.reader_for(snapshot, given.column_names, table, may_number=may_number)
    ids = named_ids(reader.ids(given), source)
    check_unique(ids, name=table.name)
    records = reader.records(given, ids, threads)
    reader.finish()
    if reader.id_column is None:
        if len(snapshot.registry.find(ID, as_records(ids))[0]):
            raise InputError(
                f"The rows of {table.name} have no ids, and their numbers are taken in this source. Name the "
                "column of ids with id= (--id), or give the table a source of its own."
            )
        columns = [ids, *given.columns]
    else:
        columns = [ids if name == reader.id_column else given[name] for name in given.column_names]
    raw = pa.Table.from_arrays(columns, list(naming.columns))
    origins = Origins([naming.origin(reader.fields)], np.zeros(len(given), np.uint8))
    if (
        snapshot.head is None and not snapshot.registry.n_records
    ):  # As in a build, its order of dates is kept.
        snapshot = replace(snapshot, learned=snapshot.learned.with_fields(reader.fields))
    return changes.with_columns(snapshot, naming), Rows(records, raw, origins)


def _unchanged(store: Store, snapshot: Snapshot[Learned], rows: Rows) -> Mapping[int, Standing]:
    """By row, how the records that are stored just so were last judged."""
    which, places = snapshot.registry.find(ID, column_of(rows.records, ID))
    if not len(which):
        return {}
    both = Rows.concatenate([rows.take(which), Rows.at(snapshot.registry, places)])
    cells = [
        *map(as_records, both.raw.columns),
        *(column_of(both.records, at) for at in range(both.records.width + ID)),
    ]
    equal = first_equal(Records.from_columns(cells))[len(which) :] == np.arange(len(which))
    row_of = dict(zip(texts(rows.records.take(which[equal]), ID), which[equal].tolist(), strict=True))
    found: dict[int, Standing] = {}
    with store.reading() as (_, book):
        moves = book.moves_of(list(row_of))
    for move in moves:
        if move.action in ledger.JUDGED:
            found[row_of[move.record]] = move.person or "", move.action, move.probability or 0.0
        elif move.action == ledger.ADDED:
            found.pop(row_of[move.record], None)
    return found


def breaking(snapshot: Snapshot[Learned], rules: Rules) -> np.ndarray:
    """Records of the stored people who break a rule."""
    registry, fields = snapshot.registry, snapshot.learned.fields
    places = registry.places()
    records = registry.take(places)
    people = given_clusters(records)
    raw = registry.raw(places) if raw_columns(rules, fields) else None
    return places[bounds_of(rules, fields, records, raw).broken(people).any(axis=1)]
