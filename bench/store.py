"""What an index on disk costs: to build, to open, to add to, and to search after many single adds.

    python bench/store.py TASK SMALLER_TASK MODEL [--adds N]

A task is a folder with registry.csv and queries.csv. Each figure is taken in a new process, with the files
in the page cache. The indexes go under TMPDIR, whose disk sets the cost of an add. Prints JSON.
"""

import argparse
import csv
import json
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

import fastid

N_LOOKUPS = 4000
N_OPENINGS = 5

_FIRST_LOOKUP = "import fastid, json, sys; fastid.Index.open(sys.argv[1]).identify(json.loads(sys.argv[2]))"


def records_of(path: Path, count: int) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(islice(csv.DictReader(file), count))


def seconds_of(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def build(task: Path, model: Path, path: Path) -> dict[str, float]:
    """From the CSV to a synced folder, imports included."""
    seconds = seconds_of(lambda: fastid.Index.build(task / "registry.csv", model=model, path=path))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    size = sum(file.stat().st_size for file in path.iterdir())
    return {
        "build_s": seconds,
        "build_peak_mb": peak / 1e6,
        "size_over_csv": size / (task / "registry.csv").stat().st_size,
    }


def first_lookup(task: Path, path: Path) -> float:
    """From starting Python to its exit."""
    command = [sys.executable, "-c", _FIRST_LOOKUP, path, json.dumps(records_of(task / "queries.csv", 1)[0])]
    return median(seconds_of(subprocess.run, command, check=True) for _ in range(N_OPENINGS))


def add_singly(task: Path, path: Path, n_adds: int) -> float:
    """The mean time of an add, merges included. Each newcomer takes each field from another record."""
    pool, index = records_of(task / "registry.csv", 50_000), fastid.Index.open(path)
    newcomers = [
        {name: pool[(n + 997 * at) % len(pool)][name] for at, name in enumerate(pool[0])} | {"id": f"new{n}"}
        for n in range(n_adds + 1)
    ]
    index.add(newcomers.pop())  # This one pays for the imports.
    return fmean(seconds_of(index.add, record) for record in newcomers)


def compare_lookups(task: Path, before: Path, after: Path) -> list[float]:
    """The median time on each index. They take turns, so that both meet the same load on the machine."""
    indexes = [fastid.Index.open(before), fastid.Index.open(after)]
    queries = records_of(task / "queries.csv", 2 * N_LOOKUPS)
    times: list[list[float]] = [[], []]
    for n, query in enumerate(queries):
        for which in (n % 2, 1 - n % 2):
            times[which].append(seconds_of(indexes[which].identify, query))
    return [median(seconds[len(queries) // 2 :]) for seconds in times]  # The first half brings in the pages.


def measure(task: Path, smaller: Path, model: Path, n_adds: int = 10_000) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        grown, built, small = (Path(scratch, name) for name in ("grown", "built", "small"))
        figures = in_new_process(build, task, model, grown)
        figures["open_and_first_lookup_s"] = first_lookup(task, grown)
        # Both are copies, which the system caches alike.
        shutil.copytree(grown, built)
        shutil.rmtree(grown)
        shutil.copytree(built, grown)
        in_new_process(build, smaller, model, small)
        figures["add_ms"] = 1e3 * in_new_process(add_singly, task, grown, n_adds)
        figures["smaller_add_ms"] = 1e3 * in_new_process(add_singly, smaller, small, n_adds)
        before, after = in_new_process(compare_lookups, task, built, grown)
    return figures | {
        "add_ratio": figures["add_ms"] / figures["smaller_add_ms"],
        "n_adds": n_adds,
        "lookup_us": 1e6 * before,
        "lookup_after_adds_us": 1e6 * after,
        "lookup_slowdown": after / before,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("task", "smaller", "model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--adds", type=int, default=10_000)
    given = parser.parse_args()
    measured = measure(given.task, given.smaller, given.model, given.adds)
    print(json.dumps({name: round(value, 3) for name, value in measured.items()}, indent=1))
