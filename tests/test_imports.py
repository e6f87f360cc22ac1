"""Imports run downwards only, and importing fastid costs a program nothing that it did not ask for."""

import subprocess
import sys

import pytest

import fastid
from tests.command import ROOT
from tests.import_graph import arrows_in, between_packages, cycles, into, package_of, unplaced, upward

LIBRARY = """version errors events threads urls estimators tables fields profiles mapping store search model
    resolve training cluster formats index evaluation report api distances"""
ORDER = [  # lowest first
    "fastid_ext",
    *(f"fastid.{name}" for name in LIBRARY.split()),
    "fastid",  # the public names
    *(f"fastid.{name}" for name in ("sample", "firms", "service", "cli", "__main__")),
]

UNWANTED = {"matplotlib", "rich", "click", "dask", "distributed", "pandas", "polars", "sklearn", "scipy"}
UNWANTED |= {"xopen", "charset_normalizer", "filelock"}
SCRIPT = """
import sys, threading
import fastid
{}
print(threading.active_count(), *{{name.partition(".")[0] for name in sys.modules}})
"""


@pytest.fixture(scope="module")
def arrows():
    found = arrows_in(ROOT, "fastid", "fastid_ext")
    assert ("fastid.__main__", "fastid.cli") in found and any(b.endswith(".pxd") for _, b in found)
    return found


def test_every_package_has_its_place(arrows):
    assert unplaced(arrows, ORDER) == []


def test_no_package_imports_a_higher_one(arrows):
    assert upward(arrows, ORDER) == []


def test_no_packages_form_a_cycle(arrows):
    assert cycles(between_packages(arrows)) == []


def test_no_modules_form_a_cycle(arrows):
    assert cycles(arrows) == []


@pytest.mark.parametrize("package", ["fastid.training", "fastid.tables"])
def test_the_resolver_neither_learns_nor_reads_tables(arrows, package):
    assert [arrow for arrow in into(arrows, package) if package_of(arrow[0]) == "fastid.resolve"] == []


def test_only_the_loader_knows_old_formats(arrows):
    assert {source for source, _ in into(arrows, "fastid.formats")} == {"fastid.index.loading"}


@pytest.fixture
def made_up(tmp_path):
    """The arrows of a sound tree, in which high imports low, after some files are added or replaced."""

    def arrows(changed):
        files = dict.fromkeys(["__init__.py", "low/__init__.py", "high/__init__.py", "low/a.py"], "")
        files |= {"low/b.py": "import os, top.low.a", "high/c.py": "from top.low.b import f", "high/d.py": ""}
        for name, text in (files | {"high/k.pxd": ""} | changed).items():
            (tmp_path / "top" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "top" / name).write_text(text)
        return arrows_in(tmp_path, "top")

    return arrows


LAYERS = ["top.low", "top.high"]


def test_the_checker_passes_a_sound_tree(made_up):
    arrows = made_up({})
    assert arrows == {("top.low.b", "top.low.a"), ("top.high.c", "top.low.b")}
    assert into(arrows, "top.low") == [("top.high.c", "top.low.b")]
    assert not any([upward(arrows, LAYERS), unplaced(arrows, LAYERS), cycles(arrows)])
    assert not cycles(between_packages(arrows))


@pytest.mark.parametrize(
    ("file", "text", "target"),
    [
        ("e.py", "import top.high.d as d", "top.high.d"),
        ("e.py", "from top.high.d import f", "top.high.d"),
        ("e.py", "from top.high import d", "top.high.d"),
        ("e.py", "from top import high", "top.high"),
        ("e.py", "from ..high import d", "top.high.d"),
        ("e.py", "def f():\n    from top.high import d", "top.high.d"),
        ("e.py", "if TYPE_CHECKING:\n    from top.high.d import T", "top.high.d"),
        ("e.pyx", "cdef int f():\n    from top.high import d", "top.high.d"),
        ("e.pyx", "from top.high.k cimport (\n    f,\n    g,\n)", "top.high.k.pxd"),
    ],
)
def test_the_checker_catches_an_upward_arrow_however_it_is_written(made_up, file, text, target):
    arrows = made_up({f"low/{file}": text})
    assert upward(arrows, LAYERS) == [("top.low.e", target)]
    assert cycles(between_packages(arrows)) == [["top.high", "top.low"]] and not cycles(arrows)


def test_the_checker_catches_a_kernel_that_imports_the_library():
    arrows = {("fastid_ext.text.tidy", "fastid.errors"), ("fastid.errors", "fastid_ext.cpu")}
    assert upward(arrows, ORDER) == [("fastid_ext.text.tidy", "fastid.errors")]


def test_the_checker_catches_a_cycle_inside_a_package(made_up):
    arrows = made_up({"low/a.py": "def f():\n    from top.low import e", "low/e.py": "from . import b"})
    assert cycles(arrows) == [["top.low.a", "top.low.b", "top.low.e"]] and not upward(arrows, LAYERS)


def test_the_checker_catches_a_cycle_through_a_packages_own_file(made_up):
    arrows = made_up({"low/__init__.py": "from top.low.a import f", "low/a.py": "from top.low import LIMIT"})
    assert cycles(arrows) == [["top.low", "top.low.a"]]


def test_the_checker_catches_a_package_without_a_place(made_up):
    assert unplaced(made_up({"new/e.py": "import top.low.a"}), LAYERS) == ["top.new"]


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("", {*UNWANTED, "pyarrow", "numpy"}),
        ("from fastid import Index", {*UNWANTED, "pyarrow"}),
        ("fastid.Index, fastid.distances.cdist(['a'], ['b']), fastid.get_include()", {*UNWANTED, "pyarrow"}),
        ("from fastid import *", UNWANTED - {"scipy"}),
    ],
)
def test_no_library_is_loaded_before_it_is_needed(statement, unwanted):
    ran = subprocess.run([sys.executable, "-c", SCRIPT.format(statement)], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    n_threads, *loaded = ran.stdout.split()
    assert n_threads == "1"
    assert "fastid" in loaded and not unwanted & set(loaded)


def test_only_the_listed_names_are_offered():
    assert set(dir(fastid)) == {*fastid.__all__, "__version__"}
    with pytest.raises(AttributeError, match="no attribute 'Idnex'"):
        _ = fastid.Idnex
