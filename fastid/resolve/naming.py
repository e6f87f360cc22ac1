"""Gives each cluster its person id, so that as few records as possible change theirs.

Of all that an index says about people, only this depends on their history.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from fastid.resolve.ids import letters_of, made_id, number_of
from fastid.store.base import Store
from fastid.store.ledger import Head


class Roll(NamedTuple):
    """For each row: its record's id, the entity that it was given, and its person so far, or "" for either.

    The stored records come first, the oldest first, and from `n_stored` on those that arrive.
    """

    ids: list[str]
    entities: list[str]
    held: list[str]
    n_stored: int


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
    leads: dict[str, str]  # where the ids of merged people lead


def name_people(store: Store, head: Head, roll: Roll, clusters: np.ndarray) -> Names:
    """Of a person who splits, the part that has had the id longest keeps it, and the others get back the ids
    that they had before a merge.

    Of people who merge, an id that the user gave is kept, or else the oldest.
    """
    homes, (_, entities, held, n_stored) = clusters.tolist(), roll
    holders = [row for row, person in enumerate(held) if person]
    pairs = {(homes[row], held[row]) for row in holders}
    n_ids_in, n_homes_of = Counter(home for home, _ in pairs), Counter(person for _, person in pairs)
    contested = [row for row in holders if n_ids_in[homes[row]] > 1 or n_homes_of[held[row]] > 1]
    came, since, formers, leads = _past(store, roll, contested)

    # A record that comes again with another entity leaves the id that it was given before.
    holders = [
        row
        for row in holders
        if row < n_stored
        or number_of(held[row]) >= 0
        or leads.get(entities[row], entities[row]) in ("", held[row])
    ]
    holders.sort(key=lambda row: (row >= n_stored, since.get(row, 0)))
    given = {key: homes[row] for row, key in enumerate(entities) if key}
    claims = [
        *((key, home) for key, home in given.items() if number_of(key) < 0),
        *((held[row], homes[row]) for row in holders),
        *given.items(),
        *(
            (key, homes[row])
            for row in holders
            for key in formers.get(row, ())
            if leads.get(key) == held[row]
        ),
    ]
    owners = dict(reversed(claims))  # The first claim wins.
    seniority = {held[row]: (came[row], row) for row in sorted(came, key=lambda row: (-came[row], -row))}

    def rank(key: str) -> tuple[object, ...]:
        return key in leads, number_of(key), key not in seniority, seniority.get(key, ()), key

    keys_of: dict[int, list[str]] = defaultdict(list)
    for key, home in owners.items():
        keys_of[home].append(key)
    names = {home: keys[0] if len(keys) == 1 else min(keys, key=rank) for home, keys in keys_of.items()}
    aliases = {key: names[home] for key, home in owners.items() if names[home] not in (key, leads.get(key))}
    revived = [key for key in names.values() if key in leads]
    n_ids, letters = max([head.n_ids, *map(number_of, given)]), letters_of(head.tag)
    for home in np.flatnonzero(clusters == np.arange(len(clusters))).tolist():
        if home not in names:
            names[home] = made_id(n_ids := n_ids + 1, letters)
    return Names([names[home] for home in homes], aliases, revived, n_ids)


def _past(store: Store, roll: Roll, rows: list[int]) -> _Past:
    """A record that is older than the ledger came at event 0."""
    past = _Past(dict.fromkeys(rows, 0), {}, defaultdict(list), {})
    if not rows and not any(roll.entities):
        return past
    row_of = {roll.ids[row]: row for row in rows}
    with store.reading() as (_, ledger):
        for move in ledger.moves_of(list(row_of)):
            row = row_of[move.record]
            if move.person != move.former:
                past.since[row] = move.event
                if move.former is None:
                    past.came[row], past.formers[row] = move.event, []
                else:
                    past.formers[row].append(move.former)
        named = {*roll.entities, *(key for keys in past.formers.values() for key in keys)} - {""}
        past.leads.update(ledger.aliases(list(named)))
    return past
