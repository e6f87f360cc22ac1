"""A small decision tree as LeafRank: the better part of a cell is the union of its leaves with Λ > 0."""

from typing import NamedTuple

import numpy as np

from fastid.estimators.cells import Division, Part
from fastid_ext.score import splits

N_BINS = 256
_BINNING_SAMPLE = 30_000


class Cut(NamedTuple):
    """Go to `high` if the feature exceeds the threshold, else to `low`. True is the better part."""

    feature: int
    threshold: float
    low: "Cut | bool"
    high: "Cut | bool"


class BinnedPairs:
    """Training pairs with each feature reduced to one byte. Trees share it and do not change it."""

    def __init__(self, features: np.ndarray, same: np.ndarray, weights: np.ndarray) -> None:
        n_pairs, n_features = features.shape
        sample = features
        if n_pairs > _BINNING_SAMPLE:  # at random, since candidates come in regular patterns
            sample = features[np.random.default_rng(0).choice(n_pairs, _BINNING_SAMPLE, replace=False)]
        self.edges = np.full((n_features, N_BINS), np.inf, np.float32)
        self.n_bins = np.empty(n_features, np.int32)
        for feature in range(n_features):
            edges = _edges(np.sort(sample[:, feature]))
            self.edges[feature, : len(edges)] = edges
            self.n_bins[feature] = len(edges) + 1
        self.bins = np.empty(features.shape, np.uint8)
        splits.bin_values(features, self.edges, self.bins)
        self.same = same.view(np.uint8)
        self.weights = weights


def _edges(ordered: np.ndarray) -> np.ndarray:
    """Thresholds between distinct values: all of them, if they fit."""
    values = np.unique(ordered)
    gaps = np.arange(len(values) - 1)
    if len(values) > N_BINS:
        # Quantiles alone would be coarsest where a strong feature matters: in the valley between the classes.
        quantiles = ordered[np.linspace(0, len(ordered) - 1, N_BINS // 2 + 2).astype(int)[1:-1]]
        tail = len(values) // 1000
        even = np.linspace(float(values[tail]), float(values[-1 - tail]), N_BINS // 2 - 1)
        gaps = np.intersect1d(gaps, np.searchsorted(values, np.append(quantiles, even), side="right") - 1)
    middles = values[gaps] / 2 + values[gaps + 1] / 2
    return np.where(middles < values[gaps + 1], middles, values[gaps])  # adjacent floats have no middle


class TreeLeafRank:
    """Divides the cells of one tree. It holds scratch space, so each thread needs its own."""

    def __init__(
        self,
        pairs: BinnedPairs,
        rng: np.random.Generator,
        *,
        depth: int,
        min_leaf: float,
        max_features: float,
        max_cuts: int,
    ) -> None:
        self._pairs, self._rng, self._depth, self._min_leaf = pairs, rng, depth, min_leaf
        self._max_cuts = max_cuts
        self._usable = np.flatnonzero(pairs.n_bins > 1).astype(np.int32)
        self._n_tried = max(1, round(max_features * len(self._usable)))
        self._histograms = np.empty((self._n_tried, splits.HISTOGRAM_SIZE))
        self._spare = np.empty(len(pairs.bins), np.int32)

    def __call__(self, cell: Part) -> Division[Cut] | None:
        rule, leaves = self._grow(cell, self._depth, (1 / cell.different, 1 / cell.same))
        if isinstance(rule, bool):
            return None
        better = _union([part for part, is_better in leaves if is_better])
        worse = _union([part for part, is_better in leaves if not is_better])
        return Division(rule, len(leaves) - 1, better, worse)

    def _grow(
        self, part: Part, levels: int, scale: tuple[float, float]
    ) -> tuple[Cut | bool, list[tuple[Part, bool]]]:
        pairs, found = self._pairs, None
        if levels and part.different and part.same and len(self._usable):
            found = splits.split_rows(
                pairs.bins, pairs.n_bins, pairs.same, pairs.weights, self._draw_features(), part.rows,
                *scale, self._min_leaf, levels == 1, self._max_cuts, self._rng.bit_generator.random_raw(),
                self._histograms, self._spare,
            )  # fmt: skip
        if found is not None:
            feature, last_bin, n_low, low_masses, high_masses = found
            low, low_leaves = self._grow(Part(part.rows[:n_low], *low_masses), levels - 1, scale)
            high, high_leaves = self._grow(Part(part.rows[n_low:], *high_masses), levels - 1, scale)
            if low is high:  # both sides go to one part, so the cut is idle
                return low, [(part, bool(low))]
            return Cut(feature, float(pairs.edges[feature, last_bin]), low, high), low_leaves + high_leaves
        is_better = part.same * scale[1] > part.different * scale[0]
        return is_better, [(part, is_better)]

    def _draw_features(self) -> np.ndarray:
        if self._n_tried == len(self._usable):
            return self._usable
        return self._rng.permutation(self._usable)[: self._n_tried]


def _union(parts: list[Part]) -> Part:
    rows, different, same = zip(*parts, strict=True)
    return Part(np.concatenate(rows), sum(different), sum(same))
