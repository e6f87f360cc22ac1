"""Tells the difference between two partitions as the events of a history."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fastid.resolve.naming import Names, Roll
from fastid.resolve.resolver import Resolution
from fastid.store import ledger
from fastid.store.ledger import Doubt, Move


class Act(NamedTuple):
    """What a clerk did about two records."""

    action: str
    ids: tuple[str, str]
    by: str | None
    note: str | None
    undoes: int | None = None


def arrivals(first: int, roll: Roll, names: Names, resolution: Resolution, idle: np.ndarray) -> list[Move]:
    """An event for each record that arrives, beside the earlier record that it joined or may be."""
    clusters, partners, n_stored = resolution.clusters, resolution.partners, roll.n_stored
    rows = np.arange(len(clusters))
    joined = clusters != rows
    others = np.where(joined, np.where((partners >= 0) & (partners < rows), partners, clusters), -1)
    # Of two that arrive together, the later one waits. The likeliest doubt is written last.
    alone, (left, right) = np.bincount(clusters)[clusters] == 1, resolution.doubts
    for at in np.argsort(resolution.chances, kind="stable").tolist():
        earlier, later = sorted((left[at], right[at]))
        waiting, other = (later, earlier) if alone[later] else (earlier, later)
        if alone[waiting]:
            others[waiting] = other
    words = (*ledger.JUDGED, ledger.ADDED)
    kinds = np.where(idle, 3, np.where(joined, 1, 2 * (others >= 0)))[n_stored:]
    columns = (
        range(first, first + len(kinds)),
        roll.ids[n_stored:],
        [words[kind] for kind in kinds.tolist()],
        names.people[n_stored:],
        [person or None for person in roll.held[n_stored:]],
        [roll.ids[other] if other >= 0 else None for other in np.where(idle, -1, others)[n_stored:].tolist()],
        resolution.probabilities[n_stored:].tolist(),
    )
    return list(map(Move, *columns))


def removals(first: int, ids: list[str], people: list[str], roll: Roll) -> list[Move]:
    taken = set(roll.ids[roll.n_stored :] if ids else ())
    return [
        Move(event, key, ledger.REPLACED if key in taken else ledger.REMOVED, None, person, None, None)
        for event, (key, person) in enumerate(zip(ids, people, strict=True), first)
    ]


def merges_and_splits(first: int, roll: Roll, names: Names, resolution: Resolution) -> list[Move]:
    """An event for each group of stored records that went from one person to another."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in _moved(roll, names):
        groups[roll.held[row], names.people[row]].append(row)
    hosts: dict[str, int] = {}  # for each person, a row that did not move there: a stored one if there is any
    for row in range(len(roll.ids)) if groups else ():
        if row >= roll.n_stored or roll.held[row] == names.people[row]:
            hosts.setdefault(names.people[row], row)
    moves = []
    for event, ((former, person), rows) in enumerate(groups.items(), first):
        merged = person in hosts and (roll.held[hosts[person]] != former or former in names.aliases)
        action, other = (ledger.MERGED, roll.ids[hosts[person]]) if merged else (ledger.PARTED, None)
        chances = resolution.probabilities[rows].tolist()
        moves += [
            Move(event, roll.ids[row], action, person, former, other, chance)
            for row, chance in zip(rows, chances, strict=True)
        ]
    return moves


def consequences(event: int, roll: Roll, names: Names, act: Act) -> list[Move]:
    """One event for all that a clerk's word changed."""
    left, right = map(roll.ids.index, act.ids)
    others = dict.fromkeys(_moved(roll, names)) | {left: roll.ids[right], right: roll.ids[left]}
    return [
        Move(event, roll.ids[row], act.action, names.people[row], roll.held[row], other, None)
        for row, other in others.items()
    ]


def doubts(roll: Roll, resolution: Resolution) -> list[Doubt]:
    """The later record is named first."""
    earlier, later = np.sort(resolution.doubts, axis=0).tolist()
    pairs = zip(later, earlier, resolution.chances.tolist(), strict=True)
    return [Doubt(roll.ids[a], roll.ids[b], chance) for a, b, chance in pairs]


def n_changed(roll: Roll, names: Names) -> int:
    """How many of the people are not made of just the stored records that one person had."""
    moved = _moved(roll, names)
    return len({names.people[row] for row in moved} | {roll.held[row] for row in moved} & set(names.people))


def _moved(roll: Roll, names: Names) -> list[int]:
    return [row for row in range(roll.n_stored) if roll.held[row] != names.people[row]]
