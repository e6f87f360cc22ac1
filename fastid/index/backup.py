"""Copies one moment of an index to a new folder."""

import os

from fastid.errors import StoreError
from fastid.index.loading import CODEC
from fastid.store.base import Store
from fastid.store.faults import IndexExistsError
from fastid.store.folder import FolderStore
from fastid.store.segment import Segment


def backup(store: Store, folder: str | os.PathLike[str]) -> None:
    """Writers wait only while the database is read. Nothing damaged is copied."""
    (snapshot, copy), target = store.copy(), FolderStore(folder, CODEC)
    unstored = snapshot.with_each(lambda segment: Segment(dict(segment.arrays), segment.removed))
    try:
        target.create(lambda keep: unstored, ledger=copy)
    except IndexExistsError:
        raise StoreError(f"There is already an index at {target.path}. Back up to a new folder.") from None
