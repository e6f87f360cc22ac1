"""A clerk's word: link, unlink and undo. Each is one event, and is refused if it contradicts another."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from fastid.errors import InputError
from fastid.events import warn
from fastid.people.docket import ContradictionError, Docket
from fastid.people.grouping import by_model, group
from fastid.people.ids import as_keys, people_of
from fastid.people.merging import joined
from fastid.people.recording import Order, head_of, record
from fastid.people.standing import Grouping
from fastid.schema.reader import ID
from fastid.score.learned import Learned
from fastid.store import ledger
from fastid.store.base import Keep, Store
from fastid.store.ledger import Move
from fastid.store.snapshot import Snapshot
from fastid.tables import cell_text

MOST_NOTE_CHARS = 2000

# The docket, how it was judged, the two rows concerned, and what stands decided about them.
Ruling = tuple[Docket, Grouping, tuple[int, int], bool | None]


def decide(store: Store, first: Any, second: Any, same: bool, by: str | None, note: str | None) -> int:
    """The event. A decision that stands already is not made again."""
    ids = [cell_text(first), cell_text(second)]
    if ids[0] == ids[1]:
        raise InputError("The two ids are the same. Give the ids of two records.")

    def rule(snapshot: Snapshot[Learned]) -> Ruling | int:
        places = find_records(snapshot, ids)
        with store.reading() as (_, book):
            for decision in book.decisions(ids[:1]):
                if {decision.record, decision.other} == set(ids) and decision.same == same:
                    return decision.event
        return (_link if same else _unlink)(store, snapshot, places, ids)

    return _commit(store, rule, ledger.LINK if same else ledger.UNLINK, by, note)


def undo(store: Store, event: int, by: str | None, note: str | None) -> int:
    if not isinstance(event, Integral) or isinstance(event, bool):
        raise InputError("An event is a whole number. Take it from a record's history.")
    event = int(event)

    def rule(snapshot: Snapshot[Learned]) -> Ruling:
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

    return _commit(store, rule, ledger.UNDO, by, note, event)


_JOINED_NOBODY = "it joined no records. To join two, link them; to take one out of the index, remove it."
_GONE = "one of its records has been removed."
_WHY_NOT = {
    ledger.REMOVED: "a removal is final. Resolve the record again.",
    ledger.UNDO: "it is an undo that left no decision. Link or unlink the records again.",
    ledger.LINK: _GONE,
    ledger.UNLINK: _GONE,
}


def find_records(snapshot: Snapshot, ids: list[str]) -> np.ndarray:
    """Their places, in order."""
    which, places = snapshot.registry.find(ID, as_keys(ids))
    if len(which) < len(ids):
        culprit = "That id" if len(ids) == 1 else "The second id" if 0 in which else "The first id"
        raise InputError(f"{culprit} is not in the index. Give a record's id exactly as stored.")
    return places[np.argsort(which)]


def _commit(
    store: Store,
    rule: Callable[[Snapshot[Learned]], Ruling | int],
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
    event = 0

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        nonlocal event
        if isinstance(ruling := rule(snapshot), int):
            event = ruling
            return snapshot
        docket, grouping, rows, same = ruling
        event = docket.head.n_events + 1
        return record(docket, grouping, keep, Order(action, rows, same, by, note, undoes)).snapshot

    store.change(edit)
    return event


def _link(store: Store, snapshot: Snapshot[Learned], places: np.ndarray, ids: list[str]) -> Ruling:
    docket = Docket(store, snapshot, head_of(snapshot))
    rows = docket.meet(places)
    docket.tie((rows[:1], rows[1:]))
    return docket, Grouping.settled(docket.prior), (int(rows[0]), int(rows[1])), True


def _unlink(store: Store, snapshot: Snapshot[Learned], places: np.ndarray, ids: list[str]) -> Ruling:
    if len(set(people_of(snapshot.registry.take(places)))) == 2:
        docket = Docket(store, snapshot, head_of(snapshot))
        left, right = docket.meet(places).tolist()
        return docket, Grouping.settled(docket.prior), (left, right), False
    docket = Docket(store, snapshot, head_of(snapshot), reopened=places)
    left, right = map(docket.ids.index, ids)
    if docket.prior[left] == docket.prior[right]:
        raise _held_together(docket, left)
    docket.part(left, right)
    return docket, _judge(docket), (left, right), False


def _take_back(
    store: Store, snapshot: Snapshot[Learned], moves: list[Move], linked: list[str] | None
) -> Ruling:
    """Parts the records that a link or the model joined. Those that have come since are judged again."""
    event, anchor = moves[0].event, linked[0] if linked else moves[0].other
    with store.reading() as (_, book):
        _, places = snapshot.registry.find(ID, as_keys([anchor or moves[0].record]))
        start = book.commit_of(event).first
    if not len(places):
        raise InputError(f"Event {event} cannot be undone: {_GONE} Unlink the records that remain.")
    docket = Docket(store, snapshot, head_of(snapshot), reopened=places, lifted=event if linked else None)
    rows = {key: row for row, key in enumerate(docket.ids)}
    with store.reading() as (_, book):
        changes = [move for move in book.moves_of(docket.ids) if move.person != move.former]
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
        prior = joined(docket.prior, sides)
        if prior[going[0]] != prior[staying[0]]:
            docket.prior = prior
            docket.part(going[0], staying[0])
        elif not linked:
            raise _held_together(docket, going[0], prior)
    grouping = _judge(docket)
    if linked and going and grouping.clusters[pair[0]] == grouping.clusters[pair[1]]:
        warn(f"The link of event {event} is lifted, but its records are still one person on other grounds.")
    return docket, grouping, pair, None if linked else False


def _rejoin(store: Store, snapshot: Snapshot[Learned], moves: list[Move], pair: list[str]) -> Ruling:
    """Joins the people that a decision parted, unless something else now keeps them apart."""
    docket = Docket(store, snapshot, head_of(snapshot), lifted=moves[0].event)
    left, right = docket.meet(find_records(snapshot, pair)).tolist()
    moved = [move.record for move in moves if move.person != move.former]
    with store.reading() as (_, book):
        returned = {m.record for m in book.moves_of(moved) if m.event > moves[0].event and m.former is None}
    if moved:
        others = docket.meet(snapshot.registry.find(ID, as_keys(sorted(set(moved) - returned)))[1])
        for row in [right, *others.tolist()]:
            ours, theirs = docket.prior[[left]], docket.prior[[row]]
            if ours != theirs and docket.barriers.between(docket.prior, ours, docket.prior, theirs):
                warn(
                    f"The decision of event {moves[0].event} is lifted, but another decision, a rule or "
                    "their entities keep some of its records apart."
                )
            else:
                docket.prior = joined(docket.prior, (ours, theirs))
    return docket, Grouping.settled(docket.prior), (left, right), None


def _judge(docket: Docket) -> Grouping:
    return group(docket, by_model(docket.snapshot.learned, docket))


def _held_together(docket: Docket, row: int, prior: np.ndarray | None = None) -> ContradictionError:
    prior = docket.prior if prior is None else prior
    events = [str(d.event) for d, left, _ in docket.decided(same=True) if prior[left] == prior[row]]
    causes = [f"the link of event {', '.join(events)}"] if events else []
    if any(key for at, key in enumerate(docket.given) if prior[at] == prior[row]):
        causes.append("the entity that they were given")
    return ContradictionError(
        f"These records are held together by {' and by '.join(causes)}, so nothing was changed. Undo a link "
        "that was wrong, or resolve a record again with its right entity."
    )
