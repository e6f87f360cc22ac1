"""What keeping people costs and how well it goes: `resolve` beside `dedupe`, and beside `add`.

    python -m bench.resolve LABELLED.csv MODEL [--only parts|speed] [--singles N]

The file has the columns `id` and `entity`, and fastid does not see `entity`. `parts` resolves it in three
parts, in two orders, beside one dedupe. `speed` resolves it whole into a new folder under TMPDIR, and then
single records, in turn with as many adds to an index that keeps no people. Prints JSON.

For a million records, use the train.csv of bench.make_people with --people 10 --queries 1 --train 417000.
"""

import argparse
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fastid
from bench.dedupe import pairwise
from bench.running import in_new_process, peak_mb, seconds_of, show
from fastid.api.index import store_of
from fastid.index.queue import waiting


def in_parts(table: pd.DataFrame, entities: np.ndarray, model: Path) -> dict[str, float]:
    figures = {
        "dedupe_f1": pairwise(fastid.dedupe(table, model=model)["cluster_id"].to_numpy(), entities)["f1"]
    }
    parts, found = [table.iloc[at::3] for at in range(3)], []
    for name, order in (("forwards", parts), ("backwards", parts[::-1])):
        index = fastid.Index.build([], model=model)
        first, *_ = (index.resolve(part).to_pandas() for part in order)
        people = index.export(people=True).to_pandas().set_index("id")["person_id"]
        found.append(people[table["id"]].to_numpy())
        figures[f"{name}_f1"] = pairwise(found[-1], entities)["f1"]
        figures[f"{name}_ids_kept"] = float(np.mean(people[first["id"]].to_numpy() == first["person_id"]))
        figures[f"{name}_pairs_to_review"] = len(waiting(store_of(index), len(table)).probabilities)
    return figures | {"between_orders_f1": pairwise(found[0], pd.factorize(found[1])[0])["f1"]}


def time_dedupe(path: Path, model: Path) -> dict[str, float]:
    return {"dedupe_s": seconds_of(fastid.dedupe, path, model=model), "dedupe_peak_mb": peak_mb()}


def time_resolve(path: Path, model: Path, folder: Path) -> dict[str, float]:
    seconds = seconds_of(lambda: fastid.Index.build([], model=model, path=folder).resolve(path))
    return {"resolve_s": seconds, "resolve_peak_mb": peak_mb()}


def time_singles(path: Path, model: Path, folder: Path, records: list[dict[str, str]]) -> dict[str, float]:
    """Mean times, merges included. The two take turns, so that both meet the same load on the machine."""
    kept, plain = fastid.Index.open(folder), fastid.Index.build(path, model=model, path=f"{folder}-plain")
    times = [(seconds_of(kept.resolve, record), seconds_of(plain.add, record)) for record in records]
    resolves, adds = zip(*times[len(times) // 5 :], strict=True)  # The first bring in the imports and pages.
    return {"one_resolve_ms": 1e3 * fmean(resolves), "one_add_ms": 1e3 * fmean(adds)}


def speed(table: pd.DataFrame, model: Path, n_singles: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        path, folder = Path(scratch, "table.csv"), Path(scratch, "index")
        table.iloc[n_singles:].to_csv(path, index=False)
        figures = in_new_process(time_dedupe, path, model) | in_new_process(time_resolve, path, model, folder)
        figures |= in_new_process(
            time_singles, path, model, folder, table.iloc[:n_singles].to_dict("records")
        )
    return figures | {
        "resolve_over_dedupe": figures["resolve_s"] / figures["dedupe_s"],
        "one_resolve_over_one_add": figures["one_resolve_ms"] / figures["one_add_ms"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--only", choices=["parts", "speed"])
    parser.add_argument("--singles", type=int, default=1000)
    args = parser.parse_args()
    table = pd.read_csv(args.table, dtype=str, keep_default_na=False).sample(frac=1, random_state=0)
    entities = pd.factorize(table.pop("entity"))[0]
    if args.only != "speed":
        show({"records": len(table), "parts": in_parts(table, entities, args.model)})
    if args.only != "parts":
        show({"records": len(table), "speed": speed(table, args.model, args.singles)})


if __name__ == "__main__":
    main()
