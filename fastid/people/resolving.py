"""Records come and go in an index that keeps people: `resolve`, and what `add` and `remove` then do."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice, progress
from fastid.fields.cells import as_records
from fastid.fields.records import ID, column_of
from fastid.mapping.references import pair_with_registry
from fastid.model.learned import Learned
from fastid.people.barriers import Bounds
from fastid.people.groups import first_equal, given_clusters
from fastid.people.ids import people_of, texts
from fastid.people.index_pool import NOWHERE, IndexPool
from fastid.people.recording import head_of, judge, record
from fastid.people.rules import Asked, bounds_of, raw_columns, wordings
from fastid.people.sources import check_name, named_ids
from fastid.store import changes, ledger
from fastid.store.base import Keep, MemoryStore, Store, commit
from fastid.store.ledger import Rules
from fastid.store.naming import like_the_registry, reader_for, with_columns
from fastid.store.rows import Rows
from fastid.store.segment import SEGMENT_ROWS
from fastid.store.snapshot import Snapshot
from fastid.tables import check_unique
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.source import Input
from fastid_ext.text.records import Records

_FEW_ROWS = 10  # So few may hold nothing that identifies, as an unconscious patient's record does.


def resolve(
    store: Store, table: Input, source: str | None, asked: Asked, threads: int | None, *, alone: bool = False
) -> pa.Table:
    """With `alone`, the columns are paired as for a lone record, whatever the others hold."""
    source = None if source is None else check_name(source)
    whole = table.whole()  # Other writers do not wait for a slow file or pipe.
    _pair_columns(store.now(), table, whole.slice(0, 1) if alone else whole)
    return commit(store, lambda before, keep: resolved(store, before, keep, table, source, asked, threads))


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
    store = store or MemoryStore(before)
    snapshot, rows = _read(before, table, source, threads, may_number=True)
    head = head_of(snapshot, rows.records if rows else None)
    rules = asked.added_to(head.rules, snapshot.learned.fields, snapshot.columns)
    ids = texts(rows.records, ID) if rows else []
    found = _unchanged(store, snapshot, rows) if rows and snapshot.head else {}
    fresh = np.delete(np.arange(len(ids)), list(found))
    people, statuses, chances = np.empty(len(ids), object), np.empty(len(ids), object), np.ones(len(ids))
    if len(fresh) or rules != head.rules:
        pool = IndexPool(
            store,
            snapshot,
            head._replace(rules=rules),
            arrivals=rows.take(fresh) if rows and len(fresh) else None,
            reopened=breaking(snapshot, rules) if rules != head.rules else NOWHERE,
            threads=threads,
        )
        if n_replaced := np.count_nonzero(pool.places[: len(fresh), 0] >= 0):
            notice(
                f"Replacing the stored records that have the ids of {n_replaced:,} in {table.name}. If two "
                "systems number their records alike, give each its own source= (--source)."
            )
        clustering = judge(pool, cautious=True)
        progress("Recording")
        before, people[fresh], statuses[fresh] = record(pool, clustering, keep)
        chances[fresh] = clustering.probabilities[: len(fresh)]
    if rules != head.rules:
        _announce(before, rules)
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
    _pair_columns(store.now(), table, table.head(SEGMENT_ROWS))

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        if (head := snapshot.head) is None:
            return changes.added(snapshot, keep, table, replacing=replacing, threads=threads)
        snapshot, rows = _read(snapshot, table, None, threads, may_number=False)
        if rows is None:
            return snapshot, 0
        n_added, (stored, _) = len(rows.records), snapshot.registry.find(ID, column_of(rows.records, ID))
        if len(stored) and not replacing:
            raise changes.already_there(int(stored.min()), table.name)
        pool = IndexPool(store, snapshot, head, arrivals=rows, threads=threads)
        pool.seeking[:n_added] = pool.places[:n_added, 0] >= 0
        return record(pool, judge(pool, cautious=True), keep).snapshot, n_added

    return commit(store, edit)


def remove(store: Store, ids: Any, *, person: bool) -> int:
    """Returns how many records went."""
    keys = changes.keys_of(ids)

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        if not len(places := changes.places_to_remove(snapshot, keys, person=person)):
            return snapshot, 0
        snapshot = changes.without_marks(snapshot, places)
        if snapshot.head is None:
            return changes.removed(snapshot, keep, places), len(places)
        pool = IndexPool(store, snapshot, snapshot.head, leaving=places)
        return record(pool, judge(pool), keep).snapshot, len(places)

    return commit(store, edit)


def _pair_columns(snapshot: Snapshot[Learned], table: Input, first_rows: pa.Table) -> None:
    table.reading = like_the_registry(snapshot, first_rows.column_names, table.reading)
    with suppress(InputError) if len(first_rows) < _FEW_ROWS else nullcontext():
        pair_with_registry(table, first_rows, snapshot.registry)


def _read(
    snapshot: Snapshot[Learned], table: Input, source: str | None, threads: int | None, *, may_number: bool
) -> tuple[Snapshot[Learned], Rows | None]:
    """The snapshot with the table's columns. Rows' numbers serve as ids only where they replace no record."""
    raw = table.whole()
    if not len(raw):
        return snapshot, None
    may_number = may_number and (source is not None or not snapshot.registry.n_records)
    reader, naming = reader_for(snapshot, raw.column_names, table, may_number=may_number)
    ids = named_ids(reader.ids(raw), source)
    check_unique(ids, name=table.name)
    if reader.id_column is not None:
        raw = raw.set_column(raw.column_names.index(reader.id_column), reader.id_column, ids)
    elif len(snapshot.registry.find(ID, as_records(ids))[0]):
        raise InputError(
            f"The rows of {table.name} have no ids, and their numbers are taken in this source. Name the "
            "column of ids with id= (--id), or give the table a source of its own."
        )
    rows = Rows.read(reader, naming, raw, ids, threads)
    reader.finish()
    if snapshot.head is None and not snapshot.registry.n_records:  # A build too keeps the order of dates.
        snapshot = replace(snapshot, learned=snapshot.learned.with_fields(reader.fields))
    return with_columns(snapshot, naming), rows


def _unchanged(store: Store, snapshot: Snapshot[Learned], rows: Rows) -> dict[int, tuple[str, str, float]]:
    """By row, the last person, status and probability of the records that are stored just so."""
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
    found = {}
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
    places, records, bounds = _stored_bounds(snapshot, rules)
    return places[bounds.broken(given_clusters(records)).any(axis=1)]


def _announce(snapshot: Snapshot[Learned], rules: Rules) -> None:
    """A rule lasts, so one that is misspelt or names a column without dates must not pass unseen."""
    floors, ceilings = (np.isfinite(side).any(axis=0) for side in _stored_bounds(snapshot, rules)[2])
    for wording, applies in zip(wordings(rules), floors & ceilings, strict=True):
        notice(
            f"The index keeps the rule that {wording}." + " It applies to no record so far." * (not applies)
        )


def _stored_bounds(snapshot: Snapshot[Learned], rules: Rules) -> tuple[np.ndarray, Records, Bounds]:
    registry, fields = snapshot.registry, snapshot.learned.fields
    records = registry.take(places := registry.places())
    raw = registry.raw(places) if raw_columns(rules, fields) else pa.table({})
    return places, records, bounds_of(rules, fields, records, raw)
