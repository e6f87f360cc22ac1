"""Gives each cluster of a pool its person id, so that as few records as possible change theirs."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fastid.people.ids import made_id, number_of
from fastid.people.index_pool import IndexPool


class Names(NamedTuple):
    """Each row's person; the ids that now lead to another; those that no longer do; the last number."""

    people: list[str]
    aliases: dict[str, str]
    revived: list[str]
    n_ids: int


class _Past(NamedTuple):
    """What the ledger says of some rows: when each came, since when it has its id, and the ids it had."""

    came: dict[int, int]
    since: dict[int, int]
    formers: dict[int, list[str]]
    leads: dict[str, str]


def name_people(pool: IndexPool, clusters: np.ndarray) -> Names:
    """Of a person who splits, the part that has had the id longest keeps it, and the others get back the ids
    that they had before a merge.

    Of people who merge, an id that the user gave is kept, or else the oldest.
    """
    homes, held, given = clusters.tolist(), pool.held, pool.given
    stored = [row for row, person in enumerate(held) if person]
    ids_in: dict[int, set[str]] = defaultdict(set)
    for row in stored:
        ids_in[homes[row]].add(held[row])
    past = _past(pool, [row for row in stored if row < pool.n_loose or len(ids_in[homes[row]]) > 1])
    leads = past.leads | pool.leads

    # A record that comes again with another entity leaves the id that it was given before.
    stored = [
        row
        for row in stored
        if row >= pool.n_arriving
        or number_of(held[row]) >= 0
        or leads.get(given[row], given[row]) in ("", held[row])
    ]
    stored.sort(key=lambda row: (row < pool.n_arriving, past.since.get(row, 0)))
    owners = {key: homes[row] for row, key in enumerate(given) if key}
    seniority: dict[str, tuple[int, ...]] = {}
    for row in stored:
        owners.setdefault(held[row], homes[row])
        if row in past.came:
            age = (past.came[row], *pool.places[row].tolist())
            seniority[held[row]] = min(age, seniority.get(held[row], age))
    for row in stored:
        for former in past.formers.get(row, ()):
            if leads.get(former) == held[row]:
                owners.setdefault(former, homes[row])

    claims: dict[int, list[str]] = defaultdict(list)
    for key, home in owners.items():
        claims[home].append(key)

    def rank(key: str) -> tuple[object, ...]:
        return key in leads, number_of(key), key not in seniority, seniority.get(key, ()), key

    names = {home: keys[0] if len(keys) == 1 else min(keys, key=rank) for home, keys in claims.items()}
    aliases = {key: names[home] for key, home in owners.items() if names[home] not in (key, leads.get(key))}
    revived = [key for key in names.values() if key in leads]
    n_ids = max([pool.head.n_ids, *map(number_of, filter(None, given))])
    for home in np.flatnonzero(clusters == np.arange(len(clusters))).tolist():
        if home not in names:
            names[home] = made_id(n_ids := n_ids + 1, pool.head.tag)
    return Names([names[home] for home in homes], aliases, revived, n_ids)


def _past(pool: IndexPool, rows: list[int]) -> _Past:
    """A record that is older than the ledger came at event 0."""
    past = _Past(dict.fromkeys(rows, 0), {}, defaultdict(list), {})
    if not rows or not pool.head.n_events:
        return past
    row_of = {pool.ids[row]: row for row in rows}
    with pool.store.reading() as (_, ledger):
        for move in ledger.moves_of(list(row_of)):
            row = row_of[move.record]
            if move.person != move.former:
                past.since[row] = move.event
                if move.former is None:
                    past.came[row], past.formers[row] = move.event, []
                else:
                    past.formers[row].append(move.former)
        past.leads.update(ledger.aliases(list({key for keys in past.formers.values() for key in keys})))
    return past
