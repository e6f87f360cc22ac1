"""Fits log-odds so that each list's probabilities, the chance of nobody among them, fit what was true."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from fastid.learn.pairs import Lists

# A list's label is taken to be arbitrary this often, so that a wrong one cannot pull without bound.
_DOUBT = 1e-4
_MEMORY = 8
_LEAST_GAIN = 0.02  # in log-likelihood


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
    squared = design.multiply(design).T @ (loss.curvatures(offset + design @ start) + 1e-3)
    units = 1 / np.sqrt(squared + spreads**-2.0)  # in which the loss bends about equally along every axis

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        x = point * units
        value, slopes = loss(offset + design @ x)
        return value + float(np.square(x / spreads).sum()) / 2, (design.T @ slopes + x / spreads**2) * units

    return _minimise(objective, start / units, max_steps) * units


def _minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray, max_steps: int
) -> np.ndarray:
    """L-BFGS. SciPy's calls BLAS, whose threads slow it and make the result depend on their number."""
    value, gradient = objective(point)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    for _ in range(max_steps):
        move, shares = -gradient, []
        for step, change, bend in reversed(history):
            shares.append((step * move).sum() / bend)
            move = move - shares[-1] * change
        move = move * (history[-1][2] / np.square(history[-1][1]).sum() if history else 0.05)
        for (step, change, bend), share in zip(history, reversed(shares), strict=True):
            move = move + (share - (change * move).sum() / bend) * step
        for _ in range(20):
            new_value, new_gradient = objective(point + move)
            if new_value <= value + 1e-4 * (gradient * move).sum():
                break
            move = move / 3
        else:
            break
        if (bend := float((move * (new_gradient - gradient)).sum())) > 1e-12:
            history.append((move, new_gradient - gradient, bend))
        point, gradient, gain, value = point + move, new_gradient, value - new_value, new_value
        if gain < _LEAST_GAIN and len(history) > 4:
            break
    return point
