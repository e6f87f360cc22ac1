"""The one logistic fit: log-odds under which each list's probabilities, and nobody's, fit the truth."""

from typing import Any

import numpy as np

# A list's label is taken to be arbitrary this often, so that a wrong one cannot pull without bound.
_DOUBT = 1e-4
_LEAST_GAIN = 0.005  # in log-likelihood


class ListLoss:
    """The negative log-likelihood of some lists, in which P(i) = odds[i] / (1 + the list's sum of odds).

    `right` flags the candidates that may be the person, and `nobody` the lists that may lack them: by default
    those with no such candidate. Lists of one make it a logistic regression.
    """

    def __init__(
        self,
        starts: np.ndarray,
        right: np.ndarray,
        weights: np.ndarray | None = None,
        nobody: np.ndarray | None = None,
    ) -> None:
        filled = np.diff(starts) > 0
        self._n_lists, self._right = filled.sum(), right.astype(float)
        self._list_of = np.repeat(np.arange(self._n_lists), np.diff(starts)[filled])
        self._nobody = self._sums(self._right) == 0 if nobody is None else nobody[filled]
        self._weights = np.ones(self._n_lists) if weights is None else weights[filled]

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._list_of, values, self._n_lists)

    def probabilities(self, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each candidate, and of what was true in each list that has candidates."""
        odds = np.exp(np.clip(log_odds, -60, 60))
        totals = 1 + self._sums(odds)
        return odds / totals[self._list_of], (self._sums(odds * self._right) + self._nobody) / totals

    def __call__(self, log_odds: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its gradient."""
        each, truth = self.probabilities(log_odds)
        trust = self._weights / (truth + _DOUBT)
        loss = -float((self._weights * np.log(truth + _DOUBT)).sum())
        return loss, trust[self._list_of] * each * (truth[self._list_of] - self._right)

    def curvatures(self, log_odds: np.ndarray) -> np.ndarray:
        each, _ = self.probabilities(log_odds)
        return each * (1 - each) * self._weights[self._list_of]


def fit_linear(
    design: Any,
    offset: np.ndarray | float,
    loss: ListLoss,
    spreads: np.ndarray,
    start: np.ndarray | None = None,
    max_steps: int = 100,
    basis: Any = None,
) -> np.ndarray:
    """The x for which `offset + design @ x` fits best, under a normal prior of mean 0 and these spreads.

    `design` is an array, which may be sparse. With a `basis`, it stands for `design @ basis`.
    """
    from scipy.optimize import minimize
    from scipy.sparse import eye_array

    start = np.zeros(len(spreads)) if start is None else start
    basis = eye_array(len(spreads), format="csr") if basis is None else basis
    design_t, basis_t = design.T, basis.T
    squared = basis_t @ ((design**2).T @ (loss.curvatures(offset + design @ (basis @ start)) + 1e-3))
    units = 1 / np.sqrt(squared + spreads**-2.0)  # in which the loss bends about equally along every axis

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        x = point * units
        value, slopes = loss(offset + design @ (basis @ x))
        gradient = basis_t @ (design_t @ slopes) + x / spreads**2
        return value + float(np.square(x / spreads).sum()) / 2, gradient * units

    # SciPy's tolerance is relative to the loss.
    options = {"maxiter": max_steps, "maxcor": 8, "ftol": _LEAST_GAIN / max(objective(start / units)[0], 1.0)}
    return minimize(objective, start / units, jac=True, method="L-BFGS-B", options=options).x * units
