"""Time and peak memory of reading a CSV file, at its size and with its records ten times over.

    python bench/reading.py TABLE.csv

The file must be plain text with its header on the first line. Each reading has a process of its own;
imports are not timed, and their memory is given apart. The file is in the page cache. Prints JSON.
"""

import argparse
import json
import os
import platform
import resource
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

FACTOR = 10


def peak_mb() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def measure(path: Path, reader: str) -> dict[str, float]:
    from fastid.tables import read_batches, read_table

    imports_mb, start = peak_mb(), time.perf_counter()
    n_rows = len(read_table(path)) if reader == "read_table" else sum(map(len, read_batches(path)))
    return {
        "rows": n_rows,
        "file_mb": round(path.stat().st_size / 1e6, 1),
        "seconds": round(time.perf_counter() - start, 4),
        "peak_mb": round(peak_mb(), 1),
        "imports_mb": round(imports_mb, 1),
    }


def median_run(path: Path, reader: str, repeats: int) -> dict[str, float]:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [pool.submit(measure, path, reader).result() for _ in range(repeats)]
    return sorted(runs, key=lambda run: run["seconds"])[repeats // 2]


def enlarge(path: Path, target: Path) -> None:
    with path.open("rb") as source, target.open("wb") as out:
        header = source.readline()
        out.write(header)
        for _ in range(FACTOR):
            source.seek(len(header))
            shutil.copyfileobj(source, out)
            source.seek(-1, os.SEEK_END)
            if source.read() != b"\n":
                out.write(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="runs, of which the median by time is kept")
    args = parser.parse_args()
    if not args.table.is_file() or args.repeats < 1:
        parser.error("pass a CSV file that exists, and 1 or more repeats")
    result: dict[str, object] = {"machine": platform.machine(), "cores": os.cpu_count()}
    with TemporaryDirectory() as folder:
        large = Path(folder, "large.csv")
        enlarge(args.table, large)
        for reader in ("read_table", "read_batches"):
            result[reader] = [median_run(path, reader, args.repeats) for path in (args.table, large)]
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
