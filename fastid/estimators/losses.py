"""The losses of Hamer & Dupont, which pull one person's pairs below D = 1 and push the others above."""

import math
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from fastid.errors import InputError

Floats = NDArray[np.float64]

LOSSES = ("logistic", "symmetric", "exponential")  # equations 4, 5 and 6

# The exponential goes on as a straight line from here, so no wrong label pulls with more than
# e² times the force of a pair on the threshold.
TAIL = 2.0

# Added under the root, whose slope is infinite at zero.
_ROOT_GUARD = 1e-12


def check_loss(name: str, k_s: float, k_d: float) -> None:
    if name not in LOSSES:
        raise InputError(f"There is no loss {name!r}. Choose from {', '.join(LOSSES)}.")
    for option, value in (("k_s", k_s), ("k_d", k_d)):
        if not isinstance(value, Real) or not 0 < value < math.inf:
            raise InputError(f"{option} is {value!r}. Give a positive number.")


def balanced(same: NDArray[np.bool_]) -> Floats:
    """Weights that give each class a mass of one half."""
    n_same = int(same.sum())
    return np.where(same, 0.5 / max(n_same, 1), 0.5 / max(len(same) - n_same, 1))


class Loss:
    """A loss over fixed pairs with positive weights, as a function of their squared distances."""

    def __init__(self, name: str, k_s: float, k_d: float, same: NDArray[np.bool_], weights: Floats) -> None:
        check_loss(name, k_s, k_d)
        self.same = same
        self.weights = weights
        self._logistic = name == "logistic"
        self._sharpness = np.where(same, float(k_s), -float(k_s if name == "symmetric" else k_d))
        self._pull = 0.5 * weights * self._sharpness

    def __call__(self, squared: Floats) -> tuple[float, Floats]:
        """The logarithm of the loss, and its derivative by each squared distance."""
        distances = np.sqrt(np.maximum(squared, 0.0) + _ROOT_GUARD)
        excess = self._sharpness * (distances - 1.0)
        worst = float(excess.max())
        # Below -40 the logistic loss equals the exponential to the last bit.
        if self._logistic and worst > -40.0:
            shift = 0.0
            odds = np.exp(np.clip(excess, -200.0, 40.0))
            terms = np.log1p(odds) + np.maximum(excess - 40.0, 0.0)
            slopes = odds / (1.0 + odds)
        else:
            shift = min(worst, TAIL)
            # The floor keeps subnormal numbers, which are slow, out of the gradient.
            slopes = np.exp(np.clip(excess - shift, -200.0, 0.0))
            terms = slopes * (1.0 + np.maximum(excess - TAIL, 0.0))
        total = float((self.weights * terms).sum())
        slopes *= self._pull
        slopes /= distances * total
        return shift + math.log(total), slopes

    def best_scale(self, squared: Floats) -> float:
        """Roughly the factor on the squared distances that gives the least loss."""
        distances = np.sqrt(np.maximum(squared, 0.0))
        middle = np.mean([np.average(distances[c], weights=self.weights[c]) for c in (self.same, ~self.same)])
        if not middle > 0:
            return 1.0
        # A bounded search, since on separable pairs the loss can fall for ever.
        scale = float(middle) ** -2
        least = self(scale * squared)[0]
        for factor in (3.0, 1.8, 1.35, 1.15, 1.07):
            for trial in (scale * factor, scale / factor):
                if (value := self(trial * squared)[0]) < least:
                    least, scale = value, trial
                    break
        return scale


def with_ridge(
    log_loss: float, gradient: Floats, offset: Floats, strength: Floats | float
) -> tuple[float, Floats]:
    """Turn log(loss) and its gradient into log(loss + Σ strength · offset²) and its gradient.

    The penalty goes inside the logarithm so that it prevails once the pairs are separated.
    """
    pull = strength * offset
    penalty = float((pull * offset).sum()) + 1e-30
    value = float(np.logaddexp(log_loss, math.log(penalty)))
    return value, math.exp(log_loss - value) * gradient + 2.0 * math.exp(-value) * pull
