"""What an index's own records can teach: the entities that the user gave, and the clerks' decisions."""

import numpy as np

from fastid.fields.records import ENTITY, ID, column_of, with_keys
from fastid.resolve.groups import first_equal, joined
from fastid.resolve.ids import as_keys, find_records, number_of, texts
from fastid.store.base import Store
from fastid.store.snapshot import Snapshot
from fastid.training.unlabelled import Marks
from fastid_ext.text.records import Records

_MOST_PEOPLE = 20_000


def own_labels(store: Store, snapshot: Snapshot, seed: int) -> tuple[Records, np.ndarray, Marks | None]:
    """Records by person, the places to set aside while they are learned from, and the pairs marked different.

    Nothing that fastid joined by itself is a label.
    """
    registry = snapshot.registry
    entities = texts(registry.sample(10 * _MOST_PEOPLE, np.random.default_rng(seed)), ENTITY)
    named = [key for key in dict.fromkeys(entities) if key and number_of(key) < 0]
    which, places = registry.find(ENTITY, as_keys(named))
    places = places[np.isin(which, np.flatnonzero(np.bincount(which) > 1)[:_MOST_PEOPLE])]
    if snapshot.head is None:
        return registry.take(places), places, None
    with store.reading() as (_, ledger):
        decisions = ledger.judgements()
    ends = [key for decision in decisions for key in decision[:2]]
    stored = {ends[at] for at in registry.find(ID, as_keys(ends))[0].tolist()}  # Some may have come since.
    links, unlinks = (
        [key for d in decisions if d.same == same and {d.a, d.b} <= stored for key in d[:2]]
        for same in (True, False)
    )
    places, rows = np.unique(
        np.concatenate([find_records(snapshot, links), places]), axis=0, return_inverse=True
    )
    given, rows = column_of(registry.take(places, as_given=True), ENTITY), rows.ravel()[: len(links)]
    people = joined(first_equal(given, unique=given.sizes()[:, 0] == 0), (rows[::2], rows[1::2]))
    kept = np.flatnonzero(np.bincount(people)[people] > 1)
    records = registry.take(places[kept])
    labelled = with_keys(records, column_of(records, ID), column_of(registry.take(places[people[kept]]), ID))
    sides = [registry.take(find_records(snapshot, unlinks[side::2])) for side in (0, 1)]
    marks = Marks(sides[0], sides[1], np.zeros(len(sides[0]), bool)) if unlinks else None
    return labelled, registry.with_fellows(places[kept]), marks
