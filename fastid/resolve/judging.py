"""A clerk's word: link, unlink and undo. Each makes or retracts one judgement, and is one event."""

from numbers import Integral

from fastid.errors import InputError
from fastid.events import warn
from fastid.fields.records import ID
from fastid.model.learned import Learned
from fastid.resolve.ids import as_keys, find_records, people_of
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
    ledger.UNDO: "it is an undo that left no decision. Link or unlink the records again.",
    ledger.LINK: _GONE,
    ledger.UNLINK: _GONE,
}


def decide(store: Store, a: str, b: str, same: bool, by: str | None, note: str | None) -> int:
    """The event. A judgement that stands already is not made again."""
    if a == b:
        raise InputError("The two ids are the same. Give the ids of two records.")
    act = _signed(Act(ledger.LINK if same else ledger.UNLINK, (a, b), by, note))

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        find_records(snapshot, [a, b])
        with store.reading() as (_, book):
            for each in book.judgements([a]):
                if {each.a, each.b} == {a, b} and each.same == same and each.event:
                    return snapshot, each.event
        head = head_of(snapshot)
        change = Change(made=[Judgement(a, b, same, head.n_events + 1)], touched=act.ids, act=act)
        return update(store, snapshot, head, change, keep).snapshot, head.n_events + 1

    return commit(store, edit)


def undo(store: Store, event: int, by: str | None, note: str | None) -> int:
    """A join or a merge of the model's has no judgement to retract, so an unlink is made of it."""
    if not isinstance(event, Integral) or isinstance(event, bool):
        raise InputError("An event is a whole number. Take it from a record's history.")

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        head, undone = head_of(snapshot), _undone(store, snapshot, int(event))
        act = _signed(Act(ledger.UNDO, (undone.a, undone.b), by, note, int(event)))
        change = Change(touched=act.ids, act=act)
        if undone.number is None:
            change = change._replace(made=[Judgement(undone.a, undone.b, False, head.n_events + 1)])
        else:
            change = change._replace(retracted=[undone])
        after = update(store, snapshot, head, change, keep).snapshot
        if _are_one(after, act.ids) == undone.same:
            grounds = (
                "one person on other grounds" if undone.same else "two people, as the model or a rule has it"
            )
            warn(f"The decision of event {event} is lifted, but its records are still {grounds}.")
        return after, head.n_events + 1

    return commit(store, edit)


def _undone(store: Store, snapshot: Snapshot[Learned], event: int) -> Judgement:
    """The judgement of this event, or the one that the model made in effect."""
    with store.reading() as (_, book):
        moves = book.moves_in(event) if 0 < event < 2**63 else []
        if not moves:
            raise InputError(f"There is no event {event}. Take its number from a record's history.")
        if later := book.undone_by(event):
            raise InputError(f"Event {event} was undone already, by event {later}.")
        standing = [each for each in book.judgements([move.record for move in moves]) if each.event == event]
    if standing:
        return standing[0]
    if moves[0].action not in (ledger.JOINED, ledger.MERGED):
        raise InputError(f"Event {event} cannot be undone: {_WHY_NOT.get(moves[0].action, _JOINED_NOBODY)}")
    pairs = [(move.record, move.other) for move in moves if move.other]
    pairs = [pair for pair in pairs if len(snapshot.registry.find(ID, as_keys(list(pair)))[0]) == 2]
    if not pairs:
        raise InputError(f"Event {event} cannot be undone: {_GONE} Unlink the records that remain.")
    if not (pair := next((pair for pair in pairs if _are_one(snapshot, pair)), None)):
        raise InputError(f"Event {event} cannot be undone: its records are no longer one person.")
    return Judgement(*pair, True)


def _are_one(snapshot: Snapshot[Learned], ids: tuple[str, str]) -> bool:
    return len(set(people_of(snapshot.registry.take(find_records(snapshot, list(ids)))))) == 1


def _signed(act: Act) -> Act:
    by, note = (text and text.encode(errors="replace").decode() for text in (act.by, act.note))
    if max(len(by or ""), len(note or "")) > MOST_NOTE_CHARS:
        raise InputError(f"A name or a note may have {MOST_NOTE_CHARS:,} characters. Shorten it.")
    return act._replace(by=by, note=note)
