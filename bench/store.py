"""What an index on disk costs beside Splink: to build, to open, to add to, and to search after many adds.

    python -m bench.store TASK SMALLER_TASK [--adds N]

Both are clinic tasks. Each figure is taken in a new process, with the files in the page cache. The indexes
go under TMPDIR, whose disk sets the cost of an add. In the last line of the output, lower is better.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import fastid
from bench.running import (
    in_new_process,
    parser_for,
    peak_mb,
    records_of,
    run_fastid,
    run_splink,
    seconds_of,
    show,
)

N_LOOKUPS = 4000
N_OPENINGS = 5

_FIRST_LOOKUP = "import fastid, json, sys; fastid.Index.open(sys.argv[1]).identify(json.loads(sys.argv[2]))"


def build(task: Path, model: Path, path: Path) -> dict[str, float]:
    """From the CSV to a synced folder, imports included."""
    seconds = seconds_of(lambda: fastid.Index.build(task / "registry.csv", model=model, path=path))
    size = sum(file.stat().st_size for file in path.iterdir())
    return {"build_s": seconds, "build_peak_mb": peak_mb(), "size_mb": size / 1e6}


def first_lookup(task: Path, path: Path) -> float:
    """From starting Python to its exit, with the bytecode that an installation has."""
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(path.with_name("pyc"))}
    command = [sys.executable, "-c", _FIRST_LOOKUP, path, json.dumps(records_of(task / "queries.csv", 1)[0])]
    subprocess.run(command, check=True, env=settings)
    return median(seconds_of(subprocess.run, command, check=True, env=settings) for _ in range(N_OPENINGS))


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


def measure(task: Path, smaller: Path, n_adds: int, scratch: Path) -> dict[str, float]:
    model, grown, built, small = (scratch / name for name in ("model", "grown", "built", "small"))
    run_fastid("train", task / "train.csv", "--registry", task / "registry.csv", "-o", model)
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
    return figures | {"n_adds": n_adds, "lookup_ms": 1e3 * before, "lookup_after_adds_ms": 1e3 * after}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("smaller", type=Path)
    parser.add_argument("--adds", type=int, default=10_000)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        splink = run_splink(given.peer, "clinic", given.task, Path(scratch, "out.csv"), "--lookups", "10")
        show({"splink": splink})
        ours = measure(given.task, given.smaller, given.adds, Path(scratch))
    show({"fastid": ours})
    ratios = {
        "first_lookup_over_splink": ours["open_and_first_lookup_s"] / (splink["load_s"] + splink["lookup_s"]),
        "build_over_splink_load": ours["build_s"] / splink["load_s"],
        "size_over_csv": 1e6 * ours["size_mb"] / (given.task / "registry.csv").stat().st_size,
        "lookup_after_adds_over_before": ours["lookup_after_adds_ms"] / ours["lookup_ms"],
        "add_over_smaller_add": ours["add_ms"] / ours["smaller_add_ms"],
    }
    show({"ratios": ratios})


if __name__ == "__main__":
    main()
