"""Times fastid.distances beside rapidfuzz on a registry's names, from Python lists to a NumPy result.

    python bench/distances.py TASK/registry.csv [--column last_name] [--cpu avx2]

Both are called with their defaults, in turn, and the best of a few runs counts. It exits with 1 if
a ratio misses its target, and stops at once if the results differ.
"""

import argparse
import csv
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np
import rapidfuzz
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from fastid import distances
from fastid_ext import cpu

Call = Callable[[], np.ndarray]


def read_names(path: str, column: str, limit: int) -> list[str]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(islice(filter(None, (row[column] for row in csv.DictReader(file))), limit))


def best_seconds(ours: Call, theirs: Call, repeats: int) -> tuple[float, float]:
    if not np.array_equal(ours(), theirs()):
        raise SystemExit("The results differ.")
    seconds = np.empty((repeats, 2))
    for run, side in np.ndindex(repeats, 2):
        start = time.perf_counter()
        (ours, theirs)[side]()
        seconds[run, side] = time.perf_counter() - start
    return seconds[:, 0].min(), seconds[:, 1].min()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("registry", help="a CSV file")
    parser.add_argument("--column", default="last_name")
    parser.add_argument("--cpu", choices=cpu.available(), default=cpu.current())
    parser.add_argument("--rows", type=int, default=2_000, help="of cdist")
    parser.add_argument("--columns", type=int, default=20_000, help="of cdist")
    parser.add_argument("--pairs", type=int, default=1_000_000, help="at most, for aligned pairs")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    cpu.use(args.cpu)
    names = read_names(args.registry, args.column, max(args.pairs + 1, args.rows + args.columns))
    rows, columns = names[: args.rows], names[-args.columns :]
    left, right = names[:-1][: args.pairs], names[1:][: args.pairs]
    cases: list[tuple[str, Callable, Callable, list[str], list[str], int, float]] = [
        ("cdist", distances.cdist, process.cdist, rows, columns, len(rows) * len(columns), 1.5),
        ("paired", distances.paired, process.cpdist, left, right, len(left), 1.0),
    ]
    print(
        f"{args.column}, {np.mean([len(name) for name in names]):.1f} characters on average; "
        f"fastid on {args.cpu}; rapidfuzz {rapidfuzz.__version__}\n"
    )
    print("| Call | Pairs | Cut-off | Threads | fastid, ns a pair | rapidfuzz, ns a pair | Ratio | Target |")
    print("|---" * 8 + "|")
    missed = False
    for name, ours, theirs, a, b, n_pairs, target in cases:
        for cutoff in None, 2:
            for threads in 1, 2:
                our_s, their_s = best_seconds(
                    partial(ours, a, b, cutoff=cutoff, threads=threads),
                    partial(theirs, a, b, scorer=Levenshtein.distance, score_cutoff=cutoff, workers=threads),
                    args.repeats,
                )
                missed |= their_s / our_s < target
                print(
                    f"| {name} | {n_pairs:,} | {cutoff or 'none'} | {threads} | {our_s / n_pairs * 1e9:.2f} "
                    f"| {their_s / n_pairs * 1e9:.2f} | {their_s / our_s:.2f} | {target} |"
                )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
