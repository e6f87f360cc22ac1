"""Rows in pairs and in clusters. A clustering gives, for each row, the first row of its cluster."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fastid.fields.records import ENTITY, column_of
from fastid_ext.text.records import Records

Links = tuple[np.ndarray, np.ndarray]  # pairs of rows
NO_LINKS = np.zeros(0, np.int64), np.zeros(0, np.int64)


class Grouped:
    """Some rows, by their cluster."""

    def __init__(self, clusters: np.ndarray, rows: np.ndarray) -> None:
        self.sizes = np.bincount(clusters[rows], minlength=len(clusters))
        self._rows = rows[np.argsort(clusters[rows], kind="stable")]
        self._starts = np.cumsum(self.sizes) - self.sizes

    def of(self, clusters: np.ndarray, most: int | None = None) -> Links:
        """Which of `clusters`, and the row, for each of their rows or the first so many."""
        counts = self.sizes[clusters] if most is None else np.minimum(self.sizes[clusters], most)
        which = np.repeat(np.arange(len(clusters)), counts)
        ranks = np.arange(len(which)) - (np.cumsum(counts) - counts)[which]
        return which, self._rows[self._starts[clusters][which] + ranks]


def joined(clusters: np.ndarray, pairs: Links) -> np.ndarray:
    """The clusters once the two rows of each pair are in one."""
    if not len(pairs[0]):
        return clusters
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = np.ones(len(pairs[0]), bool), (clusters[pairs[0]], clusters[pairs[1]])
    _, components = connected_components(coo_array(edges, (len(clusters),) * 2), directed=False)
    return named_by_first(components[clusters])


def links_of(pairs: Sequence[tuple[int, int]]) -> Links:
    left, right = np.array(pairs, np.int64).reshape(-1, 2).T
    return left, right


def named_by_first(groups: np.ndarray) -> np.ndarray:
    """For each row, the first row with the same number in `groups`."""
    firsts = np.full(groups.max(initial=0) + 1, len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    return firsts[groups]


def inverse(order: np.ndarray) -> np.ndarray:
    """Where each row stands in `order`."""
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return ranks


def among(pairs: Links, kept: np.ndarray) -> Links:
    return pairs[0][kept], pairs[1][kept]


def distinct_pairs(left: np.ndarray, right: np.ndarray) -> Links:
    """Each pair of two different rows once, the lower first, in order."""
    keys = distinct(pair_keys(left, right)[left != right])
    return keys >> 32, keys & (2**32 - 1)


def pair_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)


def distinct(numbers: np.ndarray) -> np.ndarray:
    """In order. It is several times as quick as `np.unique`, for few numbers or for millions."""
    numbers, first = np.sort(numbers), np.ones(len(numbers), bool)
    first[1:] = numbers[1:] != numbers[:-1]
    return numbers[first]


def first_equal(records: Records, *, unique: np.ndarray | bool = False) -> np.ndarray:
    """For each row, the first with the same cells. Rows flagged `unique` equal no other."""
    rows, starts = np.arange(len(records)), np.ascontiguousarray(records.offsets[:: records.width])
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(records.data)]
    codes = pa.Array.from_buffers(pa.large_binary(), len(rows), buffers).dictionary_encode().indices
    numbers = np.frombuffer(codes.buffers()[1], np.int32, len(rows))
    firsts, sizes = named_by_first(np.where(unique, len(rows) + rows, numbers)), records.sizes()
    return np.where((sizes == sizes[firsts]).all(axis=1), firsts, rows)  # Cells may join to the same text.


def given_clusters(records: Records) -> np.ndarray:
    """Those that the column of entities makes."""
    entities = column_of(records, ENTITY)
    if not entities.offsets[-1]:
        return np.arange(len(records))
    return first_equal(entities, unique=entities.sizes()[:, 0] == 0)


def numbered(numbers: np.ndarray) -> Records:
    """A column of keys that sort as the numbers do."""
    data = numbers.astype(">u4").view(np.uint8)
    return Records(np.arange(0, len(data) + 1, 4, dtype=np.int64), data, 1)
