"""SimilarityTreeRank against a plain twin, the paper's identities and scikit-learn."""

from fractions import Fraction
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastid.errors import InputError
from fastid.estimators.cells import grow_tree, score_by_rank
from fastid.estimators.forest import Forest, bagged_pairs
from fastid.estimators.leafrank import BinnedPairs, TreeLeafRank
from fastid.estimators.leafrank_network import Network, divide_by_network
from fastid.estimators.treerank import SimilarityTreeRank, symmetric_features

VARIANTS = [
    {},
    {"n_trees": 8, "leaf_depth": 3, "prune": 1},
    {"leafrank": "network", "hidden": 16, "depth": 2},
    {"leafrank": "network", "hidden": 16, "depth": 1, "n_trees": 3},
]


def vector_pairs(n, seed=0):
    rng = np.random.default_rng(seed)
    same = rng.random(n) < 0.4
    people = rng.normal(size=(n, 2, 3))
    people[same, 1] = people[same, 0]
    return 100 + people + 0.25 * rng.normal(size=people.shape), same


def plain_treerank(features, same, depth, leaf_depth):
    """The poster's algorithm in exact arithmetic: the score 2^D − k of each training pair."""

    def shares(rows):
        n_same = sum(same[row] for row in rows)
        return Fraction(len(rows) - n_same, same.count(False)), Fraction(n_same, same.count(True))

    def better_part(rows, levels, alpha, beta):
        def gain(part):
            return alpha * shares(part)[1] - beta * shares(part)[0]

        def merit(part):
            if levels == 1:
                return max(gain(part), 0)
            return gain(part) ** 2 / (alpha * shares(part)[1] + beta * shares(part)[0])

        cuts = [
            ([row for row in rows if column[row] <= value], [row for row in rows if column[row] > value])
            for column in features.T.tolist()
            for value in sorted({column[row] for row in rows})[:-1]
        ]
        if levels and cuts and alpha and beta:
            best = max(cuts, key=lambda sides: sum(map(merit, sides)))
            if sum(map(merit, best)) > merit(rows):
                return [row for side in best for row in better_part(side, levels - 1, alpha, beta)]
        return rows if gain(rows) > 0 else []

    cells = [list(range(len(same)))]
    for _ in range(depth):
        halves = [(cell, better_part(cell, leaf_depth, *shares(cell))) for cell in cells]
        cells = [part for cell, better in halves for part in (better, sorted(set(cell) - set(better)))]
    scores = {row: 2**depth - k for k, cell in enumerate(cells) for row in cell}
    return [scores[row] for row in range(len(same))]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 10**6), st.integers(2, 70), st.integers(1, 4), st.integers(1, 3))
def test_one_tree_ranks_as_the_plain_algorithm_does(seed, n, depth, leaf_depth):
    rng = np.random.default_rng(seed)
    features = rng.integers(0, [2, 5, 12], (n, 3))
    same = rng.random(n) < 0.2 + features[:, 1] / 10
    same[:2] = True, False
    scores = (
        SimilarityTreeRank(depth=depth, leaf_depth=leaf_depth).fit(features, same).decision_function(features)
    )
    assert np.array_equal(
        rankdata(scores), rankdata(plain_treerank(features, same.tolist(), depth, leaf_depth))
    )


@pytest.mark.parametrize("leaf_depth", [1, 3])
def test_each_split_raises_the_training_auc_by_half_its_lambda(leaf_depth):
    pairs, same = vector_pairs(800)
    features, weights = symmetric_features(pairs).astype(np.float32), np.random.default_rng(0).random(800)
    leafrank = TreeLeafRank(
        BinnedPairs(features, same, weights), np.random.default_rng(0),
        depth=leaf_depth, min_leaf=1, max_features=1, max_cuts=256,
    )  # fmt: skip
    root = grow_tree(bagged_pairs(np.ones(800, bool), same, weights), leafrank, depth=4, prune=0)
    score_by_rank(root)

    def auc():
        return roc_auc_score(same, Forest.from_tree(root, 6).score(features), sample_weight=weights)

    def undo_splits(cell):
        if not cell.children:
            return 0
        n_undone, better = sum(map(undo_splits, cell.children)), cell.children[0]
        gain = (cell.different * better.same - cell.same * better.different) / (root.same * root.different)
        with_split = auc()
        cell.rule, cell.children = None, ()
        assert gain > 0
        assert with_split - auc() == pytest.approx(gain / 2, abs=1e-12)
        return n_undone + 1

    assert undo_splits(root) >= 6
    assert auc() == 0.5


@pytest.mark.parametrize("options", VARIANTS)
def test_learns_a_symmetric_similarity_whatever_the_threads(options):
    (pairs, same), (test, test_same) = vector_pairs(1000), vector_pairs(1000, seed=1)
    learner = SimilarityTreeRank(threads=1, **options).fit(pairs, same)
    scores = learner.decision_function(test)
    assert np.array_equal(scores, learner.decision_function(test[:, ::-1]))
    assert np.array_equal(
        scores, clone(learner).set_params(threads=3).fit(pairs, same).decision_function(test)
    )
    assert learner.score(test, test_same) == pytest.approx(roc_auc_score(test_same, scores))
    assert learner.score(test, test_same) > 0.88
    assert (learner.predict(test) == test_same).mean() > 0.75


def test_vectors_are_their_symmetric_features():
    assert symmetric_features(np.array([[[1.0, 5.0], [3.0, 1.0]]]))[0] * 2**0.5 == pytest.approx([2, 4, 4, 6])
    pairs, same = vector_pairs(300)
    scores = [
        SimilarityTreeRank().fit(x, same).decision_function(x) for x in (pairs, symmetric_features(pairs))
    ]
    assert np.array_equal(*scores)


def test_a_network_finds_a_slanted_boundary_that_a_stump_cannot():
    features = np.random.default_rng(0).normal(size=(3000, 8))
    same = features.sum(axis=1) > 0
    stump, network = (
        SimilarityTreeRank(depth=1, leafrank=kind).fit(features[:2000], same[:2000])
        for kind in ("tree", "network")
    )
    assert (
        stump.score(features[2000:], same[2000:]) < 0.7 < 0.95 < network.score(features[2000:], same[2000:])
    )


def test_a_networks_rule_reproduces_the_parts_that_it_reports():
    pairs, same = vector_pairs(500)
    inputs = (pairs - 100).transpose(1, 0, 2).astype(np.float32)
    divide = partial(divide_by_network, inputs=inputs, same=same, hidden=8, rng=np.random.default_rng(0))
    rule, _, better, worse = divide(bagged_pairs(np.ones(500, bool), same, np.ones(500)), min_leaf=240)
    chosen = rule.network.output(inputs, np.arange(500)) > rule.threshold
    for part, rows in ((better, chosen), (worse, ~chosen)):
        assert sorted(part.rows) == np.flatnonzero(rows).tolist()
        assert (part.same, part.different) == (same[rows].sum(), (~same[rows]).sum())
        assert len(part.rows) >= 240


@pytest.mark.parametrize("n_sides", [1, 2])
def test_network_gradients_equal_finite_differences(n_sides):
    rng = np.random.default_rng(0)
    network = Network(n_sides, 3, 4, rng)
    inputs = rng.normal(size=(n_sides, 30, 3))
    same = rng.random(30) < 0.5
    network.parameters = [rng.normal(size=each.shape) for each in network.parameters]

    def loss():
        return np.logaddexp(0, network.output(inputs, np.arange(30)) * np.where(same, -1, 1)).mean()

    for parameter, gradient in zip(network.parameters, network.gradients(inputs, same), strict=True):
        for place in np.ndindex(parameter.shape):
            before = loss()
            parameter[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-4)


def test_min_leaf_bounds_every_leaf_and_depth_helps():
    pairs, same = vector_pairs(600)
    scores = SimilarityTreeRank(depth=8, min_leaf=25).fit(pairs, same).decision_function(pairs)
    assert np.unique(scores, return_counts=True)[1].min() >= 25
    aucs = [SimilarityTreeRank(depth=depth).fit(pairs, same).score(pairs, same) for depth in range(1, 5)]
    assert all(shallow < deep for shallow, deep in pairwise(aucs))


@pytest.mark.parametrize("labels", [[False, True], [0, 1], [-1, 1]])
def test_predicts_in_the_labels_it_was_given(labels):
    predicted = SimilarityTreeRank().fit([[0], [1]], labels).predict([[0], [1]])
    assert predicted.tolist() == labels
    assert predicted.dtype == np.array(labels).dtype


@pytest.mark.parametrize("scoring", [None, "roc_auc", "accuracy"])
def test_works_in_a_pipeline_and_a_grid_search(scoring):
    pairs, same = vector_pairs(600)
    search = partial(GridSearchCV, cv=3, scoring=scoring, error_score="raise")
    assert search(SimilarityTreeRank(), {"leaf_depth": [1, 3]}).fit(pairs, same).best_params_ == {
        "leaf_depth": 3
    }
    pipeline = make_pipeline(StandardScaler(), SimilarityTreeRank())
    piped = search(pipeline, {"similaritytreerank__leaf_depth": [1, 3]}).fit(symmetric_features(pairs), same)
    assert piped.best_score_ > 0.85


@pytest.mark.parametrize(
    "option",
    [
        {"depth": 0}, {"depth": 2.5}, {"depth": 99}, {"leaf_depth": 0}, {"n_trees": 0}, {"leafrank": "svm"},
        {"hidden": 0}, {"min_leaf": 0}, {"prune": -1}, {"prune": np.nan}, {"bag": 0},
        {"max_features": "sqrt"}, {"seed": -1}, {"threads": 0},
    ],
)  # fmt: skip
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=f"^{next(iter(option))} is"):
        SimilarityTreeRank(**option).fit([[0], [1]], [0, 1])


def test_bad_pairs_are_refused():
    learner = SimilarityTreeRank()
    with pytest.raises(InputError, match="not fitted"):
        learner.predict([[0]])
    for pairs, message in [
        (np.ones((2, 3, 1)), "shape"),
        ([[0], [np.nan]], "Row 1"),
        ([[0], [-1e300]], "Row 1"),
    ]:
        with pytest.raises(InputError, match=message):
            learner.fit(pairs, [0, 1])
    with pytest.raises(InputError, match="one class"):
        learner.fit([[0], [1]], [1, 1])
    with pytest.raises(InputError, match="as in fit"):
        learner.fit(np.ones((2, 2, 1)), [0, 1]).predict(np.ones((2, 2)))
