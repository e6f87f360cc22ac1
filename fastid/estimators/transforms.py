"""Learn each field's distance, as a mixture of given metrics, together with the matrix M."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastid.errors import InputError
from fastid.estimators.descent import chunks, descend, make_valid, project_matrix, project_simplex
from fastid.estimators.losses import Floats, Loss, balanced, with_ridge

# The pull toward the start, for each squared unit of change, counted in misjudged pairs.
_MATRIX_RIDGE = 20.0
_MIXTURE_RIDGE = 2.0

# The loss bends far less along a mixture than along M. Descending on mixtures times this evens that out.
_MIXTURE_UNIT = 0.25


class FittedMetric(NamedTuple):
    """D = sqrt(dᵀ · matrix · d), where d[f] = tables[f][level] and tables[f] = mixtures[f] @ bases[f]."""

    matrix: Floats
    mixtures: list[Floats]
    tables: list[Floats]


def fit_metric(
    levels: NDArray[np.uint8],
    same: NDArray[np.bool_],
    bases: Sequence[Floats],
    *,
    weights: Floats | None = None,
    loss: str = "logistic",
    k_s: float = 10.0,
    k_d: float = 10.0,
    start: FittedMetric | None = None,
    max_steps: int = 100,
) -> FittedMetric:
    """Fit a metric that puts one person's pairs below D = 1 and the others above.

    `levels[i, f]` is how pair i compares in field f, as a column of `bases[f]`. Each row of `bases[f]` is
    a metric with values from 0 to 1, so any mixture of them is one too. The classes get equal mass unless
    `weights` says otherwise; only the ratios of the weights matter. The fit begins at `start`, by default
    the additive metric of the Fellegi-Sunter weights, and is drawn toward it where pairs are few.

    The matrix is exactly symmetric and non-negative, and PSD up to rounding.
    """
    same = np.asarray(same, dtype=bool)
    weights = balanced(same) if weights is None else np.asarray(weights, dtype=np.float64)
    _check(levels, same, bases, weights, start)
    used = weights > 0
    n_same, n_different = int((same & used).sum()), int((~same & used).sum())
    if not n_same or not n_different:
        raise InputError("Learning a metric needs pairs of one person and pairs of two people. Give both.")
    levels, same, weights = _collapse(levels[used], same[used], weights[used] / weights.sum())
    problem = _Problem(levels, bases, Loss(loss, k_s, k_d, same, weights))

    if start is None:
        anchor = problem.pack(*_fellegi_sunter(levels, bases, problem.loss, n_same, n_different))
    else:
        anchor = problem.project(problem.pack(start.matrix, start.mixtures))
    # As many pairs of balanced classes would carry the same evidence.
    n_pairs = 4 * n_same * n_different / (n_same + n_different)
    strength = np.full(len(anchor), _MIXTURE_RIDGE / _MIXTURE_UNIT**2 / n_pairs)
    strength[: len(bases) ** 2] = _MATRIX_RIDGE / n_pairs

    def objective(point: Floats) -> tuple[float, Floats]:
        return with_ridge(*problem.evaluate(point), point - anchor, strength)

    matrix, padded = problem.unpack(
        descend(objective, problem.project, anchor, max_steps=max_steps, tolerance=1e-3)
    )
    kept = [np.maximum(row[: len(basis)], 0.0) for row, basis in zip(padded, bases, strict=True)]
    mixtures = [row / row.sum() for row in kept]
    tables = [np.minimum(_mix(row, basis), 1.0) for row, basis in zip(mixtures, bases, strict=True)]
    return FittedMetric(make_valid(matrix), mixtures, tables)


class _Problem:
    """The loss as a function of one vector: M, then the mixtures, padded with zeros to one length."""

    def __init__(self, levels: NDArray[np.uint8], bases: Sequence[Floats], loss: Loss) -> None:
        self.loss = loss
        n_bases, n_levels = np.max([basis.shape for basis in bases], axis=0)
        self._bases = np.zeros((len(bases), n_bases, n_levels))
        self._real = np.zeros((len(bases), n_bases), dtype=bool)
        for field, basis in enumerate(bases):
            self._bases[field, : len(basis), : basis.shape[1]] = basis
            self._real[field, : len(basis)] = True
        cells = levels.T.astype(np.intp) + n_levels * np.arange(len(bases))[:, None]
        self._chunks = chunks(*cells.shape)
        self._cells = [np.ascontiguousarray(cells[:, chunk]) for chunk in self._chunks]
        # Scratch space: fresh arrays of this size would cost more in page faults than in arithmetic.
        self._distances = [np.empty(cell.shape) for cell in self._cells]
        self._squared = np.empty(len(levels))

    def pack(self, matrix: Floats, mixtures: Sequence[Floats]) -> Floats:
        padded = np.zeros(self._real.shape)
        padded[self._real] = np.concatenate(mixtures)
        return np.concatenate([matrix.ravel(), _MIXTURE_UNIT * padded.ravel()])

    def unpack(self, point: Floats) -> tuple[Floats, Floats]:
        n_fields = len(self._real)
        matrix, mixtures = np.split(point, [n_fields**2])
        return matrix.reshape(n_fields, n_fields), mixtures.reshape(n_fields, -1) / _MIXTURE_UNIT

    def project(self, point: Floats) -> Floats:
        matrix, mixtures = self.unpack(point)
        mixtures = project_simplex(np.where(self._real, mixtures, -np.inf))
        return np.concatenate([project_matrix(matrix).ravel(), _MIXTURE_UNIT * mixtures.ravel()])

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        matrix, mixtures = self.unpack(point)
        tables = np.einsum("fb,fbl->fl", mixtures, self._bases)
        parts = list(zip(self._chunks, self._cells, self._distances, strict=True))
        for chunk, cells, distances in parts:
            tables.take(cells, out=distances, mode="wrap")  # "raise" would copy through a buffer
            np.einsum("fi,fi->i", matrix @ distances, distances, out=self._squared[chunk])
        value, slopes = self.loss(self._squared)
        by_matrix, by_cell = np.zeros_like(matrix), np.zeros(tables.size)
        for chunk, cells, distances in parts:
            pulled = distances * slopes[chunk]
            by_matrix += pulled @ distances.T
            by_cell += np.bincount(cells.ravel(), (matrix @ pulled).ravel(), tables.size)
        by_mixture = np.einsum("fbl,fl->fb", self._bases, 2.0 * by_cell.reshape(tables.shape))
        # A shift of a whole mixture leaves the simplex, so it should not count in the step's length.
        by_mixture -= self._real * (by_mixture.sum(axis=1) / self._real.sum(axis=1))[:, None]
        return value, np.concatenate([by_matrix.ravel(), by_mixture.ravel() / _MIXTURE_UNIT])


def _collapse(
    levels: NDArray[np.uint8], same: NDArray[np.bool_], weights: Floats
) -> tuple[NDArray[np.uint8], NDArray[np.bool_], Floats]:
    """One row for all the pairs that have the same levels and label, with the sum of their weights."""
    order = np.lexsort((*levels.T, same))
    levels, same = levels[order], same[order]
    differs = (levels[1:] != levels[:-1]).any(axis=1) | (same[1:] != same[:-1])
    firsts = np.flatnonzero(np.concatenate([[True], differs]))
    return levels[firsts], same[firsts], np.add.reduceat(weights[order], firsts)


def _fellegi_sunter(
    levels: NDArray[np.uint8], bases: Sequence[Floats], loss: Loss, n_same: int, n_different: int
) -> tuple[Floats, list[Floats]]:
    """The rank-one matrix and the mixtures under which D adds up each field's log-odds against a match."""
    amounts = []
    for column, basis in zip(levels.T, bases, strict=True):
        m, u = (np.bincount(column[c], loss.weights[c], basis.shape[1]) for c in (loss.same, ~loss.same))
        amounts.append(_fit_log_odds(basis, m / m.sum(), u / u.sum(), min(n_same, n_different)))
    field_weights = np.array([amount.sum() for amount in amounts])
    total = sum(_mix(a, basis)[column] for a, basis, column in zip(amounts, bases, levels.T, strict=True))
    scale = loss.best_scale(np.square(total)) if np.any(total) else 4.0 / field_weights.sum() ** 2
    return scale * np.outer(field_weights, field_weights), [amount / amount.sum() for amount in amounts]


def _fit_log_odds(basis: Floats, m: Floats, u: Floats, n_pairs: int) -> Floats:
    """Positive amounts of the basis rows whose sum follows log(u / m), up to a constant."""
    seen = (m + u) > 0
    m, u = m + 0.5 / n_pairs, u + 0.5 / n_pairs
    trust = np.where(seen, np.sqrt(m * u), 0.0)
    trust /= trust.sum()
    rows = basis - (basis * trust).sum(axis=1, keepdims=True)
    target = np.log(u / m)
    target -= (target * trust).sum()
    # A field that the pairs say nothing about keeps this much: one nat, shared evenly.
    prior = np.full(len(basis), 1.0 / len(basis))

    def objective(amounts: Floats) -> tuple[float, Floats]:
        error, offset = _mix(amounts, rows) - target, amounts - prior
        value = (trust * error**2).sum() + 1e-4 * (offset**2).sum()
        return float(value), 2.0 * (rows * (trust * error)).sum(axis=1) + 2e-4 * offset

    return descend(objective, lambda amounts: np.maximum(amounts, 0.1 * prior), prior, max_steps=40)


def _mix(amounts: Floats, basis: Floats) -> Floats:
    # Every level is summed in the same order, so levels that tie or rise in each row still do.
    return (amounts[:, None] * basis).cumsum(axis=0)[-1]


def _check(
    levels: NDArray[np.uint8],
    same: NDArray[np.bool_],
    bases: Sequence[Floats],
    weights: Floats,
    start: FittedMetric | None,
) -> None:
    if not len(bases) or levels.shape != (len(same), len(bases)) or weights.shape != same.shape:
        raise ValueError("levels needs one row a label and one column a basis, and weights one entry a label")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("weights must be finite and not negative")
    for field, basis in enumerate(bases):
        if basis.ndim != 2 or not basis.size or not ((basis >= 0) & (basis <= 1)).all():
            raise ValueError(f"bases[{field}] needs rows of distances from 0 to 1")
        if levels[:, field].max(initial=0) >= basis.shape[1]:
            raise ValueError(f"field {field} has a level beyond the columns of its basis")
    if start is not None and [len(row) for row in start.mixtures] != [len(basis) for basis in bases]:
        raise ValueError("start was fitted on other bases")
