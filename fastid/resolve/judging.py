"""A clerk's word: link, unlink, split and undo. Each makes or retracts judgements, and is one event."""

from numbers import Integral

from fastid.errors import InputError
from fastid.events import warn
from fastid.fields.records import ID
from fastid.model.learned import Learned
from fastid.resolve.ids import as_keys, find_records, people_of, texts
from fastid.resolve.recording import Act
from fastid.resolve.updating import Change, head_of, update
from fastid.store import ledger
from fastid.store.base import Keep, Store, commit
from fastid.store.ledger import Judgement
from fastid.store.snapshot import Snapshot

MOST_NOTE_CHARS = 2000

_JOINED_NOBODY = "it joined no records. To join two, link them; to take one out of the index, remove it."
_GONE = "one of its records has been removed."
_WHY_NOT = {
    ledger.REMOVED: "a removal is final. Resolve the record again.",
    ledger.REPLACED: "a removal is final. Resolve the record again, under another id.",
    ledger.UNDO: "it is an undo that left no decision. Link or unlink the records again.",
    ledger.LINK: _GONE,
    ledger.UNLINK: _GONE,
    ledger.SPLIT: _GONE,
}


def decide(
    store: Store, a: str, b: str, same: bool, by: str | None, note: str | None, as_of: int | None = None
) -> int:
    """The event. A judgement that stands already is not made again.

    `as_of` is the last event before the clerk was shown the two records.
    """
    if a == b:
        raise InputError("The two ids are the same. Give the ids of two records.")
    act = _signed(Act(ledger.LINK if same else ledger.UNLINK, (a, b), by, note))

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        find_records(snapshot, [a, b])
        with store.reading() as (_, book):
            if as_of is not None and any(m.former is None for m in book.moves_of([a, b]) if m.event > as_of):
                raise InputError(
                    "One of the two ids has since been given to another record. Review them again."
                )
            for each in book.judgements([a]):
                if {each.a, each.b} == {a, b} and each.same == same and each.event:
                    return snapshot, each.event
        head = head_of(snapshot)
        change = Change(made=[Judgement(a, b, same, head.n_events + 1)], touched=act.ids, act=act)
        return update(store, snapshot, head, change, keep).snapshot, head.n_events + 1

    return commit(store, edit)


def split(store: Store, ids: list[str], by: str | None, note: str | None) -> int:
    """The event. The records are linked to the first of them, which is unlinked from each one that stays."""
    if not (ids := list(dict.fromkeys(ids))):
        raise InputError("Give the ids of the records that are another person's.")

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        registry, head, places = snapshot.registry, head_of(snapshot), find_records(snapshot, ids)
        if len(set(people_of(registry.take(places)))) > 1:
            raise InputError("These records are not all of one person. Split one person at a time.")
        if not (rest := sorted(set(texts(registry.take(registry.with_fellows(places)), ID)) - set(ids))):
            raise InputError("These are all the records of their person. Leave out those that stay.")
        event, act = head.n_events + 1, _signed(Act(ledger.SPLIT, (ids[0], rest[0]), by, note))
        made = [
            Judgement(ids[0], key, same, event)
            for keys, same in ((rest, False), (ids[1:], True))
            for key in keys
        ]
        return update(store, snapshot, head, Change(made=made, touched=ids, act=act), keep).snapshot, event

    return commit(store, edit)


def undo(store: Store, event: int, by: str | None, note: str | None) -> int:
    """A join or a merge of the model's has no judgement to retract, so an unlink is made of it."""
    if not isinstance(event, Integral) or isinstance(event, bool):
        raise InputError("An event is a whole number. Take it from a record's history.")

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        head, (undone, *more) = head_of(snapshot), _undone(store, snapshot, int(event))
        act = _signed(Act(ledger.UNDO, (undone.a, undone.b), by, note, int(event)))
        change = Change(touched=[*act.ids, *(each.b for each in more)], act=act)
        if undone.number is None:
            change = change._replace(made=[Judgement(undone.a, undone.b, False, head.n_events + 1)])
        else:
            change = change._replace(retracted=[undone, *more])
        after = update(store, snapshot, head, change, keep).snapshot
        if _are_one(after, act.ids) == undone.same:
            grounds = (
                "one person on other grounds" if undone.same else "two people, as the model or a rule has it"
            )
            warn(f"The decision of event {event} is lifted, but its records are still {grounds}.")
        return after, head.n_events + 1

    return commit(store, edit)


def _undone(store: Store, snapshot: Snapshot[Learned], event: int) -> list[Judgement]:
    """The judgements of this event, or the one that the model made in effect."""
    with store.reading() as (_, book):
        moves = book.moves_in(event) if 0 < event < 2**63 else []
        if not moves:
            raise InputError(f"There is no event {event}. Take its number from a record's history.")
        if later := book.undone_by(event):
            raise InputError(f"Event {event} was undone already, by event {later}.")
        standing = [each for each in book.judgements([move.record for move in moves]) if each.event == event]
    if standing:
        return standing
    if moves[0].action not in (ledger.JOINED, ledger.MERGED):
        raise InputError(f"Event {event} cannot be undone: {_WHY_NOT.get(moves[0].action, _JOINED_NOBODY)}")
    pairs = [(move.record, move.other) for move in moves if move.other]
    pairs = [pair for pair in pairs if len(snapshot.registry.find(ID, as_keys(list(pair)))[0]) == 2]
    if not pairs:
        raise InputError(f"Event {event} cannot be undone: {_GONE} Unlink the records that remain.")
    if not (pair := next((pair for pair in pairs if _are_one(snapshot, pair)), None)):
        raise InputError(f"Event {event} cannot be undone: its records are no longer one person.")
    return [Judgement(*pair, True)]


def _are_one(snapshot: Snapshot[Learned], ids: tuple[str, str]) -> bool:
    return len(set(people_of(snapshot.registry.take(find_records(snapshot, list(ids)))))) == 1


def _signed(act: Act) -> Act:
    by, note = (text and text.encode(errors="replace").decode() for text in (act.by, act.note))
    if max(len(by or ""), len(note or "")) > MOST_NOTE_CHARS:
        raise InputError(f"A name or a note may have {MOST_NOTE_CHARS:,} characters. Shorten it.")
    return act._replace(by=by, note=note)
