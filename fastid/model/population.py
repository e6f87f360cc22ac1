"""What a model's error rates were measured on, in shares that name nobody."""

from dataclasses import dataclass

import numpy as np

from fastid.fields.records import ENTITY, ID, column_of
from fastid.store.registry import Registry
from fastid_ext.text.records import Records

MOST_DUPLICATED = 0.02  # With more, the misses are well above those of a registry that has none.

_MOST_FELLOWS = 50  # to a record, on average
_SAMPLE_RECORDS = 2000


@dataclass(frozen=True, eq=False)
class Population:
    """Each array has an entry for each field."""

    duplicated: float  # the share of the records whose person seems to have another
    agreeing: np.ndarray  # the chance that two of the registry's records with a value have the same
    stored: np.ndarray  # the share of the records that have a value
    asked: np.ndarray  # likewise of the queries
    novel: np.ndarray  # the share of the strangers' values that no record has


def survey(registry: Registry) -> tuple[np.ndarray, np.ndarray]:
    """A population's `agreeing` and `stored`. Neither depends on the registry's size."""
    records = registry.sample(_SAMPLE_RECORDS, np.random.default_rng(0))
    filled = records.sizes()[:, :ID] > 0
    n_filled = filled.sum(axis=0)
    others = np.maximum(registry.count(records) - _own_counts(registry, records), 0) * filled
    stored = n_filled / max(len(records), 1)
    return others.sum(axis=0) / np.maximum(n_filled * (registry.n_records * stored - 1), 1), stored


def _own_counts(registry: Registry, records: Records) -> np.ndarray:
    """How many records of its own person hold each of a record's values."""
    which, places = registry.find(ENTITY, column_of(records, ENTITY))
    kept = np.arange(len(which)) < _MOST_FELLOWS * len(records)
    which, places = which[kept], places[kept]
    ours, theirs = records.take(which), registry.take(places)
    counts = np.zeros((len(records), records.width + ID), np.int64)
    for at, column in enumerate(counts.T):
        equal = list(map(bytes.__eq__, ours.column(at), theirs.column(at)))
        column += np.bincount(which[np.array(equal, bool)], minlength=len(records))
    return np.maximum(counts, 1)
