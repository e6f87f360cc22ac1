"""Similarity TreeRank (Clémençon & Vogel) as a learner with scikit-learn's conventions."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastid.errors import InputError
from fastid.estimators.estimator import Estimator, check_count, check_labels, check_numbers
from fastid.estimators.forest import MAX_CUTS, MAX_FEATURES, Forest, grow_forest
from fastid.estimators.leafrank import N_BINS

if TYPE_CHECKING:
    from fastid.estimators.leafrank_network import NetworkForest

_MAX_DEPTH = 50  # a leaf's rank takes one bit of a float a level
_MAX_VALUE = 1e38  # sums and differences must fit float32


class SimilarityTreeRank(Estimator):
    """Learns a symmetric similarity that optimises the ROC curve. The defaults give the paper's one tree.

    Args:
        depth: How many times over the pairs are divided into a better and a worse part.
        leaf_depth: The depth of the decision tree that makes each division. 1 is a stump.
        n_trees: One tree sees every pair and scores by the rank of its leaves. Several are bagged and
            randomised, and average their leaves' log likelihood ratios.
        leafrank: "tree", or "network" to make each division with a small neural network.
        hidden: The width of that network's two hidden layers.
        min_leaf: The fewest training pairs on either side of a cut.
        prune: The log-likelihood that a subtree must gain for each of its cuts. 0 prunes nothing.
        bag: The share of the trees that see each pair, if there are several.
        max_features: The share of features tried at each cut. By default all for one tree, else 0.3.
        seed: The same seed gives the same model, whatever `threads` is.
        threads: How many trees grow at once. By default one a core.
    """

    def __init__(
        self,
        *,
        depth: int = 3,
        leaf_depth: int = 1,
        n_trees: int = 1,
        leafrank: str = "tree",
        hidden: int = 64,
        min_leaf: int = 1,
        prune: float = 0.0,
        bag: float = 0.75,
        max_features: float | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.depth = depth
        self.leaf_depth = leaf_depth
        self.n_trees = n_trees
        self.leafrank = leafrank
        self.hidden = hidden
        self.min_leaf = min_leaf
        self.prune = prune
        self.bag = bag
        self.max_features = max_features
        self.seed = seed
        self.threads = threads

    def fit(self, pairs: ArrayLike, same: ArrayLike) -> Self:
        """Learn from pairs of vectors, of shape (n, 2, d), or symmetric pair features, of shape (n, f)."""
        self._check_params()
        pairs = _check_pairs(pairs)
        is_same, classes = check_labels(same, len(pairs))
        alone = self.n_trees == 1
        shared = ("depth", "n_trees", "min_leaf", "prune", "bag", "seed", "threads")
        options: dict[str, Any] = {name: getattr(self, name) for name in shared} | {"by_rank": alone}
        self._forest: Forest | NetworkForest
        if self.leafrank == "network":
            from fastid.estimators import leafrank_network

            self._forest = leafrank_network.NetworkForest(pairs, is_same, hidden=self.hidden, **options)
        else:
            self._forest, _ = grow_forest(
                symmetric_features(pairs),
                is_same,
                leaf_depth=self.leaf_depth,
                max_features=self.max_features or (1.0 if alone else MAX_FEATURES),
                max_cuts=N_BINS if alone else MAX_CUTS,
                **options,
            )
        self._pair_shape = pairs.shape[1:]
        self.classes_ = classes
        self.n_features_in_ = pairs.shape[1]
        return self

    def decision_function(self, pairs: ArrayLike) -> np.ndarray:
        """Each pair's similarity. It is positive where same pairs are denser than different ones."""
        self._check_fitted()
        pairs = _check_pairs(pairs)
        if pairs.shape[1:] != self._pair_shape:
            raise InputError(
                f"Each pair has the shape {pairs.shape[1:]}. Give {self._pair_shape}, as in fit."
            )
        return self._forest.score(symmetric_features(pairs) if isinstance(self._forest, Forest) else pairs)

    def _check_params(self) -> None:
        if self.leafrank not in ("tree", "network"):
            raise InputError(f"leafrank is {self.leafrank!r}. Pass 'tree' or 'network'.")
        for name in ("depth", "leaf_depth"):
            check_count(name, getattr(self, name), 1, _MAX_DEPTH)
        for name in ("n_trees", "hidden", "min_leaf"):
            check_count(name, getattr(self, name), 1)
        check_count("seed", self.seed, 0)
        if not (isinstance(self.prune, Real) and 0 <= self.prune < math.inf):
            raise InputError(f"prune is {self.prune!r}. Pass a finite number from 0 up.")
        shares = {"bag": self.bag, "max_features": 1 if self.max_features is None else self.max_features}
        for name, share in shares.items():
            if not (isinstance(share, Real) and 0 < share <= 1):
                raise InputError(f"{name} is {share!r}. Pass a share above 0 and at most 1.")


def symmetric_features(pairs: np.ndarray) -> np.ndarray:
    """u = |x − x′|/√2, then v = (x + x′)/√2. Pair features pass through."""
    if pairs.ndim == 2:
        return pairs
    first, second = pairs[:, 0], pairs[:, 1]
    return np.hstack([np.abs(first - second), first + second]) / math.sqrt(2)


def _check_pairs(pairs: ArrayLike) -> np.ndarray:
    array = check_numbers(pairs, "pairs")
    if array.shape[1:-1] not in ((), (2,)):
        raise InputError(f"`pairs` has the shape {array.shape}. Give (n, 2, d) vectors or (n, f) features.")
    if max(array.max(), -array.min()) > _MAX_VALUE:
        row = np.unravel_index(np.abs(array).argmax(), array.shape)[0]
        raise InputError(
            f"Row {row} of `pairs` holds a number beyond ±{_MAX_VALUE:g}. Scale the values down."
        )
    return array
