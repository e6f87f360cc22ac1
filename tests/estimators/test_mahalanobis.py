"""The public metric learner, in its full and its low-rank form."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.validation import check_is_fitted

from fastid.errors import InputError
from fastid.estimators.losses import LOSSES, Loss, balanced
from fastid.estimators.lowrank import _Pairs, fit_projection
from fastid.estimators.mahalanobis import MahalanobisLearner
from fastid.events import listen


def field_distances(n, seed=0):
    rng = np.random.default_rng(seed)
    same = np.arange(n) < n // 2
    alike = rng.poisson([0.4, 0.5, 0.3, 0.05], (n, 4))
    unlike = rng.poisson([6, 5, 3, 0.7], (n, 4))
    return np.where(same[:, None], alike, unlike).astype(float), same


def embeddings(n, *, n_telling, nuisance, seed=0):
    """Differences in 128 dimensions: people differ in some, and eight vary for everybody."""
    rng = np.random.default_rng(seed)
    same = np.arange(n) % 2 == 0
    differences = rng.normal(size=(n, 128))
    differences[~same, :n_telling] *= 1 + 2.5 / np.sqrt(n_telling)
    differences[:, -8:] *= nuisance
    return differences @ np.linalg.qr(np.random.default_rng(9).normal(size=(128, 128)))[0], same


@pytest.mark.parametrize("name", LOSSES)
def test_fit_reaches_the_minimum_that_scipy_finds(name):
    vectors, same = field_distances(2000)
    learner = MahalanobisLearner(loss=name).fit(vectors, same)
    loss = Loss(name, 20, 5 if name == "exponential" else 20, same, balanced(same))
    # Up to four fields, the valid matrices are exactly the BBᵀ with B non-negative.
    reference = minimize(
        lambda b: loss(np.square(vectors @ b.reshape(4, 4)).sum(axis=1))[0],
        0.2 * np.eye(4).ravel() + 0.05,
        bounds=[(0, None)] * 16,
    )
    assert loss(learner.distance(vectors) ** 2)[0] == pytest.approx(reference.fun, abs=0.005)
    assert learner.matrix_.min() >= 0 and (learner.matrix_ == learner.matrix_.T).all()
    assert np.linalg.eigvalsh(learner.matrix_)[0] > -1e-12


def test_matrix_applies_to_the_callers_units():
    vectors, same = field_distances(2000)
    stretched = vectors * [1024, 1, 1 / 512, 8]
    matrix = MahalanobisLearner().fit(stretched, same).matrix_
    expected = MahalanobisLearner().fit(vectors, same).distance(vectors)
    assert np.sqrt(((stretched @ matrix) * stretched).sum(axis=1)) == pytest.approx(expected)


def test_learned_distance_obeys_the_triangle_inequality():
    # One person's two fields err together, which a merely PSD matrix would answer with a negative entry.
    rng = np.random.default_rng(0)
    same = np.arange(2000) < 1000
    vectors = rng.random((2000, 2))
    vectors[same, 1] = vectors[same, 0]
    learner = MahalanobisLearner().fit(vectors, same)
    points = rng.random((40, 2))
    d = learner.distance([(a, b) for a in points for b in points]).reshape(40, 40)
    assert (d[:, None, :] <= d[:, :, None] + d[None, :, :] + 1e-12).all()


def test_lower_k_d_spreads_the_distances_of_different_people():
    # The first field always keeps strangers a little apart. The second mostly keeps them far apart.
    rng = np.random.default_rng(0)
    same = np.arange(20000) < 10000
    alike = rng.random((20000, 2))
    unlike = np.c_[rng.normal(1.6, 0.15, 20000), rng.exponential(10, 20000)]
    vectors = np.where(same[:, None], alike, unlike)
    spreads = []
    for k_d in (20, 5, 1):
        d = MahalanobisLearner(k_d=k_d).fit(vectors, same).distance(vectors)
        spreads.append(d[~same].std() / np.quantile(d[same], 0.999))
    assert 1.2 * spreads[0] < spreads[1] < spreads[2] / 1.2


@pytest.mark.parametrize("loss", LOSSES)
def test_wrong_labels_do_not_take_over(loss):
    vectors, same = field_distances(20000)
    wrong = same ^ (np.arange(20000) % 1000 == 0)
    learner = MahalanobisLearner(loss=loss).fit(vectors, wrong)
    assert (learner.predict(vectors) == same).mean() > 0.985


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize("n", [2, 200])
def test_separable_and_constant_pairs_give_a_finite_model(rank, n):
    same = np.arange(n) < n // 2
    separable = np.c_[~same, np.zeros(n), np.ones(n)]
    assert (MahalanobisLearner(rank=rank).fit(separable, same).predict(separable) == same).all()
    assert np.isfinite(MahalanobisLearner(rank=rank).fit(np.zeros((n, 3)), same).matrix_).all()


@pytest.mark.parametrize("labels", [(False, True), (0, 1), (-1, 1)])
def test_answers_come_in_the_callers_labels(labels):
    vectors, same = field_distances(1000)
    given = np.array(labels)[same.astype(int)]
    learner = MahalanobisLearner().fit(vectors, given)
    assert (learner.predict(vectors) == given).mean() > 0.98
    flipped = np.r_[given[:50][::-1], given[50:][::-1]]
    expected = roc_auc_score(flipped, learner.decision_function(vectors))
    assert learner.score(vectors, flipped) == pytest.approx(expected)


@pytest.mark.parametrize("scoring", [None, "roc_auc", "accuracy"])
def test_works_inside_scikit_learn(scoring):
    pipeline = make_pipeline(MaxAbsScaler(), clone(MahalanobisLearner(k_s=10)))
    grid = {"mahalanobislearner__k_d": [2, 10]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring=scoring, error_score="raise")
    search.fit(*field_distances(600))
    assert search.best_score_ > 0.97
    check_is_fitted(search.best_estimator_)
    assert repr(search.best_estimator_[-1]).startswith("MahalanobisLearner(k_s=10, k_d=")


@pytest.mark.parametrize(
    ("options", "pairs", "same", "message"),
    [
        ({}, [[0, 1], [1, np.nan]], [1, 0], "Row 1, column 1 .* missing"),
        ({}, [[0, 1], [-1, 1]], [1, 0], "Row 1, column 0 .* negative"),
        ({}, [["a"], ["b"]], [1, 0], "real numbers"),
        ({}, [[0], [1, 2]], [1, 0], "one length"),
        ({}, [0, 1], [1, 0], "shape"),
        ({}, np.zeros((2, 3, 4)), [1, 0], "shape"),
        ({}, [[0], [1]], [1, 0, 1], "one label for each"),
        ({}, [[0], [1]], [1, 2], "Row 1 of `same`"),
        ({}, [[0], [1]], [1, 1], "only one class"),
        ({"loss": "hinge"}, [[0], [1]], [1, 0], "no loss 'hinge'"),
        ({"k_d": 0}, [[0], [1]], [1, 0], "k_d is 0"),
        ({"rank": 2}, [[0], [1]], [1, 0], "rank is 2"),
        ({"rank": 0.5}, [[0], [1]], [1, 0], "whole number"),
    ],
)
def test_bad_input_gets_a_clear_error(options, pairs, same, message):
    with pytest.raises(InputError, match=message):
        MahalanobisLearner(**options).fit(pairs, same)


def test_misuse_gets_a_clear_error():
    with pytest.raises(InputError, match="not fitted"):
        MahalanobisLearner().predict([[0]])
    with pytest.raises(InputError, match="no parameter 'k'"):
        MahalanobisLearner().set_params(k=1)
    with pytest.raises(InputError, match="has 2 columns"):
        MahalanobisLearner().fit([[0], [1]], [1, 0]).distance([[0, 1]])


def test_low_rank_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    pairs = _Pairs(rng.normal(size=(50, 5)), np.arange(50) < 20, partial(Loss, "exponential", 8, 4))
    projection = 0.3 * rng.normal(size=(2, 5))
    expected = approx_fprime(projection.ravel(), lambda flat: pairs.evaluate(flat.reshape(2, 5))[0])
    assert pairs.evaluate(projection)[1].ravel() == pytest.approx(expected, abs=1e-5)


def test_low_rank_form_ignores_nuisance_directions():
    learner = MahalanobisLearner(rank=16).fit(*embeddings(2000, n_telling=16, nuisance=6))
    differences, same = embeddings(4000, n_telling=16, nuisance=6, seed=1)
    assert roc_auc_score(same, -np.linalg.norm(differences, axis=1)) < 0.6
    assert learner.score(differences, same) > 0.92
    assert (learner.predict(differences) == same).mean() > 0.8
    assert learner.components_.shape == (16, 128)
    pairs = np.stack([differences + 1, np.ones_like(differences)], axis=1)
    by_matrix = np.sqrt(((differences @ learner.matrix_) * differences).sum(axis=1))
    assert learner.distance(pairs) == pytest.approx(by_matrix)


def test_full_rank_is_no_worse_where_euclidean_distance_is_best():
    projection = fit_projection(*embeddings(2000, n_telling=128, nuisance=1), rank=128)
    differences, same = embeddings(4000, n_telling=128, nuisance=1, seed=1)
    learned, plain = (
        roc_auc_score(same, -np.linalg.norm(rows, axis=1))
        for rows in (differences @ projection.T, differences)
    )
    assert learned > plain - 0.002


def test_too_low_a_rank_is_reported():
    events = []
    with listen(events.append):
        fit_projection(*embeddings(1000, n_telling=128, nuisance=1), rank=4)
    assert "Raise the rank" in events[0].text


def test_refit_without_rank_forgets_the_components():
    vectors, same = field_distances(200)
    learner = MahalanobisLearner(rank=2).fit(vectors, same).set_params(rank=None).fit(vectors, same)
    assert (learner.distance(vectors) == MahalanobisLearner().fit(vectors, same).distance(vectors)).all()
