"""The feed of changes, from which another system keeps each record's person."""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

from fastid.errors import InputError
from fastid.fields.records import ID
from fastid.resolve.ids import people_of, places_of, texts
from fastid.store.base import Store
from fastid.store.ledger import ANYONE, Head, Ledger, Move
from fastid.store.registry import Registry

COLUMNS = "event", "record_id", "person_id", "former_person_id"

Row = tuple[int, str | None, str | None, str | None]


class Page(NamedTuple):
    """Some changes, the event after which the next page starts, and whether there is one yet."""

    rows: list[Row]
    last_event: int
    has_more: bool


def changes_since(store: Store, since: int = 0, limit: int | None = None) -> Page:
    """A page ends with a whole event, so it may pass its `limit`.

    What has been erased cannot be named. In its place stands a row with no record, which tells the reader to
    forget a person, or everyone, and then come the records that remain.
    """
    for name, number, least in (("since", since, 0), ("limit", 1 if limit is None else limit, 1)):
        if not isinstance(number, Integral) or isinstance(number, bool) or not least <= number < 2**63:
            raise InputError(f"{name} is {number!r}. Pass a whole number from {least} up.")
    with store.history() as (head, ledger):
        page, gaps = _recorded(head, ledger, int(since), limit)
    if not gaps:
        return page
    store.verify()  # Only the records themselves can fill a gap.
    with store.reading() as (snapshot, ledger):
        page, gaps = _recorded(snapshot.head, ledger, int(since), limit)
    rows = [row for person, event in gaps for row in _restated(snapshot.registry, event, person)]
    return page._replace(rows=sorted([*rows, *page.rows], key=lambda row: row[0]))


def _recorded(
    head: Head | None, ledger: Ledger, since: int, limit: int | None
) -> tuple[Page, list[tuple[str, int]]]:
    """The page as far as the moves show it, and its gaps."""
    if since > (latest := head.n_events if head else 0):
        raise InputError(
            f"The index has only {latest:,} events. If it was restored or built again, load its people "
            "afresh with 'fastid export --people', and go on from the event that this names."
        )
    gaps = ledger.gaps_after(since)
    if any(person == ANYONE for person, _ in gaps):
        return Page([], latest, False), [(ANYONE, latest)]
    moves, last = _page(ledger.moves_after(since), limit)
    rows: list[Row] = [(move.event, move.record, move.person, move.former) for move in moves]
    last = last or latest
    return Page(rows, last, last < latest), [gap for gap in gaps if gap[1] <= last]


def _page(moves: Iterable[Move], limit: int | None) -> tuple[list[Move], int | None]:
    """Those that changed a person, and the last event among them if they reach the limit."""
    found: list[Move] = []
    for move in moves:
        if limit and len(found) >= limit and move.event > found[-1].event:
            return found, found[-1].event
        if move.person != move.former:
            found.append(move)
    return found, None


def _restated(registry: Registry, event: int, person: str) -> list[Row]:
    records = registry.take(registry.places() if person == ANYONE else places_of(registry, [person]))
    kept = zip(texts(records, ID), people_of(records), strict=True)
    return [(event, None, None, person or None), *((event, key, now, None) for key, now in kept)]
