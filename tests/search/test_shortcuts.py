"""Prints, stored neighbours and planes of bits spare work, and change no answer."""

import random

import numpy as np
import pytest

from fastid.search.metric import Limits
from fastid.store.segment import Segment
from fastid_ext import cpu
from tests.invented import KINDS, damaged, packed, people, random_metric, retriever_of, with_several
from tests.variants import on_cpu

SHORTCUTS = ".prints", ".printed", ".near", ".near_starts"


def compared(seed):
    """The rows visited with the shortcuts and without, once both have found what a full scan does."""
    rng = random.Random(seed)
    kinds = [["name"] * 3, ["name"] * 2, ["code"]][seed % 3] + ["date", *rng.choices(list(KINDS), k=seed % 5)]
    metric, width = random_metric(rng, kinds, provable=seed % 4 > 0), len(kinds) + 2
    records = people(rng, kinds, 4000, variety=rng.choice([60, 200]))
    records = [[*(rng.choice(records[:300])[at] for at in range(len(kinds))), *r[-2:]] for r in records]
    queries = [damaged(rng, kinds, record, 0.3) + record[-2:] for record in rng.sample(records, 40)]
    if seed % 2:
        records[:200], queries = with_several(rng, kinds, records[:200]), with_several(rng, kinds, queries)
    segment, queries = Segment.build(metric.fields, packed(records, width)), packed(queries, width)
    assert all(any(name.endswith(end) for name in segment.arrays) for end in SHORTCUTS)
    plain = Segment({name: array for name, array in segment.arrays.items() if not name.endswith(SHORTCUTS)})
    scanned = retriever_of(metric, [plain], "exhaustive").search(queries, Limits(12, np.inf, np.inf))
    visited = np.zeros(2)
    for k in 1, 4, 12:  # Each radius falls exactly on a distance.
        limits = Limits(12, scanned.distances[k - 1 :: 12], np.inf)
        within = scanned.distances <= limits.radius[scanned.query_rows]
        for variant in cpu.available():
            with on_cpu(variant):
                both = [retriever_of(metric, [each]).search(queries, limits) for each in (segment, plain)]
            for found in both:
                assert np.array_equal(found.places, scanned.places[within]), (k, variant)
            visited += [found.n_visited for found in both]
    return visited


@pytest.mark.parametrize("seeds", [range(first, first + 5) for first in (0, 5, 10)])
def test_shortcuts_lose_nobody_and_spare_rows(seeds):
    with_them, without = np.array([compared(seed) for seed in seeds]).T
    assert (with_them < 0.8 * without).any()


@pytest.mark.parametrize("seed", range(6))
def test_planes_lose_nobody_and_spare_a_scan(seed, cpu_variant):
    rng = random.Random(seed)
    kinds = ["whole", *["date", "name"][: seed % 3]]
    metric, width = random_metric(rng, kinds, provable=False), len(kinds) + 2
    records = people(rng, kinds, 2500, variety=1500)
    queries = [damaged(rng, kinds, record, 0.3) + record[-2:] for record in rng.sample(records, 25)]
    if seed % 2:
        records[:400], queries = with_several(rng, kinds, records[:400]), with_several(rng, kinds, queries)
    segment, queries = Segment.build(metric.fields, packed(records, width)), packed(queries, width)
    assert len(segment.arrays["0.plane_sizes"]) > 1
    nameless = [row for row, record in enumerate(records) if not record[0].partition(b"\x1e")[0]]
    assert segment.arrays["0.lacking"].tolist() == nameless != []
    for k in 1, 10, 400:  # The last reaches records without a name.
        limits = Limits(k, np.inf, np.inf)
        found = retriever_of(metric, [segment]).search(queries, limits)
        scanned = retriever_of(metric, [segment], "exhaustive").search(queries, limits)
        assert np.array_equal(found.places, scanned.places), k
        assert found.n_compared < scanned.n_compared
