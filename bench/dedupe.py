"""Pairwise F1 and time of `fastid.dedupe` and of Splink, on one table and with no labels.

    python -m bench.dedupe SETUP LABELLED.csv [--only fastid|splink]

The file has the columns `id` and `entity`. Neither side sees `entity`. Each has a process of its own and
every core, and is timed from the file to the clusters, training included and imports left out. Splink is
given the threshold at which its F1 is best, and the search for it is not timed. Prints JSON.

For a million records, use the train.csv of bench.make_people with --people 10 --queries 1 --train 417000.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bench.running import in_new_process, peak_mb, show

SETUPS = ("clinic", "historical", "febrl", "households")


def pairwise(clusters: np.ndarray, entities: np.ndarray) -> dict[str, float]:
    """Of the pairs put together, the share that are one person; and the other way round."""

    def n_pairs(groups: np.ndarray) -> int:
        sizes = np.unique(groups, return_counts=True)[1]
        return int((sizes * (sizes - 1) // 2).sum())

    clusters = pd.factorize(clusters)[0].astype(np.int64)
    right, made, wanted = n_pairs(clusters * len(entities) + entities), n_pairs(clusters), n_pairs(entities)
    return {
        "precision": right / max(made, 1),
        "recall": right / max(wanted, 1),
        "f1": 2 * right / max(made + wanted, 1),
    }


def run_fastid(path: Path, setup: str, ids: pd.Index, entities: np.ndarray) -> dict[str, float]:
    from fastid import dedupe

    start, cpu_start = time.perf_counter(), time.process_time()
    result = dedupe(path)
    times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu_start}
    return {**pairwise(result["cluster_id"].to_numpy(), entities), **times, "peak_mb": peak_mb()}


def run_splink(path: Path, setup: str, ids: pd.Index, entities: np.ndarray) -> dict[str, float]:
    from bench.splink_dedupe import LEAST_WEIGHT, Run

    cpu_start = time.process_time()
    run = Run(path, setup)
    cpu_seconds = time.process_time() - cpu_start
    left, right, weights = run.pairs(ids)

    def f1_at(weight: float) -> float:
        kept = weights >= weight
        links = coo_array((np.ones(kept.sum(), bool), (left[kept], right[kept])), (len(ids),) * 2)
        return pairwise(connected_components(links, directed=False)[1], entities)["f1"]

    rough = max(np.arange(LEAST_WEIGHT + 2, 30, 2), key=f1_at)
    best = float(max(rough + np.arange(-2, 2, 0.5), key=f1_at))
    cpu_start = time.process_time()
    clusters = run.clusters(ids, best)
    return {
        "cpu_seconds": cpu_seconds + time.process_time() - cpu_start,
        **pairwise(clusters, entities),
        "seconds": run.seconds,
        "train_seconds": run.train_seconds,
        "peak_mb": peak_mb(),
        "match_weight": best,
    }


def main() -> None:
    sides = {"fastid": run_fastid, "splink": run_splink}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("setup", choices=SETUPS, help="which of Splink's hand-made settings to use")
    parser.add_argument("table", type=Path)
    parser.add_argument("--only", choices=sides)
    args = parser.parse_args()
    if not args.table.is_file():
        parser.error("pass a CSV file that exists")
    table = pd.read_csv(args.table, dtype=str, keep_default_na=False)
    if not {"id", "entity"} <= set(table):
        parser.error("the file needs the columns id and entity")
    entities, table = pd.factorize(table.pop("entity"))[0], table.set_index("id")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        table.to_csv(path)
        for name in [args.only] if args.only else sides:
            figures = in_new_process(sides[name], path, args.setup, table.index, entities)
            show({"records": len(table), name: figures})


if __name__ == "__main__":
    main()
