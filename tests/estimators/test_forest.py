"""The flat forest: bagging, scoring and loading."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from fastid.errors import InputError
from fastid.estimators.forest import Forest, draw_bags, grow_forest
from fastid.estimators.leafrank import BinnedPairs


def gaussians(n, seed=0):
    """Features, labels and the true log likelihood ratio."""
    rng = np.random.default_rng(seed)
    same = rng.random(n) < 0.25
    shift = np.array([2.0, 1.0, 1.0, 0.0, 0.0])
    features = rng.normal(size=(n, 5)) + same[:, None] * shift
    return features.astype(np.float32), same, features @ shift - shift @ shift / 2


def walk(arrays, pair):
    total = 0.0
    for node in arrays["roots"]:
        while arrays["children"][node, 0] != node:
            node = arrays["children"][node, int(pair[arrays["feature"][node]] > arrays["threshold"][node])]
        total += arrays["value"][node]
    return total / len(arrays["roots"])


@pytest.fixture(scope="module")
def forest():
    return grow_forest(*gaussians(600)[:2], depth=3, leaf_depth=2, n_trees=4)[0]


@pytest.mark.parametrize("n_trees", [1, 5, 64, 70])
def test_kernel_equals_a_plain_walk_even_on_a_threshold(n_trees):
    features, same, _ = gaussians(300)
    forest, _ = grow_forest(features, same, depth=3, leaf_depth=2, n_trees=n_trees)
    arrays = forest.arrays()
    probes = np.vstack([features[:20], np.repeat(arrays["threshold"][:20, None], 5, axis=1)])
    assert forest.score(probes) == pytest.approx([walk(arrays, pair) for pair in probes], abs=1e-12)


def test_a_pair_scores_the_same_alone_and_in_a_batch(forest):
    features = gaussians(30, seed=1)[0]
    assert forest.score(features).tolist() == [forest.score(pair[None])[0] for pair in features]
    assert forest.score(features[:0]).shape == (0,)
    with pytest.raises(InputError, match="5 for each pair"):
        forest.score(features[:, :4])


def test_a_well_pruned_forest_scores_near_the_true_log_likelihood_ratio():
    features, same, truth = gaussians(12_000)
    _, out_of_bag = grow_forest(features, same, max_features=0.6, prune=3)
    assert np.abs(out_of_bag - truth)[np.abs(truth) < 2].mean() < 0.5


def test_the_default_forest_ranks_almost_as_the_true_ratio_does():
    features, same, truth = gaussians(12_000)
    _, out_of_bag = grow_forest(features, same)
    assert roc_auc_score(same, out_of_bag) > roc_auc_score(same, truth) - 0.01


def test_threads_change_nothing_and_the_seed_does():
    features, same, _ = gaussians(2000)
    (one, one_out), (three, three_out) = (grow_forest(features, same, n_trees=9, threads=n) for n in (1, 3))
    assert np.array_equal(one_out, three_out)
    assert all(np.array_equal(array, three.arrays()[name]) for name, array in one.arrays().items())
    assert not np.array_equal(one_out, grow_forest(features, same, n_trees=9, seed=1)[1])


def test_out_of_bag_scores_do_not_leak_within_a_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(500), 6)
    features, same = rng.normal(size=(500, 5))[groups], (rng.random(500) < 0.5)[groups]
    assert roc_auc_score(same, grow_forest(features, same, n_trees=16)[1]) > 0.8
    assert roc_auc_score(same, grow_forest(features, same, n_trees=16, groups=7 - 3 * groups)[1]) < 0.58


def test_out_of_bag_is_the_mean_of_the_trees_that_left_the_pair_out():
    features, same, _ = gaussians(200)
    forest, out_of_bag = grow_forest(features, same, n_trees=8, seed=3)
    unseen = ~draw_bags(np.arange(200), 8, 0.75, np.random.default_rng(3))
    arrays = forest.arrays()
    each = [Forest.from_arrays(arrays | {"roots": root[None]}, 5).score(features) for root in arrays["roots"]]
    assert out_of_bag == pytest.approx(np.mean(each, axis=0, where=unseen))
    assert np.isnan(grow_forest(features, same, n_trees=1)[1]).all()


def test_a_weight_counts_as_that_many_pairs():
    features, same, _ = gaussians(400)
    features = features.round()
    weights = np.random.default_rng(0).integers(0, 4, 400)
    rows = np.concatenate([np.arange(400), np.repeat(np.arange(400), weights)])
    weighted, _ = grow_forest(features, same, weights=weights, n_trees=4)
    repeated, _ = grow_forest(
        features[rows], same[rows], weights=np.arange(len(rows)) >= 400, groups=rows, n_trees=4
    )
    assert np.array_equal(weighted.score(features), repeated.score(features))


def test_pruning_drops_noise_and_keeps_signal():
    features, same, _ = gaussians(3000)

    def size(labels, prune):
        return len(grow_forest(features, labels, n_trees=2, prune=prune)[0].arrays()["value"])

    assert size(np.random.default_rng(1).permutation(same), 8) == 2
    assert 2 < size(same, 8) < size(same, 0) / 3


def test_constant_features_and_bags_of_one_kind_score_zero():
    same = np.arange(20) < 5
    assert not grow_forest(np.ones((20, 3)), same)[0].score(np.ones((2, 3))).any()
    assert not grow_forest(same[:, None], same, groups=same, n_trees=2, bag=0.5)[1].any()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1), st.booleans())
def test_a_bin_agrees_with_its_threshold(values, many):
    column = np.array([*values, *(np.linspace(-3, 3, 900) if many else [])], np.float32)
    pairs = BinnedPairs(column[:, None].copy(), np.zeros(len(column), bool), np.ones(len(column)))
    assert np.array_equal(pairs.bins[:, 0], (column[:, None] > pairs.edges[0]).sum(axis=1))
    assert pairs.bins.max() < pairs.n_bins[0] <= 256
    assert many or len(np.unique(pairs.bins)) == len(np.unique(column))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": [[0.0], [np.nan]]}, "Feature 0 of pair 1"),
        ({"features": [0.0, 1.0]}, "one row of numbers"),
        ({"same": [True, True]}, "one kind"),
        ({"weights": [0.0, 1.0]}, "one kind"),
        ({"weights": [1.0, -1.0]}, "pair 1 is negative"),
        ({"groups": [1]}, "groups have shape"),
    ],
)
def test_bad_training_pairs_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        grow_forest(**{"features": [[0.0], [1.0]], "same": [False, True]} | change)


def test_arrays_round_trip_and_are_copied(forest):
    features, arrays = gaussians(50)[0], forest.arrays()
    loaded = Forest.from_arrays(arrays, 5)
    for array in arrays.values():
        array[...] = -1
    assert np.array_equal(loaded.score(features), forest.score(features))


@pytest.mark.parametrize("name", ["feature", "threshold", "children", "value", "roots"])
def test_missing_mistyped_and_out_of_range_arrays_are_refused(forest, name):
    arrays = forest.arrays()
    array = arrays.pop(name)
    spoilt = np.full_like(array, np.nan if array.dtype.kind == "f" else 10**6)
    for change in ({}, *({name: bad} for bad in (array[:0], array[None], array.astype(np.int64), spoilt))):
        with pytest.raises(ValueError, match="forest's array"):
            Forest.from_arrays(arrays | change, 5)


def test_a_cycle_is_refused(forest):
    arrays = forest.arrays()
    arrays["children"][arrays["children"][0, 0]] = 0
    with pytest.raises(ValueError, match="children"):
        Forest.from_arrays(arrays, 5)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(["feature", "children", "roots"]), st.integers(0, 10**4), st.integers(-3, 120))
def test_an_altered_forest_is_refused_or_walks_safely(forest, name, place, value):
    arrays, features = forest.arrays(), gaussians(5)[0]
    arrays[name].flat[place % arrays[name].size] = value
    try:
        altered = Forest.from_arrays(arrays, 5)
    except ValueError:
        return
    assert altered.score(features) == pytest.approx([walk(arrays, pair) for pair in features])
