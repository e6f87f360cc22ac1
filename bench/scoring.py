"""`index.score` beside recordlinkage's Compare, and `cdist` with jaro_winkler beside rapidfuzz's.

    python -m bench.scoring TASK INDEX [--pairs 1000000]

TASK is a clinic from bench.make_people, and INDEX is built from it. Both sides get pandas frames and one
thread. recordlinkage compares the texts by Jaro-Winkler and the rest exactly. Prints JSON.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import recordlinkage
from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler

import fastid
from bench.running import seconds_of, show
from fastid import distances

_TEXTS = "first_name", "middle_name", "last_name", "street", "city"


def scoring(
    index: fastid.Index, queries: pd.DataFrame, registry: pd.DataFrame, count: int
) -> dict[str, float]:
    rng = np.random.default_rng(0)
    left, right = (rng.integers(len(table), size=count) for table in (queries, registry))
    compare = recordlinkage.Compare()
    for name in index.model.fields:
        compare.string(name, name, method="jarowinkler") if name in _TEXTS else compare.exact(name, name)
    theirs = seconds_of(compare.compute, pd.MultiIndex.from_arrays([left, right]), queries, registry)
    ours = seconds_of(lambda: index.score(queries.iloc[left], registry.iloc[right], threads=1))
    return {"score_s": ours, "recordlinkage_s": theirs, "times_as_fast": theirs / ours}


def jaro_winkler(names: list[str]) -> dict[str, float]:
    sides = names[:2000], names[-20_000:]
    ours = partial(distances.cdist, *sides, kind="jaro_winkler", threads=1)
    theirs = partial(process.cdist, *sides, scorer=JaroWinkler.distance, dtype=np.float64, workers=1)
    our_s, their_s = np.min([[seconds_of(ours), seconds_of(theirs)] for _ in range(3)], axis=0).tolist()
    gap = float(np.abs(ours() - theirs()).max())
    return {"cdist_s": our_s, "rapidfuzz_s": their_s, "times_as_fast": their_s / our_s, "widest_gap": gap}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    args = parser.parse_args()
    queries, registry = (
        pd.read_csv(args.task / f"{name}.csv", dtype=str).drop(columns="id")
        for name in ("queries", "registry")
    )
    show(scoring(fastid.Index.open(args.index), queries, registry, args.pairs))
    show(jaro_winkler(registry["last_name"].dropna().tolist()))


if __name__ == "__main__":
    main()
