"""Turns a judged docket into the next snapshot: the records under their people, and the ledger's entries."""

from collections import defaultdict
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastid.people.docket import Docket
from fastid.people.ids import as_keys, count_people, people_of, tag_from, texts
from fastid.people.naming import Names, name_people
from fastid.people.standing import Grouping
from fastid.schema.reader import ENTITY, ID, column_of, with_keys
from fastid.score.learned import Learned
from fastid.score.modelfile import pack_model
from fastid.store import ledger, merging
from fastid.store.base import Keep
from fastid.store.ledger import Entries, Head, Move, Rules
from fastid.store.loading import SegmentMaker
from fastid.store.rows import Rows
from fastid.store.snapshot import Snapshot
from fastid_ext.records import Records

_marks: WeakKeyDictionary[Learned, str] = WeakKeyDictionary()


class Order(NamedTuple):
    """What a clerk did about two rows. With `same` it stands as a decision."""

    action: str
    rows: tuple[int, int]
    same: bool | None
    by: str | None
    note: str | None
    undoes: int | None = None


class Outcome(NamedTuple):
    """The snapshot to commit, and the person and the status of each row that arrived."""

    snapshot: Snapshot[Learned]
    people: list[str]
    statuses: list[str]


def head_of(snapshot: Snapshot[Learned], arriving: Records | None = None) -> Head:
    """The ledger's, or that of one to begin. Some of the records tell this index from others."""
    if snapshot.head is not None:
        return snapshot.head
    registry = snapshot.registry
    parts = [registry.sample(16, np.random.default_rng(0)), *([arriving.span(slice(16))] if arriving else [])]
    cells = [cell for part in parts for row in range(len(part)) for cell in part.row(row)]
    return Head(tag_from(b"".join(cells)), 0, 0, count_people(registry), Rules())


def model_mark(learned: Learned) -> str:
    """The start of the SHA-256 of the model's file."""
    if learned not in _marks:
        _marks[learned] = sha256(pack_model(learned)).hexdigest()[:12]
    return _marks[learned]


def record(docket: Docket, grouping: Grouping, keep: Keep, order: Order | None = None) -> Outcome:
    names, head, ids = name_people(docket, grouping.clusters), docket.head, docket.ids
    entries, first = Entries(begin=docket.snapshot.head is None), head.n_events + 1
    moved = [row for row in range(docket.n_arriving, len(ids)) if docket.held[row] != names.people[row]]
    statuses, others = _statuses(docket, grouping)
    if order:
        entries.commit(first, model_mark(docket.snapshot.learned), order.by, order.note, order.undoes)
        moves = _ordered(docket, names, moved, order, entries)
    else:
        moves = _judged(docket, names, grouping, statuses, others) + _followed(docket, names, grouping, moved)
        if moves:
            entries.commit(first, model_mark(docket.snapshot.learned), None, None)
    entries.moves(moves)
    gone, staying = texts(docket.gone, ID), set(names.people)
    entries.forget("decisions", gone)
    entries.forget("doubts", [*gone, *(ids[row] for row in range(docket.n_arriving) if docket.held[row])])
    entries.doubt(_doubts(docket, grouping))
    entries.revive(names.revived)
    entries.lead(names.aliases)
    entries.retire({*people_of(docket.gone), *docket.held} - staying - {"", *names.aliases})
    head = head._replace(
        n_events=moves[-1][0] if moves else head.n_events,
        n_ids=names.n_ids,
        n_people=docket.n_people_elsewhere + len(staying),
    )
    snapshot = replace(
        _stored(docket, names, grouping.clusters, moved, keep), head=head, entries=entries.writes()
    )
    return Outcome(snapshot, names.people[: docket.n_arriving], statuses)


def _statuses(docket: Docket, grouping: Grouping) -> tuple[list[str], np.ndarray]:
    """For each row that arrived: its status, and the row that it joined or may be, or -1."""
    clusters, n_arriving = grouping.clusters, docket.n_arriving
    rows, others = np.arange(len(clusters)), grouping.partners.copy()
    old = np.bincount(clusters[n_arriving:], minlength=len(rows)) > 0
    joined = old[clusters] | (clusters != rows)
    others[~joined] = -1
    # Of two that arrive together, the later one waits. The likeliest doubt is written last.
    left, right = (side[np.argsort(grouping.chances, kind="stable")] for side in grouping.doubts)
    alone = np.bincount(clusters, minlength=len(rows))[clusters] == 1
    for row, other in zip(left.tolist(), right.tolist(), strict=True):
        if alone[other] and other < n_arriving:
            others[other] = row
        if alone[row] and (other >= n_arriving or not alone[other]):
            others[row] = other
    kinds = np.where(docket.seeking[:n_arriving], np.where(joined, 1, 2 * (others >= 0))[:n_arriving], 3)
    words = (*ledger.JUDGED, ledger.ADDED)
    return [words[kind] for kind in kinds.tolist()], others[:n_arriving]


def _judged(
    docket: Docket, names: Names, grouping: Grouping, statuses: list[str], others: np.ndarray
) -> list[tuple]:
    """An event for each record that comes or goes."""
    ids, first = docket.ids, docket.head.n_events + 1
    arrived = zip(
        range(first, first + docket.n_arriving),
        ids,
        statuses,
        names.people,
        [person or None for person in docket.held[: docket.n_arriving]],
        [ids[other] if other >= 0 else None for other in others.tolist()],
        grouping.probabilities.tolist(),
        strict=False,
    )
    gone = enumerate(
        zip(texts(docket.gone, ID), people_of(docket.gone), strict=True), first + docket.n_arriving
    )
    return [
        *arrived,
        *((event, key, ledger.REMOVED, None, person, None, None) for event, (key, person) in gone),
    ]


def _followed(docket: Docket, names: Names, grouping: Grouping, moved: list[int]) -> list[tuple]:
    """An event for each group of stored records that went from one person to another."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in moved:
        groups[docket.held[row], names.people[row]].append(row)
    hosts: dict[str, int] = {}  # for each person, a row that did not move there: a stored one if there is any
    for row in reversed(range(len(docket.ids))) if moved else ():
        if row < docket.n_arriving or docket.held[row] == names.people[row]:
            hosts.setdefault(names.people[row], row)
    moves: list[tuple] = []
    first = docket.head.n_events + 1 + docket.n_arriving + len(docket.leaving)
    for event, ((former, person), rows) in enumerate(groups.items(), first):
        merged = person in hosts and (docket.held[hosts[person]] != former or former in names.aliases)
        action, other = (ledger.MERGED, docket.ids[hosts[person]]) if merged else (ledger.PARTED, None)
        for row in rows:
            moves.append(
                Move(event, docket.ids[row], action, person, former, other, grouping.probabilities[row])
            )
    return moves


def _ordered(docket: Docket, names: Names, moved: list[int], order: Order, entries: Entries) -> list[tuple]:
    """One event for all that a clerk's word changed."""
    ids, event, (left, right) = docket.ids, docket.head.n_events + 1, order.rows
    if docket.lifted is not None:
        entries.lift(docket.lifted)
    if order.same is not None:
        entries.decide([ledger.Decision(event, ids[left], ids[right], order.same)])
    others = dict.fromkeys(moved) | {left: ids[right], right: ids[left]}
    return [
        Move(event, ids[row], order.action, names.people[row], docket.held[row], other, None)
        for row, other in others.items()
    ]


def _doubts(docket: Docket, grouping: Grouping) -> list[tuple[str, str, float]]:
    """A record that has just come is named first."""
    rows = zip(*(side.tolist() for side in (*grouping.doubts, grouping.chances)), strict=True)
    ids, n_arriving = docket.ids, docket.n_arriving
    return [(ids[b], ids[a], chance) if b < n_arriving else (ids[a], ids[b], chance) for a, b, chance in rows]


def _stored(
    docket: Docket, names: Names, clusters: np.ndarray, moved: list[int], keep: Keep
) -> Snapshot[Learned]:
    """A record holds its person's id as its entity, so one that changes person is stored anew."""
    snapshot, n_arriving = docket.snapshot, docket.n_arriving
    stale = (np.bincount(clusters)[clusters] > 1) & (docket.records.sizes()[:, ENTITY] == 0)
    stale[moved], stale[:n_arriving] = True, False
    again = np.flatnonzero(stale)
    parts = [Rows.at(snapshot.registry, docket.places[again])] if len(again) else []
    parts += [docket.arrivals] if docket.arrivals else []
    going = np.concatenate([docket.places[again], docket.places[:n_arriving], docket.leaving])
    going = going[going[:, 0] >= 0]
    if not parts and not len(going):
        return snapshot
    maker = SegmentMaker.of(snapshot.learned, keep, docket.threads, snapshot.n_shards)
    segments = list((snapshot.registry.without(going) if len(going) else snapshot.registry).segments)
    if parts:
        rows = Rows.concatenate(parts)
        people = as_keys([names.people[row] for row in again.tolist()] + names.people[:n_arriving])
        segments += rows._replace(
            records=with_keys(rows.records, column_of(rows.records, ID), people)
        ).segments(maker)
    return snapshot.with_segments(merging.in_tiers(segments, maker))
