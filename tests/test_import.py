"""Importing fastid costs a program nothing that it did not ask for."""

import subprocess
import sys

import pytest

import fastid

UNWANTED = {"matplotlib", "rich", "click", "dask", "distributed", "pandas", "polars", "sklearn", "scipy"}
SCRIPT = """
import sys, threading
import fastid
{}
print(threading.active_count(), *{{name.partition(".")[0] for name in sys.modules}})
"""


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("", {*UNWANTED, "pyarrow", "numpy"}),
        ("fastid.Index, fastid.distances.cdist(['a'], ['b']), fastid.get_include()", {*UNWANTED, "pyarrow"}),
        ("from fastid import *", UNWANTED - {"scipy"}),
    ],
)
def test_no_plotting_terminal_or_cluster_library_is_loaded(statement, unwanted):
    ran = subprocess.run([sys.executable, "-c", SCRIPT.format(statement)], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    n_threads, *loaded = ran.stdout.split()
    assert n_threads == "1"
    assert "fastid" in loaded and not unwanted & set(loaded)


def test_only_the_listed_names_are_offered():
    assert set(dir(fastid)) == {*fastid.__all__, "__version__"}
    with pytest.raises(AttributeError, match="no attribute 'Idnex'"):
        _ = fastid.Idnex
