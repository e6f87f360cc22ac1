"""Removes records, or whole people, from an index."""

from typing import Any

import numpy as np

from fastid.errors import InputError
from fastid.fields.records import ID
from fastid.index.erasing import forgetting
from fastid.model.learned import Learned
from fastid.resolve.ids import people_of, places_of, texts
from fastid.resolve.updating import Change, update
from fastid.store import changes
from fastid.store.base import Keep, Store, commit
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records


def remove(store: Store, ids: Any, *, person: bool) -> int:
    """Returns how many records went."""
    keys = changes.keys_of(ids)

    def edit(snapshot: Snapshot[Learned], keep: Keep) -> tuple[Snapshot[Learned], int]:
        if not len(places := _places_to_remove(store, snapshot, keys, person)):
            return snapshot, 0
        if snapshot.head is None:
            after = changes.removed(snapshot, keep, places)
        else:
            after = update(store, snapshot, snapshot.head, Change(leaving=places), keep).snapshot
        return forgetting(store, snapshot, after, places), len(places)

    return commit(store, edit)


def _places_to_remove(store: Store, snapshot: Snapshot[Learned], keys: Records, person: bool) -> np.ndarray:
    """Each once. With `person`, whole people, and an id that is no record's may be a person's."""
    registry = snapshot.registry
    which, places = registry.find(ID, keys)
    unknown = np.setdiff1d(np.arange(len(keys)), which)
    if person and len(unknown):
        with store.reading() as (_, book):
            leads = book.aliases(asked := texts(keys.take(unknown), 0))
        theirs = places_of(registry, people := [leads.get(key, key) for key in asked])
        found, places = set(people_of(registry.take(theirs))), np.concatenate([places, theirs])
        unknown = unknown[[key not in found for key in people]]
    if len(unknown):
        culprit = f"Of the {len(keys):,} ids given, number {unknown[0] + 1:,}" if len(keys) > 1 else "That id"
        more = f", nor are {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
        raise InputError(
            f"{culprit} is not in the index{more}, so nothing was removed. Give ids exactly as stored."
        )
    return registry.with_fellows(places) if person else np.unique(places, axis=0)
