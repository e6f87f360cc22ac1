"""The prototype filter stays exact beside a comparison that says it is no metric.

Every comparison of fastid's own is one, so this compiles another.
"""

import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

import fastid
from fastid.fields.field import Field
from fastid.fields.schema import Schema
from fastid.fields.text import TextField
from fastid.search.metric import Limits, Metric
from fastid.store.segment import Segment
from tests.invented import packed, retriever_of

SOURCE = """
from libc.stdint cimport uint32_t

from fastid_ext.compare.comparison cimport TOP_LEVEL, Comparison
from fastid_ext.text.records cimport Text


cdef double level(Text a, Text b, int cap) noexcept nogil:
    cdef int gap = <int>a.data[0] - b.data[0]
    return min(gap * gap, TOP_LEVEL)


cdef uint32_t signature(Text text) noexcept nogil:
    return 1


def squared_gaps(is_metric):
    return Comparison(depth=0, is_metric=is_metric, graded=True).using(level, signature, NULL)
"""
BUILD = """
from Cython.Build import cythonize
from setuptools import setup

setup(ext_modules=cythonize("squares.pyx", include_path=[{0!r}], language_level=3),
      include_dirs=[{0!r} + "/fastid_ext"])
"""


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    (folder / "squares.pyx").write_text(SOURCE)
    command = [sys.executable, "-c", BUILD.format(fastid.get_include()), "build_ext", "--inplace"]
    built = subprocess.run(
        command, cwd=folder, env=os.environ | {"CFLAGS": "-O0"}, capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("squares")


@pytest.mark.parametrize("claims_to_be_one", [False, True])
def test_the_filter_is_exact_unless_the_comparison_falsely_claims_to_be_a_metric(squares, claims_to_be_one):
    class Squared(Field):
        comparison = squares.squared_gaps(claims_to_be_one)

    rng, linear = np.random.default_rng(0), np.append(np.arange(15) / 14, [2 / 14, 1])
    metric = Metric(Schema([Squared("letter"), TextField("word")]), np.array([linear] * 2), np.eye(2) + 0.3)
    rows = [[b"%c" % rng.integers(97, 109), b"%o" % rng.integers(512), b"%d" % n, b""] for n in range(440)]
    segment, queries = Segment.build(metric.fields, packed(rows[:400], 4)), packed(rows[400:], 4)
    filtered, scanned = (
        retriever_of(metric, [segment], engine).search(queries, Limits(50, 0.2, np.inf))
        for engine in ("prototypes", "exhaustive")
    )
    assert len(scanned.places) > len(queries)
    assert np.array_equal(filtered.places, scanned.places) != claims_to_be_one
