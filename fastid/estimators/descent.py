"""Projected gradient descent over the matrices that keep D a metric.

Results do not depend on the number of threads. NumPy's own sums use one, and each product that goes
to BLAS is too small for it to share out.
"""

from collections.abc import Callable

import numpy as np

from fastid.estimators.losses import Floats

Objective = Callable[[Floats], tuple[float, Floats]]

_MEMORY = 10  # steps over which the value has to fall
_MAX_PRODUCT = 2**18  # OpenBLAS keeps a product of up to this many multiplications on one thread


def descend(
    objective: Objective,
    project: Callable[[Floats], Floats],
    start: Floats,
    *,
    max_steps: int,
    tolerance: float = 1e-4,
) -> Floats:
    """The best point found in a convex set, by the spectral projected gradient of Birgin et al.

    `objective` gives a value and its gradient, `project` the nearest point of the set, which must hold
    `start`. The descent ends once twenty steps in a row have gained less than `tolerance` in all.
    """
    point = best = start
    value, gradient = objective(point)
    values, least = [value], [value]
    step = 0.01 * (_norm(point) or 1.0) / (_norm(gradient) or 1.0)
    for count in range(max_steps):
        # A leap far outside the set would be slow to project, and then be cut back anyway.
        step = min(step, (_norm(point) or 1.0) / (_norm(gradient) or 1.0))
        move = project(point - step * gradient) - point
        slope = _dot(gradient, move)
        if not slope < 0:
            break
        # Spectral steps owe their speed to being allowed uphill for a while.
        ceiling = max(values[-_MEMORY:])
        for _ in range(20):
            value, new_gradient = objective(point + move)
            if value <= ceiling + 1e-4 * slope:
                break
            shrink = min(0.5, max(0.1, -0.5 * slope / (value - values[-1] - slope)))
            move, slope = shrink * move, shrink * slope
        else:
            break
        change = new_gradient - gradient
        point, gradient = point + move, new_gradient
        if (curvature := _dot(move, change)) <= 0:
            step *= 4.0
        elif count % 2:
            step = _dot(move, move) / curvature
        else:
            step = curvature / _dot(change, change)
        if value < least[-1]:
            best = point
        values.append(value)
        least.append(min(value, least[-1]))
        if len(least) > 2 * _MEMORY and least[-2 * _MEMORY - 1] - least[-1] < tolerance:
            break
    return best


def project_matrix(matrix: Floats, *, max_rounds: int = 100) -> Floats:
    """The nearest matrix that is PSD and has no negative entry, by Dykstra's alternation.

    The result is in the set even if the rounds run out; it is then only near the nearest.
    """
    target = (matrix + matrix.T) / 2
    # Dykstra's two corrections and his iterate always sum to the target, so one of them is state enough.
    # His round is then a gradient step on that correction, which momentum speeds up.
    lift = ahead = np.zeros_like(target)
    enough = 1e-7 * np.abs(target).max()
    for count in range(max_rounds):
        spectrum, vectors = np.linalg.eigh(target + ahead)
        psd = np.einsum("ik,jk->ij", vectors * np.maximum(spectrum, 0.0), vectors)
        previous, lift = lift, np.maximum(ahead - psd, 0.0)
        if np.abs(lift - ahead).max() <= enough:
            break
        ahead = lift + count / (count + 3) * (lift - previous)
    return make_valid(psd)


def make_valid(matrix: Floats) -> Floats:
    """Mend a nearly valid matrix: exactly symmetric, exactly non-negative, and PSD up to rounding."""
    matrix = np.maximum((matrix + matrix.T) / 2, 0.0)
    return matrix + max(-np.linalg.eigvalsh(matrix)[0], 0.0) * np.eye(len(matrix))


def project_simplex(rows: Floats) -> Floats:
    """For each row, the nearest one that is non-negative and sums to one. An entry of -inf gives 0."""
    sums = np.cumsum(-np.sort(-rows, axis=1), axis=1)
    level = ((sums - 1.0) / np.arange(1, rows.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(rows - level, 0.0)


def chunks(n_fields: int, n_pairs: int) -> list[slice]:
    """Runs of pairs whose product with the matrix stays in the cache and on one thread."""
    size = min(max(_MAX_PRODUCT // n_fields**2, 1), 4096)
    return [slice(first, first + size) for first in range(0, n_pairs, size)]


def _dot(a: Floats, b: Floats) -> float:
    return float((a * b).sum())


def _norm(a: Floats) -> float:
    return _dot(a, a) ** 0.5
