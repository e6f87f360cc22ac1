"""A clerk's word: link, unlink and undo. Each is one event, and is refused if it contradicts another."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from fastid.errors import InputError
from fastid.events import warn
from fastid.fields.records import ID
from fastid.model.learned import Learned
from fastid.people.confidence import Clustering
from fastid.people.groups import joined
from fastid.people.ids import as_keys, find_records, people_of
from fastid.people.index_pool import ContradictionError, IndexPool
from fastid.people.recording import Action, head_of, judge, record
from fastid.store import ledger
from fastid.store.base import Keep, Store, commit
from fastid.store.ledger import Move
from fastid.store.snapshot import Snapshot
from fastid.tables import cell_text

MOST_NOTE_CHARS = 2000

# The pool, how it was judged, the two rows concerned, and what stands decided about them.
Plan = tuple[IndexPool, Clustering, tuple[int, int], bool | None]


def decide(store: Store, first: Any, second: Any, same: bool, by: str | None, note: str | None) -> int:
    """The event. A decision that stands already is not made again."""
    ids = [cell_text(first), cell_text(second)]
    if ids[0] == ids[1]:
        raise InputError("The two ids are the same. Give the ids of two records.")

    def plan(snapshot: Snapshot[Learned]) -> Plan | int:
        places = find_records(snapshot, ids)
        with store.reading() as (_, book):
            for decision in book.decisions(ids[:1]):
                if {decision.record, decision.other} == set(ids) and decision.same == same:
                    return decision.event
        return (_link if same else _unlink)(store, snapshot, places, ids)

    return _signed(store, plan, ledger.LINK if same else ledger.UNLINK, by, note)


def undo(store: Store, event: int, by: str | None, note: str | None) -> int:
    if not isinstance(event, Integral) or isinstance(event, bool):
        raise InputError("An event is a whole number. Take it from a record's history.")
    event = int(event)

    def plan(snapshot: Snapshot[Learned]) -> Plan:
        with store.reading() as (_, book):
            moves = book.moves_in(event) if 0 < event < 2**63 else []
            if not moves:
                raise InputError(f"There is no event {event}. Take its number from a record's history.")
            if later := book.undone_by(event):
                raise InputError(f"Event {event} was undone already, by event {later}.")
            standing = [d for d in book.decisions([move.record for move in moves]) if d.event == event]
        if standing:
            pair = [standing[0].record, standing[0].other]
            return (_take_back if standing[0].same else _rejoin)(store, snapshot, moves, pair)
        if moves[0].action in (ledger.JOINED, ledger.MERGED):
            return _take_back(store, snapshot, moves, None)
        raise InputError(f"Event {event} cannot be undone: {_WHY_NOT.get(moves[0].action, _JOINED_NOBODY)}")

    return _signed(store, plan, ledger.UNDO, by, note, event)


_JOINED_NOBODY = "it joined no records. To join two, link them; to take one out of the index, remove it."
_GONE = "one of its records has been removed."
_WHY_NOT = {
    ledger.REMOVED: "a removal is final. Resolve the record again.",
    ledger.UNDO: "it is an undo that left no decision. Link or unlink the records again.",
    ledger.LINK: _GONE,
    ledger.UNLINK: _GONE,
}


def _signed(
    store: Store,
    plan: Callable[[Snapshot[Learned]], Plan | int],
    action: str,
    by: str | None,
    note: str | None,
    undoes: int | None = None,
) -> int:
    by, note = (
        None if text is None else cell_text(text).encode(errors="replace").decode() for text in (by, note)
    )
    if max(len(by or ""), len(note or "")) > MOST_NOTE_CHARS:
        raise InputError(f"A name or a note may have {MOST_NOTE_CHARS:,} characters. Shorten it.")

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        if isinstance(planned := plan(snapshot), int):
            return snapshot, planned
        pool, clustering, rows, same = planned
        recorded = record(pool, clustering, keep, Action(action, rows, same, by, note, undoes))
        return recorded.snapshot, pool.head.n_events + 1

    return commit(store, edit)


def _link(store: Store, snapshot: Snapshot[Learned], places: np.ndarray, ids: list[str]) -> Plan:
    pool = IndexPool(store, snapshot, head_of(snapshot))
    rows = pool.meet(places)
    pool.tie((rows[:1], rows[1:]))
    return pool, Clustering.settled(pool.prior), (int(rows[0]), int(rows[1])), True


def _unlink(store: Store, snapshot: Snapshot[Learned], places: np.ndarray, ids: list[str]) -> Plan:
    if len(set(people_of(snapshot.registry.take(places)))) == 2:
        pool = IndexPool(store, snapshot, head_of(snapshot))
        left, right = pool.meet(places).tolist()
        return pool, Clustering.settled(pool.prior), (left, right), False
    pool = IndexPool(store, snapshot, head_of(snapshot), reopened=places)
    left, right = map(pool.ids.index, ids)
    if pool.prior[left] == pool.prior[right]:
        raise _held_together(pool, left)
    pool.part(left, right)
    return pool, judge(pool), (left, right), False


def _take_back(
    store: Store, snapshot: Snapshot[Learned], moves: list[Move], linked: list[str] | None
) -> Plan:
    """Parts the records that a link or the model joined. Those that have come since are judged again."""
    event, anchor = moves[0].event, linked[0] if linked else moves[0].other
    with store.reading() as (_, book):
        _, places = snapshot.registry.find(ID, as_keys([anchor or moves[0].record]))
        start = book.commit_of(event).first
    if not len(places):
        raise InputError(f"Event {event} cannot be undone: {_GONE} Unlink the records that remain.")
    pool = IndexPool(store, snapshot, head_of(snapshot), reopened=places, lifted=event if linked else None)
    rows = {key: row for row, key in enumerate(pool.ids)}
    with store.reading() as (_, book):
        changes = [move for move in book.moves_of(pool.ids) if move.person != move.former]
    if moves[0].action == ledger.JOINED:
        leaving, later = [moves[0].record], set()
    else:
        leaving = [move.record for move in moves if move.person != move.former]
        later = {move.record for move in changes if move.event >= start}
    returned = {move.record for move in changes if move.event > event and move.former is None}
    going = [rows[key] for key in leaving if key in rows and key not in returned]
    staying = [row for key, row in rows.items() if row not in going and (key not in later or key == anchor)]
    if linked:
        pair = rows[linked[0]], rows[linked[1]]
    elif going and staying:
        pair = going[0], rows[anchor] if anchor else staying[0]
    else:
        raise InputError(f"Event {event} cannot be undone: its records are no longer one person.")
    if going and staying:
        sides = np.array([going[0]] * len(going) + [staying[0]] * len(staying)), np.array(going + staying)
        prior = joined(pool.prior, sides)
        if prior[going[0]] != prior[staying[0]]:
            pool.prior = prior
            pool.part(going[0], staying[0])
        elif not linked:
            raise _held_together(pool, going[0], prior)
    clustering = judge(pool)
    if linked and going and clustering.clusters[pair[0]] == clustering.clusters[pair[1]]:
        warn(f"The link of event {event} is lifted, but its records are still one person on other grounds.")
    return pool, clustering, pair, None if linked else False


def _rejoin(store: Store, snapshot: Snapshot[Learned], moves: list[Move], pair: list[str]) -> Plan:
    """Joins the people that a decision parted, unless something else now keeps them apart."""
    pool = IndexPool(store, snapshot, head_of(snapshot), lifted=moves[0].event)
    left, right = pool.meet(find_records(snapshot, pair)).tolist()
    moved = [move.record for move in moves if move.person != move.former]
    with store.reading() as (_, book):
        returned = {m.record for m in book.moves_of(moved) if m.event > moves[0].event and m.former is None}
    if moved:
        others = pool.meet(snapshot.registry.find(ID, as_keys(sorted(set(moved) - returned)))[1])
        for row in [right, *others.tolist()]:
            ours, theirs = pool.prior[[left]], pool.prior[[row]]
            if ours != theirs and pool.barriers.between(pool.prior, ours, pool.prior, theirs):
                warn(
                    f"The decision of event {moves[0].event} is lifted, but another decision, a rule or "
                    "their entities keep some of its records apart."
                )
            else:
                pool.prior = joined(pool.prior, (ours, theirs))
    return pool, Clustering.settled(pool.prior), (left, right), None


def _held_together(pool: IndexPool, row: int, prior: np.ndarray | None = None) -> ContradictionError:
    prior = pool.prior if prior is None else prior
    events = [str(d.event) for d, left, _ in pool.decided(same=True) if prior[left] == prior[row]]
    causes = [f"the link of event {', '.join(events)}"] if events else []
    if any(key for at, key in enumerate(pool.given) if prior[at] == prior[row]):
        causes.append("the entity that they were given")
    return ContradictionError(
        f"These records are held together by {' and by '.join(causes)}, so nothing was changed. Undo a link "
        "that was wrong, or resolve a record again with its right entity."
    )
