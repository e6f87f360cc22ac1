"""The string kernels beside rapidfuzz, on invented names: pytest bench/test_kernels.py"""

from functools import cache, partial

import numpy as np
import pyarrow as pa
import pytest
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from fastid import distances
from fastid.sample import make_sample
from fastid_ext import cpu
from tests.variants import on_cpu

TO_CYRILLIC = {code: code + 0x3CF for code in range(ord("a"), ord("z") + 1)}


@cache
def texts(shape):
    names = [name for name in make_sample(people=10_000)["registry"]["last_name"].to_pylist() if name]
    if shape == "cyrillic":
        return [name.translate(TO_CYRILLIC) for name in names]
    words = {"names": 1, "addresses": 4, "paragraphs": 40}[shape]
    return [" ".join(names[start : start + words]) for start in range(0, len(names), words)]


@pytest.fixture(params=[*cpu.available(), "rapidfuzz"])
def cdist(request):
    if request.param == "rapidfuzz":
        yield partial(process.cdist, scorer=Levenshtein.distance)
        return
    with on_cpu(request.param):
        yield partial(distances.cdist, threads=1)


@pytest.mark.parametrize("shape", ["names", "cyrillic", "addresses", "paragraphs"])
def test_all_pairs(benchmark, cdist, shape):
    b = texts(shape)
    a = b[: len(b) // 20]
    benchmark.group = f"cdist, {shape}"
    assert np.array_equal(benchmark(cdist, a, b), process.cdist(a, b, scorer=Levenshtein.distance))


@pytest.mark.parametrize("library", ["fastid", "fastid from arrow", "rapidfuzz"])
@pytest.mark.parametrize("cutoff", [None, 2])
@pytest.mark.parametrize("shape", ["names", "cyrillic", "addresses", "paragraphs"])
def test_aligned_pairs(benchmark, library, cutoff, shape):
    a, b = texts(shape)[:-1], texts(shape)[1:]
    calls = {
        "fastid": partial(distances.paired, a, b, cutoff=cutoff, threads=1),
        "fastid from arrow": partial(distances.paired, pa.array(a), pa.array(b), cutoff=cutoff, threads=1),
        "rapidfuzz": partial(process.cpdist, a, b, scorer=Levenshtein.distance, score_cutoff=cutoff),
    }
    benchmark.group = f"paired, {shape}, cut-off {cutoff}"
    assert np.array_equal(benchmark(calls[library]), calls["rapidfuzz"]())


@pytest.mark.parametrize("distance", [distances.distance, Levenshtein.distance], ids=["fastid", "rapidfuzz"])
def test_one_pair(benchmark, distance):
    benchmark.group = "one pair"
    assert benchmark(distance, "Jonathan", "Johnathon") == 2
