"""Stores arriving records with their people: `resolve`, and `add`, which does not search for them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.cells import as_records
from fastid.fields.records import ID, column_of
from fastid.index import layouts
from fastid.index.arrivals import (
    FEW_ROWS,
    pair_with_index,
    read_arrivals,
    refuse_foreign_entities,
    taken_by_strangers,
)
from fastid.index.erasing import forgetting
from fastid.index.rules import RuleOptions
from fastid.index.sources import check_name
from fastid.model.learned import Learned
from fastid.resolve.constraints import Bounds
from fastid.resolve.groups import first_equal, given_clusters
from fastid.resolve.ids import as_keys, find_records, people_of, texts
from fastid.resolve.resolver import check_threshold
from fastid.resolve.rules import wordings
from fastid.resolve.scope import bounds_at
from fastid.resolve.updating import Change, head_of, update
from fastid.store import changes, ledger
from fastid.store.base import Keep, Store, commit
from fastid.store.ledger import Head, Move, Rules
from fastid.store.rows import Rows
from fastid.store.segment import SEGMENT_ROWS
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.source import Input
from fastid_ext.text.records import Records

_COLUMNS = {"id": "record", "person_id": "person", "status": "action"}  # and what they show of a move


class ReusedIdError(InputError):
    """A record came with the id of another person's."""


class Terms(NamedTuple):
    """What a caller asks of `resolve`. The index keeps the rules and the threshold."""

    source: str | None = None
    rules: RuleOptions = RuleOptions()
    threshold: float | None = None
    threads: int | None = None
    replace: bool = False  # whether another person's record may take a stored id

    def check(self) -> None:
        check_threshold(self.threshold)
        if self.source is not None:
            check_name(self.source)

    def applied_to(self, snapshot: Snapshot[Learned], head: Head) -> Head:
        rules = self.rules.added_to(head.rules, snapshot.learned.fields, snapshot.columns)
        return head._replace(rules=rules, threshold=float(self.threshold or head.threshold))


def resolve(
    store: Store, table: Input, terms: Terms, prepare: Callable[[Input], None] | None = None
) -> pa.Table:
    """`prepare` sees the table once its columns are paired.

    Without it, as in a request, they are paired as for a lone record, and everyone is never judged again.
    """
    terms.check()
    table = layouts.as_before(store.now(), terms.source, table)
    whole = table.whole()  # Other writers do not wait for a slow file or pipe.
    pair_with_index(store.now(), table, whole if prepare else whole.slice(0, 1))
    if prepare:
        prepare(table)
    return commit(store, partial(resolved, store, table=table, terms=terms, may_wait=bool(prepare)))


def resolved(
    store: Store, before: Snapshot[Learned], keep: Keep, *, table: Input, terms: Terms, may_wait: bool = True
) -> tuple[Snapshot[Learned], pa.Table]:
    """A record that was judged before and has not changed is only reported."""
    snapshot, rows = read_arrivals(before, table, terms.source, terms.threads, may_number=True)
    old = head_of(snapshot)
    head, ids = terms.applied_to(snapshot, old), texts(rows.records, ID) if rows else []
    moves = _unchanged(store, snapshot, rows) if rows and snapshot.head else {}
    same, fresh = list(moves), np.delete(np.arange(len(ids)), list(moves))
    after = before
    if len(fresh) or head != old:
        arrivals = rows.take(fresh) if rows and len(fresh) else None
        which, places = snapshot.registry.find(ID, as_keys([ids[row] for row in fresh.tolist()]))
        taken = taken_by_strangers(snapshot, arrivals, which, places)
        if taken.any() and not terms.replace:
            raise _reused(fresh[which[taken]], table.name)
        refuse_foreign_entities(snapshot, arrivals, table.name)
        if n_updated := np.count_nonzero(~taken):
            notice(f"Updating {n_updated:,} stored records from {table.name}.")
        if taken.any():
            notice(f"Removing {taken.sum():,} stored records, whose ids other people have in {table.name}.")
        # The people whom no arrival has touched were judged when values had other counts.
        has_doubled = snapshot.registry.n_records + len(fresh) - len(which) >= 2 * head.n_judged
        touched = breaking(snapshot, head.rules) if head.rules != old.rules else []
        change = Change(arrivals, leaving=places[taken], touched=touched, everyone=may_wait and has_doubled)
        after, new, _, expected = update(store, snapshot, head, change, keep, terms.threads)
        if len(fresh) >= FEW_ROWS:
            notice(expected.in_words(snapshot.learned))
        after = forgetting(store, snapshot, after, change.leaving)
        moves |= dict(zip(fresh.tolist(), new[taken.sum() :], strict=False))
        _announce(after, old, head, everyone=change.everyone)
    if same:
        places = find_records(after, [ids[row] for row in same])
        for row, person in zip(same, people_of(after.registry.take(places)), strict=True):
            if person != moves[row].person:
                moves[row] = moves[row]._replace(person=person, action=ledger.JOINED)
    return after, _as_table([moves[row] for row in range(len(ids))])


def judge_everyone(store: Store, terms: Terms) -> pa.Table:
    """The records whose person changed."""
    terms.check()
    return commit(store, partial(everyone_judged, store, terms=terms))


def everyone_judged(
    store: Store, snapshot: Snapshot[Learned], keep: Keep, terms: Terms
) -> tuple[Snapshot[Learned], pa.Table]:
    head = terms.applied_to(snapshot, old := head_of(snapshot))
    after, moves, n_changed, expected = update(
        store, snapshot, head, Change(everyone=True), keep, terms.threads
    )
    _announce(after, old, head, everyone=True)
    assert after.head is not None
    notice(f"Judged everyone again: {n_changed:,} of {after.head.n_people:,} people changed.")
    notice(expected.in_words(snapshot.learned))
    return after, _as_table(moves)


def add(store: Store, table: Input, *, replacing: bool, threads: int | None) -> int:
    """A new record is not searched for: it is a new person, or of the entity that it names."""
    pair_with_index(store.now(), table, table.head(SEGMENT_ROWS))

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        if (head := snapshot.head) is None:
            return changes.added(snapshot, keep, table, replacing=replacing, threads=threads)
        snapshot, rows = read_arrivals(snapshot, table, None, threads, may_number=False)
        if rows is None:
            return snapshot, 0
        which, places = snapshot.registry.find(ID, column_of(rows.records, ID))
        if len(which) and not replacing:
            raise changes.already_there(int(which.min()), table.name)
        change = Change(rows, seek=False, leaving=places[taken_by_strangers(snapshot, rows, which, places)])
        after = update(store, snapshot, head, change, keep, threads).snapshot
        return forgetting(store, snapshot, after, change.leaving), len(rows.records)

    return commit(store, edit)


def _reused(rows: np.ndarray, name: str) -> InputError:
    more = f", and so are those of {len(rows) - 1:,} more rows" if len(rows) > 1 else ""
    return ReusedIdError(
        f"The id in row {rows.min() + 1:,} of {name} is stored for another person{more}, so nothing was "
        "changed. If two systems number their records alike, give each its own source= (--source). To remove "
        "the stored record and judge this one as a newcomer, pass replace=True (--replace)."
    )


def _as_table(moves: list[Move]) -> pa.Table:
    cells = [text_column([getattr(move, name) for move in moves]) for name in _COLUMNS.values()]
    chances = as_arrow(np.array([move.probability for move in moves], float))
    return pa.Table.from_arrays([*cells, chances], [*_COLUMNS, "probability"])


def _unchanged(store: Store, snapshot: Snapshot[Learned], rows: Rows) -> dict[int, Move]:
    """By row, the last arrival of the records that are stored just so."""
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
            found[row_of[move.record]] = move
        elif move.action == ledger.ADDED:
            found.pop(row_of[move.record], None)
    return found


def breaking(snapshot: Snapshot[Learned], rules: Rules) -> list[str]:
    """The ids of the stored records that break a rule beside another of their person."""
    records, bounds = _stored_bounds(snapshot, rules)
    return texts(records.take(np.flatnonzero(bounds.broken(given_clusters(records)).any(axis=1))), ID)


def _announce(snapshot: Snapshot[Learned], old: Head, head: Head, *, everyone: bool) -> None:
    """Both last. So a rule that is misspelt, or names a column without dates, must not pass unseen."""
    if head.threshold != old.threshold:
        rest = "" if everyone else " To judge its other people by it, run 'fastid resolve' with no table."
        notice(f"The index keeps the threshold {head.threshold:g}.{rest}")
    if head.rules == old.rules:
        return
    floors, ceilings = (np.isfinite(side).any(axis=0) for side in _stored_bounds(snapshot, head.rules)[1])
    for wording, applies in zip(wordings(head.rules), floors & ceilings, strict=True):
        notice(
            f"The index keeps the rule that {wording}." + " It applies to no record so far." * (not applies)
        )


def _stored_bounds(snapshot: Snapshot[Learned], rules: Rules) -> tuple[Records, Bounds]:
    records = snapshot.registry.take(places := snapshot.registry.places())
    return records, bounds_at(snapshot.registry, places, records, rules)
