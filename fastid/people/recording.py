"""Turns a judged pool into the next snapshot: the records under their people, and the ledger's entries."""

from collections import defaultdict
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastid.fields.records import ENTITY, ID
from fastid.model.learned import Learned
from fastid.model.modelfile import pack_model
from fastid.people.clustering import by_model, cluster
from fastid.people.confidence import Clustering
from fastid.people.ids import as_keys, count_people, people_of, tag_from, texts
from fastid.people.index_pool import IndexPool
from fastid.people.naming import Names, name_people
from fastid.store import ledger, merging
from fastid.store.base import Keep
from fastid.store.ledger import Entries, Head, Move, Rules
from fastid.store.loading import SegmentMaker
from fastid.store.rows import Rows
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records

_digests: WeakKeyDictionary[Learned, str] = WeakKeyDictionary()


class Action(NamedTuple):
    """What a clerk did about two rows. With `same` it stands as a decision."""

    name: str
    rows: tuple[int, int]
    same: bool | None
    by: str | None
    note: str | None
    undoes: int | None = None


class Recorded(NamedTuple):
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


def _model_digest(learned: Learned) -> str:
    """The start of the SHA-256 of the model's file."""
    if learned not in _digests:
        _digests[learned] = sha256(pack_model(learned)).hexdigest()[:12]
    return _digests[learned]


def judge(pool: IndexPool, *, cautious: bool = False) -> Clustering:
    return cluster(pool, by_model(pool.snapshot.learned, pool), cautious=cautious)


def record(pool: IndexPool, clustering: Clustering, keep: Keep, action: Action | None = None) -> Recorded:
    names, head, ids = name_people(pool, clustering.clusters), pool.head, pool.ids
    entries = Entries(begin=pool.snapshot.head is None)
    moved = [row for row in range(pool.n_arriving, len(ids)) if pool.held[row] != names.people[row]]
    statuses, others = _statuses(pool, clustering)
    if action:
        moves = _decided(pool, names, moved, action, entries)
    else:
        moves = _arrivals_and_removals(pool, names, clustering, statuses, others) + _merges_and_splits(
            pool, names, clustering, moved
        )
    if moves:
        signature = (action.by, action.note, action.undoes) if action else ()
        entries.commit(head.n_events + 1, _model_digest(pool.snapshot.learned), *signature)
    entries.moves(moves)
    gone, staying = texts(pool.gone, ID), set(names.people)
    entries.forget("decisions", gone)
    entries.forget("doubts", [*gone, *(ids[row] for row in range(pool.n_arriving) if pool.held[row])])
    entries.doubt(_doubts(pool, clustering))
    entries.revive(names.revived)
    entries.lead(names.aliases)
    entries.retire({*people_of(pool.gone), *pool.held} - staying - {"", *names.aliases})
    head = head._replace(
        n_events=moves[-1][0] if moves else head.n_events,
        n_ids=names.n_ids,
        n_people=pool.n_people_elsewhere + len(staying),
    )
    snapshot = replace(
        _stored(pool, names, clustering.clusters, moved, keep), head=head, entries=entries.writes()
    )
    return Recorded(snapshot, names.people[: pool.n_arriving], statuses)


def _statuses(pool: IndexPool, clustering: Clustering) -> tuple[list[str], np.ndarray]:
    """For each row that arrived: its status, and the row that it joined or may be, or -1."""
    clusters, n_arriving = clustering.clusters, pool.n_arriving
    rows, others = np.arange(len(clusters)), clustering.partners.copy()
    old = np.bincount(clusters[n_arriving:], minlength=len(rows)) > 0
    joined = old[clusters] | (clusters != rows)
    others[~joined] = -1
    # Of two that arrive together, the later one waits. The likeliest doubt is written last.
    left, right = (side[np.argsort(clustering.chances, kind="stable")] for side in clustering.doubts)
    alone = np.bincount(clusters, minlength=len(rows))[clusters] == 1
    for row, other in zip(left.tolist(), right.tolist(), strict=True):
        if alone[other] and other < n_arriving:
            others[other] = row
        if alone[row] and (other >= n_arriving or not alone[other]):
            others[row] = other
    kinds = np.where(pool.seeking[:n_arriving], np.where(joined, 1, 2 * (others >= 0))[:n_arriving], 3)
    words = (*ledger.JUDGED, ledger.ADDED)
    return [words[kind] for kind in kinds.tolist()], others[:n_arriving]


def _arrivals_and_removals(
    pool: IndexPool, names: Names, clustering: Clustering, statuses: list[str], others: np.ndarray
) -> list[tuple]:
    """An event for each record that comes or goes."""
    ids, first = pool.ids, pool.head.n_events + 1
    arrived = zip(
        range(first, first + pool.n_arriving),
        ids,
        statuses,
        names.people,
        [person or None for person in pool.held[: pool.n_arriving]],
        [ids[other] if other >= 0 else None for other in others.tolist()],
        clustering.probabilities.tolist(),
        strict=False,
    )
    gone = enumerate(zip(texts(pool.gone, ID), people_of(pool.gone), strict=True), first + pool.n_arriving)
    return [
        *arrived,
        *((event, key, ledger.REMOVED, None, person, None, None) for event, (key, person) in gone),
    ]


def _merges_and_splits(
    pool: IndexPool, names: Names, clustering: Clustering, moved: list[int]
) -> list[tuple]:
    """An event for each group of stored records that went from one person to another."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in moved:
        groups[pool.held[row], names.people[row]].append(row)
    hosts: dict[str, int] = {}  # for each person, a row that did not move there: a stored one if there is any
    for row in reversed(range(len(pool.ids))) if moved else ():
        if row < pool.n_arriving or pool.held[row] == names.people[row]:
            hosts.setdefault(names.people[row], row)
    moves: list[tuple] = []
    first = pool.head.n_events + 1 + pool.n_arriving + len(pool.leaving)
    for event, ((former, person), rows) in enumerate(groups.items(), first):
        merged = person in hosts and (pool.held[hosts[person]] != former or former in names.aliases)
        action, other = (ledger.MERGED, pool.ids[hosts[person]]) if merged else (ledger.PARTED, None)
        for row in rows:
            moves.append(
                Move(event, pool.ids[row], action, person, former, other, clustering.probabilities[row])
            )
    return moves


def _decided(
    pool: IndexPool, names: Names, moved: list[int], action: Action, entries: Entries
) -> list[tuple]:
    """One event for all that a clerk's word changed."""
    ids, event, (left, right) = pool.ids, pool.head.n_events + 1, action.rows
    if pool.lifted is not None:
        entries.lift(pool.lifted)
    if action.same is not None:
        entries.decide([ledger.Decision(event, ids[left], ids[right], action.same)])
    others = dict.fromkeys(moved) | {left: ids[right], right: ids[left]}
    return [
        Move(event, ids[row], action.name, names.people[row], pool.held[row], other, None)
        for row, other in others.items()
    ]


def _doubts(pool: IndexPool, clustering: Clustering) -> list[tuple[str, str, float]]:
    """A record that has just come is named first."""
    rows = zip(*(side.tolist() for side in (*clustering.doubts, clustering.chances)), strict=True)
    ids, n_arriving = pool.ids, pool.n_arriving
    return [(ids[b], ids[a], chance) if b < n_arriving else (ids[a], ids[b], chance) for a, b, chance in rows]


def _stored(
    pool: IndexPool, names: Names, clusters: np.ndarray, moved: list[int], keep: Keep
) -> Snapshot[Learned]:
    """A record holds its person's id as its entity, so one that changes person is stored anew."""
    snapshot, n_arriving = pool.snapshot, pool.n_arriving
    stale = (np.bincount(clusters)[clusters] > 1) & (pool.records.sizes()[:, ENTITY] == 0)
    stale[moved], stale[:n_arriving] = True, False
    again = np.flatnonzero(stale)
    parts = [Rows.at(snapshot.registry, pool.places[again])] if len(again) else []
    parts += [pool.arrivals] if pool.arrivals else []
    going = np.concatenate([pool.places[again], pool.places[:n_arriving], pool.leaving])
    going = going[going[:, 0] >= 0]
    if not parts and not len(going):
        return snapshot
    maker = SegmentMaker.of(snapshot.learned, keep, pool.threads, snapshot.n_shards)
    segments = list((snapshot.registry.without(going) if len(going) else snapshot.registry).segments)
    if parts:
        people = as_keys([names.people[row] for row in again.tolist()] + names.people[:n_arriving])
        segments += maker.segments(Rows.concatenate(parts).with_entities(people))
    return snapshot.with_segments(merging.in_tiers(segments, maker))
