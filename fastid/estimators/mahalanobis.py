"""The metric learner of Hamer & Dupont, as a scikit-learn style estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastid.errors import InputError
from fastid.estimators.descent import chunks, descend, make_valid, project_matrix
from fastid.estimators.estimator import Estimator, check_count, check_labels, check_numbers
from fastid.estimators.losses import Floats, Loss, balanced, check_loss
from fastid.estimators.lowrank import fit_projection


class MahalanobisLearner(Estimator):
    """Learn D = sqrt(dᵀMd) so that one person's pairs fall below D = 1 and other pairs above.

    `pairs` has the shape (n, f), with one distance a field, or (n, 2, f), with two vectors a pair, whose
    coordinates then count as fields. M is PSD and has no negative entry, so D is a metric whenever the
    field distances are. With `rank`, d is the signed difference of two vectors and M = LᵀL.

    Args:
        k_s: How sharply the loss rises as one person's records draw apart.
        k_d: How sharply it rises as two people draw together. A lower value spreads their distances,
            which prunes a search better and separates worse.
        loss: "exponential" (the paper's equation 6), "symmetric" (5) or "logistic" (4). The last two
            have a single sharpness, `k_s`. The two classes always weigh the same.
        rank: The number of rows of L, for embeddings of high dimension.
        max_steps: The most gradient steps to take.
        seed: Chooses the pairs that a fit with `rank` holds out to set its regularisation.

    Attributes:
        matrix_: M, for the vectors as they were given.
        components_: L, of shape (rank, f). Only with `rank`.
    """

    matrix_: Floats
    components_: Floats
    n_features_in_: int

    def __init__(
        self,
        *,
        k_s: float = 20,
        k_d: float = 5,
        loss: str = "exponential",
        rank: int | None = None,
        max_steps: int = 200,
        seed: int = 0,
    ) -> None:
        self.k_s = k_s
        self.k_d = k_d
        self.loss = loss
        self.rank = rank
        self.max_steps = max_steps
        self.seed = seed

    def fit(self, pairs: ArrayLike, same: ArrayLike) -> Self:
        """Learn from pairs labelled True/False, 1/0 or +1/-1, the first meaning one person."""
        check_loss(self.loss, self.k_s, self.k_d)
        check_count("max_steps", self.max_steps, 1)
        check_count("seed", self.seed, 0)
        vectors = _read(pairs, signed=self.rank is not None)
        is_same, classes = check_labels(same, len(vectors))
        k_d = self.k_d if self.loss == "exponential" else self.k_s
        if self.rank is None:
            self.matrix_ = _fit_matrix(vectors, is_same, self.loss, self.k_s, k_d, self.max_steps)
            vars(self).pop("components_", None)
        else:
            check_count("rank", self.rank, 1)
            self.components_ = fit_projection(
                vectors,
                is_same,
                rank=self.rank,
                k_s=self.k_s,
                k_d=k_d,
                loss=self.loss,
                max_steps=self.max_steps,
                seed=self.seed,
            )
            self.matrix_ = self.components_.T @ self.components_
        self.classes_ = classes
        self.n_features_in_ = vectors.shape[1]
        return self

    def distance(self, pairs: ArrayLike) -> Floats:
        """D for each pair."""
        self._check_fitted()
        low_rank = hasattr(self, "components_")
        vectors = _read(pairs, signed=low_rank)
        if vectors.shape[1] != self.n_features_in_:
            raise InputError(
                f"`pairs` has {vectors.shape[1]} columns, but the learner was fitted on "
                f"{self.n_features_in_}. Give the same columns in the same order."
            )
        if low_rank:
            return np.linalg.norm(vectors @ self.components_.T, axis=1)
        return np.sqrt(np.einsum("if,if->i", vectors @ self.matrix_, vectors))

    def decision_function(self, pairs: ArrayLike) -> Floats:
        """1 - D: a score that rises as records agree, and is positive where `predict` says one person."""
        return 1.0 - self.distance(pairs)


def _read(pairs: ArrayLike, *, signed: bool) -> Floats:
    """One row a pair: its signed differences, or its field distances."""
    array = check_numbers(pairs, "pairs")
    if array.ndim == 3 and array.shape[1] == 2:
        differences = array[:, 0] - array[:, 1]
        return differences if signed else np.abs(differences)
    if array.ndim != 2:
        raise InputError(f"`pairs` has the shape {array.shape}. Give (n, f), or (n, 2, f) for two vectors.")
    if not signed and array.min() < 0:
        row, column = np.argwhere(array < 0)[0]
        raise InputError(
            f"Row {row}, column {column} of `pairs` is negative. "
            "Give distances, or pass rank= to learn from signed differences."
        )
    return array


def _fit_matrix(
    vectors: Floats, same: NDArray[np.bool_], name: str, k_s: float, k_d: float, max_steps: int
) -> Floats:
    # In units of the mean distance between different people, one step length suits every field.
    units = vectors[~same].mean(axis=0)
    units = np.where(units > 0, units, vectors.max(axis=0))
    units[units == 0] = 1.0
    runs = chunks(len(units), len(vectors))
    blocks = [np.ascontiguousarray((vectors[run] / units).T) for run in runs]
    loss = Loss(name, k_s, k_d, same, balanced(same))

    def squared(matrix: Floats) -> Floats:
        return np.concatenate([np.einsum("fi,fi->i", matrix @ block, block) for block in blocks])

    def objective(matrix: Floats) -> tuple[float, Floats]:
        value, slopes = loss(squared(matrix))
        gradient = np.zeros_like(matrix)
        for run, block in zip(runs, blocks, strict=True):
            gradient += (block * slopes[run]) @ block.T
        return value, gradient

    start = np.eye(len(units))
    start *= loss.best_scale(squared(start))
    matrix = descend(objective, project_matrix, start, max_steps=max_steps, tolerance=1e-3)
    return make_valid(matrix) / np.outer(units, units)
