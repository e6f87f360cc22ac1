"""A segment read from a damaged file is refused, or else searched without leaving its arrays.

A stray read rarely crashes an ordinary build: .ci/sanitize runs these tests where it always does.
"""

import math
import random

import numpy as np
import pytest

from fastid.fields.kinds import KINDS
from fastid.fields.names.letters import starting_counts
from fastid.model.evidence import describer_for
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.search.prototypes import with_prototypes
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid_ext import cpu
from fastid_ext.search.engines import ENGINES
from tests.invented import damaged, packed, people, random_metric
from tests.variants import on_cpu


def corrupted(numbers, array):
    flat, how = array.ravel().copy(), numbers.integers(6)
    if how == 0:
        return flat[: numbers.integers(flat.size + 1)].copy() if array.ndim == 1 else array[1:].copy()
    hit = numbers.random(flat.size) < numbers.choice([0.01, 0.2, 1])
    if how < 3 or array.dtype.kind == "f":
        flat[hit] = np.frombuffer(numbers.bytes(flat.nbytes), flat.dtype)[hit]
    elif how == 3:  # One past the last valid position, and around it
        flat[hit] = flat.max(initial=0) + numbers.integers(0, 3, hit.sum()).astype(flat.dtype)
    else:
        flat[hit] = numbers.permutation(flat[hit])
    return flat.reshape(array.shape)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("seed", range(7))
def test_damaged_arrays_are_refused_or_searched_safely(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    kinds = [["name", *KINDS], ["name", "name", "date"], ["number", "code"]][seed % 3]
    kinds = kinds if seed < 6 else ["whole", "date"]
    metric, records = random_metric(rng, kinds, provable=True), people(rng, kinds, 1500, variety=700)
    if 2 < seed < 6:  # Long lists have shortcuts.
        records = [rng.choice(records[:100])[:-2] + record[-2:] for record in records]
    width, describer = len(kinds) + 2, describer_for(metric.fields, np.zeros(0), starting_counts())
    sound = Segment.build(metric.fields, packed(records, width))
    sound = with_prototypes(sound, metric, 20) if seed % 2 else sound
    queries = packed([damaged(rng, kinds, r, 0.4) + r[-2:] for r in rng.sample(records, 4)], width)
    n_searched = 0
    for _ in range(60):
        arrays = dict(sound.arrays)
        for name in rng.sample(sorted(arrays), rng.choice([1, 3, 8])):
            arrays[name] = corrupted(numbers, arrays[name])
        try:
            segment = Segment(arrays, np.array(rng.choice([[], [3, 1400]]), np.int64))
        except (ValueError, IndexError):
            continue
        registry, n_searched = Registry(metric.fields, [segment]), n_searched + 1
        with on_cpu(rng.choice(cpu.available())):
            for engine in ENGINES:
                limits = Limits(rng.choice([1, 5]), math.inf, math.inf)
                found = Retriever(metric, registry, engine).search(queries, limits)
                assert ((found.places[:, 1] >= 0) & (found.places[:, 1] < segment.n_rows)).all()
        counts, rows = registry.count(found.records, words=True), np.arange(len(found.records))
        describer.describe(queries, found.query_rows, found.records, rows, counts, counts, 1.0)
        assert (registry.find(-2, queries.take(range(4), [width - 2]))[1] < segment.n_rows).all()
    assert n_searched > 10
