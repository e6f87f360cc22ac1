"""Fits log-odds so that each list's probabilities, the chance of nobody among them, fit what was true."""

from typing import Any

import numpy as np

from fastid.training.pairs import Lists

# A list's label is taken to be arbitrary this often, so that a wrong one cannot pull without bound.
_DOUBT = 1e-4
_LEAST_GAIN = 0.005  # in log-likelihood


class ListLoss:
    """The negative log-likelihood of the lists, in which P(i) = odds[i] / (1 + the list's sum of odds)."""

    def __init__(self, lists: Lists, weights: np.ndarray | None = None) -> None:
        filled = np.diff(lists.starts) > 0
        self._firsts, self._right = lists.starts[:-1][filled], lists.right.astype(float)
        self._list_of = np.repeat(np.arange(len(self._firsts)), np.diff(lists.starts)[filled])
        self._nobody = self._sums(self._right) == 0
        self._weights = np.ones(len(self._firsts)) if weights is None else weights[filled]

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._list_of, values, len(self._firsts))

    def probabilities(self, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each candidate, and of what was true in each list that has candidates."""
        odds = np.exp(np.clip(log_odds, -60, 60))
        totals = 1 + self._sums(odds)
        return odds / totals[self._list_of], (self._sums(odds * self._right) + self._nobody) / totals

    def __call__(self, log_odds: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its gradient."""
        each, truth = self.probabilities(log_odds)
        trust = self._weights * truth / (truth + _DOUBT)
        loss = -float((self._weights * np.log(truth + _DOUBT)).sum())
        return loss, trust[self._list_of] * (each - self._right)

    def curvatures(self, log_odds: np.ndarray) -> np.ndarray:
        each, _ = self.probabilities(log_odds)
        return each * (1 - each) * self._weights[self._list_of]


def fit_linear(
    design: Any, offset: np.ndarray, loss: ListLoss, spreads: np.ndarray, start: np.ndarray, max_steps: int
) -> np.ndarray:
    """The x for which `offset + design @ x` fits best, under a normal prior of mean 0 and these spreads.

    `design` is a SciPy sparse matrix.
    """
    from scipy.optimize import minimize

    squared = design.multiply(design).T @ (loss.curvatures(offset + design @ start) + 1e-3)
    units = 1 / np.sqrt(squared + spreads**-2.0)  # in which the loss bends about equally along every axis

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        x = point * units
        value, slopes = loss(offset + design @ x)
        return value + float(np.square(x / spreads).sum()) / 2, (design.T @ slopes + x / spreads**2) * units

    # SciPy's tolerance is relative to the loss.
    options = {"maxiter": max_steps, "maxcor": 8, "ftol": _LEAST_GAIN / max(objective(start / units)[0], 1.0)}
    return minimize(objective, start / units, jac=True, method="L-BFGS-B", options=options).x * units
