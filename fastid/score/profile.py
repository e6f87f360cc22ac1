"""What a model's error rates were measured on, in shares that name nobody."""

from dataclasses import dataclass

import numpy as np

from fastid.schema.reader import ID
from fastid.store.registry import Registry

MOST_DUPLICATED = 0.02  # With more, the misses are well above those of a registry that has none.

_SAMPLE_RECORDS = 2000


@dataclass(frozen=True, eq=False)
class Profile:
    """Each array has an entry for each field."""

    duplicated: float  # the share of the records whose person seems to have another
    agreeing: np.ndarray  # the chance that two of the registry's records with a value have the same
    stored: np.ndarray  # the share of the records that have a value
    asked: np.ndarray  # likewise of the queries
    novel: np.ndarray  # the share of the strangers' values that no record has


def survey(registry: Registry) -> tuple[np.ndarray, np.ndarray]:
    """A profile's `agreeing` and `stored`. Neither depends on the registry's size."""
    records = registry.sample(_SAMPLE_RECORDS, np.random.default_rng(0))
    filled = records.sizes()[:, :ID] > 0
    n_filled, others = filled.sum(axis=0), np.maximum(registry.count(records) - 1, 0) * filled
    stored = n_filled / max(len(records), 1)
    return others.sum(axis=0) / np.maximum(n_filled * (registry.n_records * stored - 1), 1), stored
