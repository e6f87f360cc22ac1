"""Single lookups beside indexed SQLite, and on two threads beside one.

    python -m bench.lookups TASK INDEX

TASK is a clinic task, and INDEX is built from it. Each side is asked each query once, and they take turns, as
a machine's speed drifts. A ratio is SQLite's time over fastid's. Each CPU variant has a process of its own.
"""

import argparse
import os
import runpy
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from bench.running import in_new_process, records_of, seconds_of, show
from bench.speed import variants

N_QUERIES, N_A_TURN, N_A_THREADED_TURN = 20_000, 250, 1000


def summary(seconds: list[float], answers: list[str], truth: list[str]) -> dict[str, float]:
    members = [answer != right for answer, right in zip(answers, truth, strict=True) if right]
    strangers = [bool(answer) for answer, right in zip(answers, truth, strict=True) if not right]
    return {
        "median_us": 1e6 * median(seconds),
        "p99_us": 1e6 * quantiles(seconds, n=100)[-1],
        "frr": sum(members) / len(members),
        "far": sum(strangers) / len(strangers),
    }


def beside_sqlite(task: Path, folder: Path, peer_script: Path, variant: str) -> dict[str, Any]:
    os.environ["FASTID_CPU"] = variant
    import fastid

    warnings.simplefilter("ignore")
    index, peer = fastid.Index.open(folder), runpy.run_path(str(peer_script))["Peer"](task)
    queries = records_of(task / "queries.csv", N_QUERIES)
    truth = [row["registry_id"] for row in records_of(task / "truth.csv", N_QUERIES)]
    sides: dict[str, tuple[Callable[[Any], Any], list[Any], Callable[[Any], str]]] = {
        "fastid": (index.identify, queries, lambda match: match.id or ""),
        "sqlite": (
            peer.identify,
            [list(q.values())[1:] for q in queries],
            lambda best: best[1] * (best[0] > 0),
        ),
    }
    seen: dict[str, tuple[list[float], list[str]]] = {side: ([], []) for side in sides}
    for first in range(0, len(queries), N_A_TURN):
        for side, (identify, asked, id_of) in sides.items():
            for query in asked[first : first + N_A_TURN]:
                start = time.perf_counter()
                answer = identify(query)
                seen[side][0].append(time.perf_counter() - start)
                seen[side][1].append(id_of(answer))
    ours, theirs = (summary(*seen[side], truth) for side in sides)
    ratios = {f"{key}_ratio": theirs[f"{key}_us"] / ours[f"{key}_us"] for key in ("median", "p99")}
    return {"fastid": ours, "sqlite": theirs, **ratios}


def on_threads(task: Path, folder: Path) -> dict[str, float]:
    import fastid

    warnings.simplefilter("ignore")

    def look_up(records: list[dict[str, str]]) -> None:
        for record in records:
            index.identify(record)

    def on(n_threads: int, records: list[dict[str, str]]) -> None:
        list(pool.map(look_up, [records[first::n_threads] for first in range(n_threads)]))

    index, queries = fastid.Index.open(folder), records_of(task / "queries.csv", N_QUERIES)
    look_up(records_of(task / "train.csv", N_QUERIES))  # other people, to map the index's pages
    rates: dict[int, list[float]] = {1: [], 2: []}
    with ThreadPoolExecutor(2) as pool:
        for turn, first in enumerate(range(0, len(queries), N_A_THREADED_TURN)):
            some = queries[first : first + N_A_THREADED_TURN]
            rates[1 + turn % 2].append(len(some) / seconds_of(on, 1 + turn % 2, some))
    one, two = map(median, rates.values())
    return {"one_thread_a_second": one, "two_threads_a_second": two, "ratio": two / one}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("--peer", type=Path, default=Path(__file__).with_name("sqlite_lookup.py"))
    given = parser.parse_args()
    for variant in in_new_process(variants):
        show({variant: in_new_process(beside_sqlite, given.task, given.index, given.peer, variant)})
    show(in_new_process(on_threads, given.task, given.index))


if __name__ == "__main__":
    main()
