"""Every change to an index's people goes one way: change the facts, resolve what they touch, and name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastid.events import progress
from fastid.fields.records import ENTITY, ID, column_of
from fastid.model.learned import Learned
from fastid.model.modelfile import pack_model
from fastid.resolve import recording, scope
from fastid.resolve.ids import as_keys, count_people, number_of, people_of, places_of, stirred, texts
from fastid.resolve.naming import Names, Roll, name_people
from fastid.resolve.pool import Pool
from fastid.resolve.recording import Act
from fastid.resolve.resolver import SAFE, Expected, Resolution, resolve
from fastid.store import changes, roster
from fastid.store.base import Keep, Store
from fastid.store.ledger import Entries, Head, Judgement, Move, Rules, Signature
from fastid.store.registry import Registry, place_keys
from fastid.store.rows import Rows
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records

NOWHERE = np.zeros((0, 2), np.int64)

_digests: WeakKeyDictionary[Learned, str] = WeakKeyDictionary()


class Change(NamedTuple):
    """Records that arrive, and the places of those that leave; judgements that are made, or retracted.

    The people of the records `touched` are judged again, or else `everyone`. Unless arrivals `seek` their
    person, only those that update a record do. One whose id is leaving updates nobody.
    """

    arrivals: Rows | None = None
    seek: bool = True
    leaving: np.ndarray = NOWHERE
    made: Sequence[Judgement] = ()
    retracted: Sequence[Judgement] = ()
    touched: Sequence[str] = ()
    act: Act | None = None
    everyone: bool = False


class Update(NamedTuple):
    """What to commit, its moves, how many stored people changed, and the errors among the new."""

    snapshot: Snapshot[Learned]
    moves: list[Move]
    n_changed: int
    expected: Expected


def head_of(snapshot: Snapshot[Learned]) -> Head:
    """The index's, or one to begin with."""
    registry = snapshot.registry
    return snapshot.head or Head("", 0, 0, count_people(registry), Rules(), SAFE, registry.n_records)


def update(
    store: Store,
    before: Snapshot[Learned],
    head: Head,
    change: Change,
    keep: Keep,
    threads: int | None = None,
) -> Update:
    old = before.registry
    arriving = change.arrivals.records if change.arrivals else old.take(NOWHERE)
    again, replaced = old.find(ID, column_of(arriving, ID))
    stays = ~np.isin(place_keys(replaced), place_keys(change.leaving))
    again, replaced = again[stays], replaced[stays]
    going, gone = np.concatenate([replaced, change.leaving]), old.take(change.leaving)
    gone_ids = set(texts(gone, ID))
    deserted = texts(old.take(old.with_fellows(going)), ID)
    change = _with_implied_links(store, old, change, arriving, again, going)
    snapshot = (
        changes.exchanged(before, keep, going, change.arrivals, threads)
        if len(going) or len(arriving)
        else before
    )
    registry = snapshot.registry

    which, arrived = registry.find(ID, column_of(arriving, ID))
    arrived, seeks = arrived[np.argsort(which)], np.full(len(arriving), change.seek)
    seeks[again] = True
    if change.everyone:
        part, head = scope.everyone(store, registry), head._replace(n_judged=registry.n_records)
    else:
        touched = registry.with_fellows(registry.find(ID, as_keys([*deserted, *change.touched]))[1])
        linked = registry.find(ID, as_keys([judgement.b for judgement in change.made]))[1]
        seeking, others = np.concatenate([arrived[seeks], touched]), np.concatenate([arrived, linked])
        part = scope.around(store, snapshot, seeking, others, texts(gone, ID), threads)
    stored = part.places[~np.isin(place_keys(part.places), place_keys(arrived))]
    places, idle = np.concatenate([stored, arrived]), np.append(np.zeros(len(stored), bool), ~seeks)

    records, held = (
        registry.take(places, as_given=True),
        people_of(registry.take(stored)) + [""] * len(arriving),
    )
    for row, person in zip(again.tolist(), people_of(old.take(replaced)), strict=True):
        held[len(stored) + row] = person
    roll = Roll(texts(records, ID), texts(records, ENTITY), held, len(stored))
    formers = {*held, *people_of(gone)} - {""}
    retracted = set(change.retracted)
    standing = [each for each in part.judgements if each not in retracted and gone_ids.isdisjoint(each[:2])]
    judgements = [*standing, *change.made]
    bounds = scope.bounds_at(registry, places, records, head.rules)
    pool = Pool(
        registry.fields, records, scope.facts_of(records, bounds, head.rules, judgements, idle), threads
    )
    outside = scope.outside_of(pool, registry, head.n_people - len(formers))
    if not change.everyone:
        n_earlier = registry.n_records - len(arrived)
        outside = outside._replace(n_stored=len(stored), n_earlier=n_earlier, repeat_odds=head.repeat_odds)
    resolution = resolve(pool, snapshot.learned, outside, head.threshold)

    progress("Recording")
    contents = records.offsets, records.data[: records.offsets[-1]], resolution.clusters
    head = head._replace(tag=stirred(head.tag, (np.ascontiguousarray(each).data for each in contents)))
    names = name_people(store, head, roll, resolution.clusters)
    moves, entries = _moves(head.n_events + 1, roll, names, resolution, idle, gone, change.act), Entries()
    if moves:
        by, note, undoes = change.act[2:] if change.act else (None, None, None)
        entries.sign(Signature(moves[0].event, entries.time, by, note, _digest(snapshot.learned), undoes))
    entries.moves(moves)
    entries.retract(change.retracted)
    entries.forget(texts(gone, ID))
    entries.judge(change.made, change.act.by if change.act else None)
    entries.doubt(part.doubts, recording.doubts(roll, resolution))
    entries.revive(names.revived)
    entries.lead(names.aliases)
    entries.retire(formers - {*names.people, *names.aliases})
    head = head._replace(
        n_events=moves[-1].event if moves else head.n_events,
        n_ids=names.n_ids,
        repeat_odds=resolution.repeat_odds,
        n_people=head.n_people - len(formers) + len(set(names.people)),
    )
    snapshot = snapshot.with_roster(enrolled(registry, places, names.people, keep))
    expected = resolution.expected(slice(outside.n_stored, None))
    return Update(
        replace(snapshot, head=head).writing(entries), moves, recording.n_changed(roll, names), expected
    )


def enrolled(registry: Registry, places: np.ndarray, people: list[str], keep: Keep) -> Registry | None:
    """The roster once these records, which make whole people, are of `people`."""
    records = registry.take(places)
    # A lone record with no entity needs no entry, as its person's id follows from its own.
    now, entities, sizes = people_of(records), records.column(ENTITY), Counter(people)
    rows = [
        row
        for row, person in enumerate(people)
        if person != now[row] or (sizes[person] > 1 and not entities[row])
    ]
    ids = column_of(records, ID).take(rows)
    return roster.with_people(registry.roster, ids, as_keys([people[row] for row in rows]), keep)


def _with_implied_links(
    store: Store,
    registry: Registry,
    change: Change,
    arriving: Records,
    again: np.ndarray,
    going: np.ndarray,
) -> Change:
    """An entity may name a person whose records were not given it. That stands as a link to one of them."""
    ids, entities, replaced = texts(arriving, ID), texts(arriving, ENTITY), going[: len(again)]
    earlier = zip(again.tolist(), texts(registry.take(replaced, as_given=True), ENTITY), strict=True)
    renamed = [ids[row] for row, entity in earlier if entity and entity != entities[row]]
    firsts = {entity: key for key, entity in zip(reversed(ids), reversed(entities), strict=True) if entity}
    if not firsts and not renamed:
        return change
    with store.reading() as (_, ledger):
        leads = ledger.aliases(list(firsts))
        lapsed = [each for each in ledger.judgements(renamed) if each.event is None and each.a in renamed]
    named = registry.without(going) if len(going) else registry
    places = places_of(named, list({leads.get(entity, entity) for entity in firsts}))
    records, given = named.take(places), set(texts(named.take(places, as_given=True), ENTITY))
    hosts = dict(zip(reversed(people_of(records)), reversed(texts(records, ID)), strict=True))
    links = [
        Judgement(key, host, True)
        for entity, key in firsts.items()
        if (entity not in given or number_of(entity) >= 0) and (host := hosts.get(leads.get(entity, entity)))
    ]
    touched = [*change.touched, *(each.b for each in lapsed)]
    return change._replace(
        made=[*change.made, *links], retracted=[*change.retracted, *lapsed], touched=touched
    )


def _moves(
    first: int,
    roll: Roll,
    names: Names,
    resolution: Resolution,
    idle: np.ndarray,
    gone: Records,
    act: Act | None,
) -> list[Move]:
    if act:
        return recording.consequences(first, roll, names, act)
    moves = recording.removals(first, texts(gone, ID), people_of(gone), roll)
    moves += recording.arrivals(first + len(moves), roll, names, resolution, idle)
    return moves + recording.merges_and_splits(first + len(moves), roll, names, resolution)


def _digest(learned: Learned) -> str:
    """The start of the SHA-256 of the model's file."""
    if learned not in _digests:
        _digests[learned] = sha256(pack_model(learned)).hexdigest()[:12]
    return _digests[learned]
