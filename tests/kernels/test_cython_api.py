"""A separate extension, compiled against fastid as installed. It extends the manual's example."""

import doctest
import importlib
import math
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastid
from fastid_ext.api import Queries
from tests.reference import edit_distance

MANUAL = (Path(__file__).parents[2] / "docs" / "reference" / "distances.md").read_text(encoding="utf-8")
PROBES = """

from libc.stdlib cimport calloc, free

cdef extern from "Python.h":
    int PyGILState_Check() nogil


def edits_between(str a, str b, Py_ssize_t max_edits):
    cdef bytes x = a.encode("utf-32")[4:], y = b.encode("utf-32")[4:]
    cdef const char* left = x
    cdef const char* right = y
    cdef Py_ssize_t count, n = len(a), m = len(b)
    with nogil:
        count = levenshtein(<const uint32_t*>left, n, <const uint32_t*>right, m, max_edits)
    return count


def search(Queries queries, Py_ssize_t position, Py_ssize_t k, double radius):
    cdef Neighbor* found = <Neighbor*>calloc(max(k, 1), sizeof(Neighbor))
    cdef Py_ssize_t i, count
    try:
        with nogil:
            assert not PyGILState_Check()
            count = neighbors(queries, position, k, radius, found)
        return [(found[i].id[:found[i].id_size].decode(), found[i].distance) for i in range(count)]
    finally:
        free(found)
"""


def listing(name):
    return re.search(rf"^# {name}\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)[1]


@pytest.fixture(scope="module")
def nearest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    (folder / "nearest.pyx").write_text(listing("nearest.pyx") + PROBES)
    (folder / "setup.py").write_text(listing("setup.py"))
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    built = subprocess.run(
        command, cwd=folder, env=os.environ | {"CFLAGS": "-O0"}, capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("nearest")


def test_the_examples_of_the_manual(nearest, index, sample):
    names = {"index": index, "registry": sample["registry"], "queries": sample["queries"][:3]}
    results = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(MANUAL, names, "backend", None, 0)
    )
    assert results.attempted == MANUAL.count(">>> ") and not results.failed


def test_the_contract_shows_nothing_private():
    contract = (Path(fastid.get_include()) / "fastid_ext" / "api.pxd").read_text()
    assert re.findall(r"^from (\S+) cimport", contract, re.MULTILINE) == ["libc.stdint"]


def test_a_distance_without_the_gil(nearest):
    for a, b in ("", ""), ("Zoë", "Zo😀李"), ("ab" * 50, "ba" * 45):
        assert nearest.edits_between(a, b, sys.maxsize) == edit_distance(a, b)
        assert nearest.edits_between(a, b, 1) == min(edit_distance(a, b), 2)


def test_searches_on_several_threads_equal_neighbors(nearest, index, sample):
    queries = sample["queries"][:40]
    prepared, records = fastid.prepare(index, queries), queries.to_pylist()
    assert prepared.size == 40
    for k, radius in (1, math.inf), (5, math.inf), (len(index) + 9, index.model.radius):
        with ThreadPoolExecutor(3) as pool:
            found = [pool.submit(nearest.search, prepared, at, k, radius) for at in range(40)]
        assert [job.result() for job in found] == [index.neighbors(record, k, radius) for record in records]


def test_prepared_queries_outlive_a_change_to_their_index(nearest, model, sample, tmp_path):
    first = sample["registry"][:1]
    with fastid.Index.build(sample["registry"][:20], model=model, path=tmp_path / "people") as index:
        prepared, before = fastid.prepare(index, first), index.neighbors(first.to_pylist()[0], 3)
        index.remove(before[0].id)
        index.compact()
    assert nearest.search(prepared, 0, 3, math.inf) == before


def test_misuse_raises_and_does_not_crash(nearest, index, sample):
    prepared = fastid.prepare(index, sample["queries"][:2])
    for queries, position in (prepared, 2), (prepared, -1), (None, 0), (Queries(), 0):
        with pytest.raises(IndexError, match="no query"):
            nearest.search(queries, position, 1, 1.0)
    for k, radius in (0, 1.0), (1, -1.0), (1, math.nan):
        with pytest.raises(ValueError, match="k of 1 or more"):
            nearest.search(prepared, 0, k, radius)
    with pytest.raises(ValueError, match="negative"):
        nearest.edits_between("a", "b", -1)
