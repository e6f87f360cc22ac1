"""The joint fit of field transforms and the matrix."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from fastid.errors import InputError
from fastid.estimators.losses import LOSSES, Loss, balanced
from fastid.estimators.transforms import _Problem, fit_metric

MISSING = 5  # levels 0 to 4 count edits
BASIS = np.array([[*np.minimum(np.arange(5), cap) / cap, gap] for cap in (1, 2, 4) for gap in (0.5, 1)])
BASES = [BASIS, BASIS, BASIS[:3], BASIS, BASIS]


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    same = np.arange(n) % 3 == 0
    alike = rng.choice(6, (n, 5), p=[0.7, 0.17, 0.03, 0.01, 0.04, 0.05])
    unlike = rng.choice(6, (n, 5), p=[0.1, 0.02, 0.08, 0.15, 0.6, 0.05])
    unlike[rng.random(n) < 0.3, :2] = 0  # relatives share two fields at once
    return np.where(same[:, None], alike, unlike).astype(np.uint8), same


def distances(metric, levels):
    d = np.stack([table[column] for table, column in zip(metric.tables, levels.T, strict=True)], axis=1)
    return np.sqrt(((d @ metric.matrix) * d).sum(axis=1))


def error_rate(metric, levels, same):
    return balanced(same)[(distances(metric, levels) < 1) != same].sum()


def assert_valid(metric, bases):
    assert metric.matrix.min() >= 0 and (metric.matrix == metric.matrix.T).all()
    assert np.linalg.eigvalsh(metric.matrix)[0] > -1e-12
    for mixture, table, basis in zip(metric.mixtures, metric.tables, bases, strict=True):
        assert mixture.min() >= 0 and mixture.sum() == pytest.approx(1)
        assert table == pytest.approx(mixture @ basis) and table.max() <= 1


@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_equals_finite_differences(loss):
    levels, same = sample(5000)
    problem = _Problem(levels, BASES, Loss(loss, 8, 4, same, balanced(same)))
    rng = np.random.default_rng(0)

    def random_point():
        root = rng.random((5, 5)) / 4
        return problem.pack(root @ root.T, [rng.dirichlet(np.ones(len(basis))) for basis in BASES])

    point = random_point()
    moves = np.array([random_point() - point for _ in range(8)])
    expected = approx_fprime(np.zeros(8), lambda t: problem.evaluate(point + t @ moves)[0])
    assert moves @ problem.evaluate(point)[1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_fit_improves_on_its_rank_one_start(loss):
    start = fit_metric(*sample(20000), BASES, loss=loss, max_steps=0)
    fitted = fit_metric(*sample(20000), BASES, loss=loss)
    assert_valid(fitted, BASES)
    assert np.linalg.matrix_rank(start.matrix, tol=1e-9) == 1
    test = sample(50000, seed=1)
    assert error_rate(fitted, *test) < error_rate(start, *test) < 0.05


def test_fitted_distance_obeys_the_triangle_inequality():
    metric = fit_metric(*sample(3000), BASES)
    records = np.random.default_rng(0).integers(-1, 6, (60, 5))  # -1 is missing
    a, b = np.array(list(itertools.product(records, repeat=2))).transpose(1, 0, 2)
    levels = np.where((a < 0) | (b < 0), MISSING, np.minimum(abs(a - b), 4))
    d = distances(metric, levels).reshape(60, 60)
    assert (d[:, None, :] <= d[:, :, None] + d[None, :, :] + 1e-12).all()


def test_weights_are_used_as_given():
    levels, same = sample(5000)
    rates = [
        (distances(fit_metric(levels, same, BASES, weights=np.where(same, w, 1.0)), levels)[~same] < 1).mean()
        for w in (0.1, 10)
    ]
    assert 3 * rates[0] < rates[1]


def test_pairs_without_weight_change_nothing():
    levels, same = sample(2000)
    weights = np.r_[np.ones(1000), np.zeros(1000)]
    expected = fit_metric(levels[:1000], same[:1000], BASES, weights=weights[:1000])
    assert (fit_metric(levels, same, BASES, weights=weights).matrix == expected.matrix).all()


def test_fit_begins_at_the_given_start():
    start = fit_metric(*sample(2000), BASES)
    again = fit_metric(*sample(2000, seed=1), BASES, start=start, max_steps=0)
    assert again.matrix == pytest.approx(start.matrix)
    assert np.array(again.tables) == pytest.approx(np.array(start.tables))


@pytest.mark.parametrize("loss", LOSSES)
def test_one_wrong_label_in_a_hundred_costs_little(loss):
    levels, same = sample(20000)
    wrong = same ^ (np.random.default_rng(1).random(len(same)) < 0.01)
    clean, noisy = (fit_metric(levels, labels, BASES, loss=loss) for labels in (same, wrong))
    test = sample(50000, seed=1)
    assert error_rate(noisy, *test) < error_rate(clean, *test) + 0.01


@pytest.mark.parametrize("loss", LOSSES)
def test_constant_missing_and_duplicated_fields_do_no_harm(loss):
    def padded(levels, same):
        extra = np.full((len(same), 2), [0, MISSING], np.uint8)
        return np.c_[levels, extra, levels[:, 0]], same

    metric = fit_metric(*padded(*sample(5000)), BASES + [BASIS] * 3, loss=loss)
    assert_valid(metric, BASES + [BASIS] * 3)
    plain, test = fit_metric(*sample(5000), BASES, loss=loss), sample(20000, seed=1)
    assert error_rate(metric, *padded(*test)) < error_rate(plain, *test) + 0.005


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n", [2, 20, 20000])
def test_separable_pairs_leave_every_useful_field_a_weight(loss, n):
    levels, same = sample(n)
    levels[:, 0] = np.where(same, 0, 4)  # this field alone would do
    metric = fit_metric(levels, same, BASES, loss=loss)
    assert_valid(metric, BASES)
    assert error_rate(metric, levels, same) == 0
    field_weights = np.sqrt(np.diag(metric.matrix))
    assert field_weights[2:].min() > 0.02 * field_weights.max()


@pytest.mark.parametrize("level", [0, 4, MISSING])
def test_pairs_that_all_look_alike_give_a_valid_metric(level):
    metric = fit_metric(np.full((10, 1), level, np.uint8), np.arange(10) < 5, [BASIS])
    assert_valid(metric, [BASIS])
    assert metric.matrix[0, 0] > 0


def test_bad_input_is_refused():
    levels, same = sample(30)
    with pytest.raises(InputError, match="two people"):
        fit_metric(levels, np.ones(30, bool), BASES)
    with pytest.raises(ValueError, match="beyond the columns"):
        fit_metric(levels + 3, same, BASES)
    with pytest.raises(ValueError, match="not negative"):
        fit_metric(levels, same, BASES, weights=-np.ones(30))


FIT_AND_HASH = """
import hashlib
import numpy as np
from fastid.estimators.mahalanobis import MahalanobisLearner
from fastid.estimators.transforms import fit_metric

rng, digest = np.random.default_rng(0), hashlib.sha256()
basis = np.array([np.minimum(np.arange(6), cap) / cap for cap in (1, 3, 5)])
for n, n_fields in [(30000, 1), (30000, 9), (3000, 40)]:
    same = rng.random(n) < 0.3
    levels = rng.binomial(5, np.where(same, 0.3, 0.4)[:, None], (n, n_fields)).astype(np.uint8)
    metric = fit_metric(levels, same, [basis] * n_fields, max_steps=5)
    for array in (metric.matrix, *metric.tables, MahalanobisLearner(max_steps=5).fit(levels, same).matrix_):
        digest.update(array.tobytes())
print(digest.hexdigest())
"""


def test_blas_threads_change_no_bit():
    def fit(threads):
        names = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
        env = os.environ | dict.fromkeys(names, threads)
        return subprocess.check_output([sys.executable, "-c", FIT_AND_HASH], env=env)

    assert fit("1") == fit("4")
