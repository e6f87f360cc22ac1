"""For every kind of field: its level is the defined one, it is a metric, and no bound exceeds it."""

import random
from itertools import product

import numpy as np
import pytest

from fastid.search.metric import Metric, bases
from fastid_ext.compare import CATEGORIES, VECTORS, Level
from fastid_ext.index.segment import make_sketches
from tests import reference
from tests.invented import KINDS, cluster, fields_of, packed, people, random_metric

# A name is near any that shares a word with it, so it is no metric. The engines' tests cover its level.
MEASURED = [kind for kind in KINDS if kind != "name"]
METRICS = [kind for kind in MEASURED if not KINDS[kind].comparison.weighed]  # Nor is a cosine.


def clusters(kind):
    """Lists of cleaned values. Short strings are all there, as they hold the odd cases of swapped letters."""
    yield from ([b"", *cluster(random.Random(seed), kind, 40)] for seed in range(6))
    if KINDS[kind].comparison in reference.BY_EDITS:
        yield [bytes(letters) for size in range(4) for letters in product(b"abc", repeat=size)]


def every_pair(records, width):
    cells, (a, b) = packed(records, width), np.divmod(np.arange(len(records) ** 2), len(records))
    return cells, a, cells, b


def levels_of(metric, values):
    pairs = every_pair([[value] for value in values], 1)
    return metric.kernel.levels(*pairs).reshape(len(values), -1)


def assert_a_metric(distances):
    assert np.array_equal(distances, distances.T)
    shortest_detour = (distances[:, :, None] + distances[None, :, :]).min(axis=1)
    assert (distances <= shortest_detour * (1 + 1e-12)).all()


@pytest.mark.parametrize("kind", MEASURED)
def test_levels_equal_the_reference(kind):
    metric, comparison = Metric.untrained(fields_of([kind])), KINDS[kind].comparison
    for values in clusters(kind):
        expected = [[reference.level(comparison, a, b) for b in values] for a in values]
        assert levels_of(metric, values).tolist() == expected


@pytest.mark.parametrize("provable", [False, True])
@pytest.mark.parametrize("kind", METRICS)
def test_every_basis_obeys_the_triangle_inequality(kind, provable):
    for values in clusters(kind):
        pairs = every_pair([[value] for value in values], 1)
        for table in bases(KINDS[kind].comparison, provable=provable):
            metric = Metric(fields_of([kind]), table[None], np.ones((1, 1)))
            assert_a_metric(metric.kernel.distances(*pairs).reshape(len(values), -1))


@pytest.mark.parametrize("seed", range(10))
def test_the_whole_distance_obeys_the_triangle_inequality(seed):
    rng = random.Random(seed)
    kinds = rng.choices(METRICS, k=rng.randint(2, 6))
    metric, records = random_metric(rng, kinds, provable=seed < 5), people(rng, kinds, 60, variety=6)
    distances = metric.kernel.distances(*every_pair(records, len(kinds) + 2)).reshape(60, 60)
    assert distances[0].tolist() == reference.distances(metric, records[0], records)
    assert_a_metric((distances + distances.T) / 2)
    np.testing.assert_allclose(distances, distances.T, rtol=1e-14)


@pytest.mark.parametrize("kind", METRICS)
def test_no_signature_bound_exceeds_the_level(kind):
    metric, n_positive = Metric.untrained(fields_of([kind])), 0
    for values in clusters(kind):
        signatures = make_sketches([KINDS[kind].comparison], packed([[value] for value in values], 1))[
            :, 0
        ].tolist()
        assert [signature == 0 for signature in signatures] == [not value for value in values]
        bounds = np.array([[(a & ~b).bit_count() for b in signatures] for a in signatures])
        levels = levels_of(metric, values)
        if metric.fields[0].comparison is CATEGORIES:  # Its table is flat from level 1 on.
            bounds = bounds.clip(max=1)
        # Swapped neighbours may cost as little as one edit.
        levels[levels == Level.TRANSPOSED] = 1
        assert (bounds.clip(max=Level.TOP) <= levels).all()
        n_positive += (bounds[1:, 1:] > 0).sum()
    assert n_positive or metric.fields[0].comparison is VECTORS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tables, matrix: matrix.put(1, -0.1), "not negative"),
        (lambda tables, matrix: matrix.put(0, np.nan), "finite"),
        (lambda tables, matrix: tables.put(0, 0.01), "rise from zero"),
        (lambda tables, matrix: tables.put(3, 0), "rise from zero"),
        (lambda tables, matrix: tables[1].put(1, 0.5), "flat from its comparison's top level"),
    ],
)
def test_a_metric_that_the_bounds_would_not_hold_for_is_refused(change, message):
    metric = Metric.untrained(fields_of(["text", "category"]))
    change(metric.tables, metric.matrix)
    with pytest.raises(ValueError, match=message):
        _ = metric.kernel
