"""A bagged forest of TreeRank trees, flattened so that a kernel can score it."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastid.errors import InputError
from fastid.estimators.cells import Cell, Part, grow_tree, score_by_log_odds, score_by_rank
from fastid.estimators.leafrank import BinnedPairs, Cut, TreeLeafRank
from fastid.threads import map_chunks
from fastid_ext.score.forest import Trees

MAX_FEATURES = 0.3
MAX_CUTS = 8


class Forest:
    """Trees as one graph of tests. A node's children come after it, and a leaf is its own child."""

    def __init__(self, nodes: np.ndarray, values: np.ndarray, roots: np.ndarray, n_features: int) -> None:
        """Trusts its arguments: use `from_arrays` for anything read from a file."""
        self._nodes = nodes  # int32 rows of feature, the threshold's float32 bits, low child, high child
        self._values = values
        self._roots = roots
        self.n_features = n_features
        self.kernel = Trees(nodes, values, roots, n_features)

    def score(self, features: np.ndarray) -> np.ndarray:
        """The mean over the trees of each pair's leaf score."""
        features = np.ascontiguousarray(features, np.float32)
        if features.ndim != 2 or features.shape[1] != self.n_features:
            raise InputError(
                f"The features have shape {features.shape}. Pass {self.n_features} for each pair."
            )
        return self.kernel.mean_leaves(features)

    def arrays(self) -> dict[str, np.ndarray]:
        """A copy of all that `from_arrays` needs."""
        return {
            "feature": self._nodes[:, 0].copy(),
            "threshold": self._nodes[:, 1].copy().view(np.float32),
            "children": self._nodes[:, 2:].copy(),
            "value": self._values.copy(),
            "roots": self._roots.copy(),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], n_features: int) -> "Forest":
        """Copy `arrays` into a forest. Raises ValueError unless every walk stays in bounds and ends."""
        layout = {
            "feature": (np.int32, 1),
            "threshold": (np.float32, 1),
            "children": (np.int32, 2),
            "value": (np.float64, 1),
            "roots": (np.int32, 1),
        }
        for name, (dtype, ndim) in layout.items():
            if name not in arrays or arrays[name].dtype != dtype or arrays[name].ndim != ndim:
                raise ValueError(f"The forest's array {name!r} is missing or of the wrong type.")
        feature, threshold, children, value, roots = (np.array(arrays[name], order="C") for name in layout)
        n_nodes = len(feature)
        if not len(roots) or not len(threshold) == len(value) == n_nodes or children.shape != (n_nodes, 2):
            raise ValueError("The forest's arrays do not agree in size.")
        own = np.arange(n_nodes)[:, None]
        is_leaf = (children == own).all(axis=1)
        sound = {
            "feature": (feature >= 0) & (feature < n_features),
            "threshold": np.isfinite(threshold),
            "children": is_leaf | ((children > own) & (children < n_nodes)).all(axis=1),
            "value": np.isfinite(value),
            "roots": (roots >= 0) & (roots < n_nodes),
        }
        for name, entries in sound.items():
            if not entries.all():
                raise ValueError(f"Entry {entries.argmin()} of the forest's array {name!r} is out of range.")
        nodes = np.ascontiguousarray(np.column_stack([feature, threshold.view(np.int32), children]))
        return cls(nodes, value, roots, n_features)

    @classmethod
    def from_tree(cls, root: Cell[Cut], n_features: int) -> "Forest":
        """A forest of one tree. Every leaf of a LeafRank leads straight to the next cell's first test."""
        nodes: list[tuple[int, float, int, int, float]] = []  # children first; reversed below

        def add_cut(cut: Cut | bool, better: int, worse: int) -> int:
            if isinstance(cut, bool):
                return better if cut else worse
            low, high = add_cut(cut.low, better, worse), add_cut(cut.high, better, worse)
            nodes.append((cut.feature, cut.threshold, low, high, 0.0))
            return len(nodes) - 1

        def add_cell(cell: Cell[Cut]) -> int:
            if cell.rule is not None:
                return add_cut(cell.rule, *map(add_cell, cell.children))
            nodes.append((0, 0.0, len(nodes), len(nodes), cell.score))
            return len(nodes) - 1

        last = add_cell(root)
        table = np.array(nodes[::-1])
        bits = table[:, 1].astype(np.float32).view(np.int32)
        packed = np.column_stack([table[:, 0], bits, last - table[:, 2:4]]).astype(np.int32, order="C")
        return cls(packed, table[:, 4].copy(), np.zeros(1, np.int32), n_features)

    @classmethod
    def join(cls, forests: Sequence["Forest"]) -> "Forest":
        """All the trees of `forests` in one."""
        sizes = [len(forest._nodes) for forest in forests]
        starts = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        nodes = np.concatenate([forest._nodes for forest in forests])
        nodes[:, 2:] += np.repeat(starts, sizes)[:, None]
        values = np.concatenate([forest._values for forest in forests])
        roots = np.concatenate([forest._roots + start for forest, start in zip(forests, starts, strict=True)])
        return cls(nodes, values, roots, forests[0].n_features)


def grow_forest(
    features: np.ndarray,
    same: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    depth: int = 6,
    leaf_depth: int = 3,
    n_trees: int = 40,
    min_leaf: float = 2,
    max_features: float = MAX_FEATURES,
    max_cuts: int = MAX_CUTS,
    prune: float = 1.0,
    bag: float = 0.75,
    by_rank: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> tuple[Forest, np.ndarray]:
    """Fit a forest whose score is a log likelihood ratio, or with `by_rank` the paper's rank of a leaf.

    Also returns each pair's mean score from the trees that did not see its group, which is NaN only if
    `bag` or `n_trees` is 1. A weight counts as that many pairs, for `min_leaf`, `prune` and the smoothing.
    `bag` is the share of trees that see a group. Each cut is the best of about `max_cuts` random thresholds
    on each of a random share `max_features` of the features; given every threshold, all the trees would cut
    a strong feature at one place, and their mean would be a step there.

    Leaves are scored on the pairs that shaped them, so deep, lightly pruned trees overstate the ratio.
    Calibrate on the out-of-bag scores before reading it as a probability.
    """
    features, same = np.ascontiguousarray(features, np.float32), np.ascontiguousarray(same, bool)
    weights = np.ones(len(same)) if weights is None else np.ascontiguousarray(weights, np.float64)
    groups = np.arange(len(same)) if groups is None else np.asarray(groups)
    _check_training_pairs(features, same, weights, groups)
    pairs = BinnedPairs(features, same, weights)
    rng = np.random.default_rng(seed)
    bags = draw_bags(groups, n_trees, bag, rng)

    def grow(job: tuple[np.ndarray, np.random.Generator]) -> tuple[Forest, np.ndarray]:
        in_bag, tree_rng = job
        leafrank = TreeLeafRank(
            pairs, tree_rng, depth=leaf_depth, min_leaf=min_leaf, max_features=max_features, max_cuts=max_cuts
        )
        root = grow_tree(bagged_pairs(in_bag, same, weights), leafrank, depth=depth, prune=prune)
        (score_by_rank if by_rank else score_by_log_odds)(root)
        tree = Forest.from_tree(root, features.shape[1])
        return tree, tree.score(features[~in_bag])

    trees, totals = [], np.zeros(len(same))
    grown = map_chunks(grow, zip(bags, rng.spawn(n_trees), strict=True), threads)
    for in_bag, (tree, scores) in zip(bags, grown, strict=True):
        trees.append(tree)
        totals[~in_bag] += scores
    n_out = n_trees - int(bags[:, 0].sum())
    return Forest.join(trees), totals / n_out if n_out else np.full(len(same), np.nan)


def _check_training_pairs(
    features: np.ndarray, same: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> None:
    """Raise InputError unless these can be learned from."""
    if features.ndim != 2 or not features.shape[1]:
        raise InputError(f"The features have shape {features.shape}. Pass one row of numbers for each pair.")
    for name, column in {"labels": same, "weights": weights, "groups": groups}.items():
        if column.shape != (len(features),):
            raise InputError(
                f"The {name} have shape {column.shape}. Pass one for each of {len(features)} pairs."
            )
    if not np.isfinite(features).all():
        row, feature = np.argwhere(~np.isfinite(features))[0]
        raise InputError(f"Feature {feature} of pair {row} is not finite. Mark missing values with a number.")
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        raise InputError(f"The weight of pair {usable.argmin()} is negative or not finite. Pass 0 or more.")
    if not (weights[same].any() and weights[~same].any()):
        raise InputError("The pairs are all of one kind. Pass both same and different pairs.")


def draw_bags(groups: np.ndarray, n_trees: int, bag: float, rng: np.random.Generator) -> np.ndarray:
    """Which pairs each tree sees. Every group is seen equally often, so none lacks an out-of-bag score."""
    if bag == 1 or n_trees == 1:
        return np.ones((n_trees, len(groups)), bool)
    distinct, group_of_pair = np.unique(groups, return_inverse=True)
    seen = np.arange(n_trees) < min(max(round(bag * n_trees), 1), n_trees - 1)
    return rng.permuted(np.tile(seen, (len(distinct), 1)), axis=1).T.take(group_of_pair, axis=1)


def bagged_pairs(in_bag: np.ndarray, same: np.ndarray, weights: np.ndarray) -> Part:
    """The root cell of a tree."""
    rows = np.flatnonzero(in_bag & (weights > 0))
    masses = np.bincount(same[rows], weights[rows], minlength=2)
    return Part(rows.astype(np.int32), float(masses[0]), float(masses[1]))
