"""The losses, the projections and the descent, against plain versions."""

import math

import numpy as np
import pytest
from scipy.optimize import approx_fprime, nnls

from fastid.estimators.descent import descend, project_matrix, project_simplex
from fastid.estimators.losses import LOSSES, TAIL, Loss, balanced, with_ridge


def plain_loss(name, k_s, k_d, distances, same, weights):
    total = 0.0
    for distance, is_same, weight in zip(distances, same, weights, strict=True):
        z = k_s * (distance - 1) if is_same else (k_s if name == "symmetric" else k_d) * (1 - distance)
        if name == "logistic":
            total += weight * math.log1p(math.exp(z))
        else:
            total += weight * (math.exp(z) if z < TAIL else math.exp(TAIL) * (1 + z - TAIL))
    return total


def plain_dykstra(matrix):
    x, p, q = matrix, 0.0, 0.0
    for _ in range(2000):
        values, vectors = np.linalg.eigh(x + p)
        y = vectors @ np.diag(np.maximum(values, 0)) @ vectors.T
        p = x + p - y
        x = np.maximum(y + q, 0)
        q = y + q - x
    return x


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("separated", [False, True])
def test_loss_and_slopes_follow_the_equations(name, separated):
    rng = np.random.default_rng(0)
    same, weights = np.arange(40) < 15, rng.random(40)
    distances = np.where(same, 0.1, 11) + 0.05 * rng.random(40) if separated else rng.uniform(0.1, 3, 40)
    loss = Loss(name, 50, 5, same, weights)
    value, slopes = loss(distances**2)
    assert value == pytest.approx(math.log(plain_loss(name, 50, 5, distances, same, weights)))
    assert slopes == pytest.approx(approx_fprime(distances**2, lambda q: loss(q)[0]), rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("squared", [[0, 0], [1e12, 0], [0, 1e12]])
def test_loss_is_finite_at_the_extremes(name, squared):
    same = np.array([True, False])
    value, slopes = Loss(name, 1000, 1000, same, balanced(same))(np.array(squared, float))
    assert np.isfinite([value, *slopes]).all()


def test_ridge_is_added_inside_the_logarithm():
    def objective(x):
        return with_ridge(x.sum(), np.ones(2), x - 1, 0.3)

    x = np.array([0.2, -0.7])
    assert objective(x)[0] == pytest.approx(math.log(math.exp(x.sum()) + 0.3 * ((x - 1) ** 2).sum()))
    assert objective(x)[1] == pytest.approx(approx_fprime(x, lambda x: objective(x)[0]), abs=1e-6)


@pytest.mark.parametrize("size", [1, 2, 5, 9, 15])
def test_projection_equals_plain_dykstra(size):
    matrix = np.random.default_rng(size).normal(size=(size, size))
    matrix += matrix.T
    assert project_matrix(matrix) == pytest.approx(plain_dykstra(matrix), abs=1e-4)


@pytest.mark.parametrize("max_rounds", [1, 3, 100])
def test_projection_is_valid_even_when_cut_short(max_rounds):
    matrix = project_matrix(np.random.default_rng(0).normal(size=(12, 12)), max_rounds=max_rounds)
    assert matrix.min() >= 0 and (matrix == matrix.T).all()
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12


def test_projection_mends_a_psd_matrix_that_breaks_the_triangle_inequality():
    # q = (a, a), p = (b, b) and the prototype (a, c).
    def filter_bound_is_sound(matrix):
        q_p, q_prototype, p_prototype = (np.sqrt(d @ matrix @ d) for d in np.array([[1, 1], [0, 1], [1, 1]]))
        return abs(q_prototype - p_prototype) <= q_p

    psd = np.array([[1, -0.9], [-0.9, 1]])
    assert not filter_bound_is_sound(psd)
    assert filter_bound_is_sound(project_matrix(psd))


def test_simplex_projection_is_the_nearest_point():
    rows = np.random.default_rng(0).normal(size=(50, 6))
    rows[::2, 4:] = -np.inf
    for row, point in zip(rows, project_simplex(rows), strict=True):
        assert point.min() >= 0 and point.sum() == pytest.approx(1)
        # No move toward a corner comes nearer.
        residual = row - point
        assert residual[point > 0] == pytest.approx(residual.max())


def test_descent_solves_non_negative_least_squares():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(30, 8)) * np.geomspace(1, 20, 8), rng.normal(size=30)
    found = descend(
        lambda x: (((a @ x - b) ** 2).sum(), 2 * a.T @ (a @ x - b)),
        lambda x: np.maximum(x, 0),
        np.ones(8),
        max_steps=500,
        tolerance=1e-12,
    )
    assert found == pytest.approx(nnls(a, b)[0], abs=1e-5)
