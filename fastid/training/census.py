"""A weighted sample of all the pairs in a registry, which holds nearly every pair that is much alike.

The nearest records alone would not show how many relatives and neighbours there are, and pairs drawn at
random would hold no duplicates. So each probe is paired with its nearest, with a record drawn among those
that share each of its values, and with one drawn at random. A pair weighs as many as it stands for.
"""

import numpy as np

from fastid.fields.records import ID, column_of
from fastid.resolve.groups import Links, first_equal, given_clusters
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.store.registry import place_keys
from fastid_ext.text.records import Records

_POOL = 100_000  # records, among which those that share a value are drawn


class Census:
    """Of the registry's records at `places`. A row is a position among those, once they are shuffled."""

    def __init__(
        self,
        retriever: Retriever,
        limits: Limits,
        places: np.ndarray,
        rng: np.random.Generator,
        threads: int | None,
    ) -> None:
        self._retriever, self._limits, self._rng, self._threads = retriever, limits, rng, threads
        self.places = places[rng.permutation(len(places))]
        self._order = np.argsort(place_keys(self.places))
        self._keys = place_keys(self.places)[self._order]

    def records(self, rows: np.ndarray) -> Records:
        return self._retriever.registry.take(self.places[rows])

    def nearest(self, queries: Records, k: int) -> Links:
        """Which query, and the row. A query's own entity is left out."""
        limits = self._limits._replace(k=k)
        found = self._retriever.search_all(queries, limits, self._threads, hide_self=True)
        keys = place_keys(found.places)
        at = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        ours = self._keys[at] == keys
        return found.query_rows[ours], self._order[at[ours]]

    def pairs(self, n_probes: int) -> tuple[Links, np.ndarray, np.ndarray]:
        """Pairs of rows of two entities, how many each stands for to a record, and which are the nearest."""
        pool = self.records(np.arange(min(_POOL, len(self.places))))
        n_probes = min(n_probes, len(pool))
        near = self.nearest(pool.span(slice(n_probes)), self._limits.k)
        left, right, chances = _sharers(pool, n_probes, self._rng)
        entities = given_clusters(pool)
        new = ~np.isin(left << 32 | right, near[0] << 32 | near[1]) & (entities[left] != entities[right])
        weights = np.append(np.ones(len(near[0])), len(self.places) / len(pool) / chances[new])
        pairs = np.append(near[0], left[new]), np.append(near[1], right[new])
        return pairs, weights / n_probes, np.arange(len(weights)) < len(near[0])


def _sharers(records: Records, n_probes: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The pairs that are drawn, and how often each is expected to be."""
    columns = [column_of(records, at) for at in range(records.width + ID)]
    values = [first_equal(column, unique=column.sizes()[:, 0] == 0) for column in columns]
    values.append(np.zeros(len(records), np.int64))  # Everyone shares this one.
    sizes = [np.bincount(codes)[codes] for codes in values]
    lefts, rights = [], []
    for codes, holders in zip(values, sizes, strict=True):
        order, probes = np.argsort(codes, kind="stable"), np.flatnonzero(holders[:n_probes] > 1)
        starts = codes[order].searchsorted(codes[probes])
        drawn = starts + rng.integers(holders[probes] - 1)
        lefts.append(probes)
        rights.append(order[drawn + (order[drawn] >= probes)])
    left, right = np.concatenate(lefts), np.concatenate(rights)
    chances = [
        (codes[left] == codes[right]) / np.maximum(holders[left] - 1, 1)
        for codes, holders in zip(values, sizes, strict=True)
    ]
    return left, right, np.sum(chances, axis=0)
