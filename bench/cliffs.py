"""Whether any other registry or query costs far more than a full query of a clinic task does.

    python -m bench.cliffs TABLES TASK SCRATCH

The registries are of the task's size, and are built in SCRATCH unless they are there. A ratio is a case's
time over the full query's: for one lookup at the median, and for a batch on one thread.
"""

import argparse
import csv
import random
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import fastid
from bench.make_people import write_task
from bench.running import records_of, seconds_of, show
from bench.shifts import SUBSETS, FewNames, Rows, only

N_QUERIES = 1000
TABLES = "train.csv", "registry.csv", "queries.csv"


def rewrite(task: Path, change: Callable[[dict[str, str]], dict[str, str]], out: Path) -> None:
    for name in TABLES:
        with (task / name).open(newline="") as source, (out / name).open("w", newline="") as target:
            writer = csv.writer(target)
            for number, row in enumerate(csv.DictReader(source)):
                new = only([row], "")[0] | change(row)
                writer.writerows([new.keys(), new.values()][number > 0 :])


def three_fields(row: dict[str, str]) -> dict[str, str]:
    return {field: row[field] for field in ("first_name", "last_name", "birth_date")}


def full_name(row: dict[str, str]) -> dict[str, str]:
    return {"name": " ".join(f"{row['first_name']} {row['middle_name']} {row['last_name']}".split())}


def index_of(task: Path, folder: Path, trees: int = 40) -> fastid.Index:
    if not folder.exists():
        train, registry, queries = (task / name for name in TABLES)
        build = partial(fastid.Index.build, registry, train=train, queries=queries, path=folder, trees=trees)
        show({"built": folder.name, "seconds": seconds_of(build)})
    return fastid.Index.open(folder)


def costs(index: fastid.Index, queries: Rows) -> tuple[float, float]:
    """The first third maps the index's pages, so no query that is timed has been seen."""
    first, alone, together = (queries[part::3] for part in range(3))
    index.match(first, threads=1)
    lookup = median(seconds_of(index.identify, query) for query in alone)
    return 1e6 * lookup, 1e6 * seconds_of(index.match, together, threads=1) / len(together)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in "tables", "task", "scratch":
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    given.scratch.mkdir(exist_ok=True)
    clinic = index_of(given.task, given.scratch / "clinic.fastid")
    queries = records_of(given.task / "queries.csv", 3 * N_QUERIES)
    cases = {"full": (clinic, queries)}
    cases |= {fields: (clinic, only(queries, fields)) for fields in (*SUBSETS, "last_name", "sex")}
    cases["the metric alone"] = index_of(given.task, given.scratch / "metric.fastid", trees=0), queries
    cases["eight shards"] = (
        fastid.Index.build(given.task / "registry.csv", model=clinic.model, shards=8),
        queries,
    )
    few_names = FewNames(random.Random(1), given.tables)
    for name, write in {
        "three fields": partial(rewrite, given.task, three_fields),
        "full names": partial(rewrite, given.task, full_name),
        "few names": partial(write_task, few_names, people=len(clinic), queries=20_000, train=20_000),
    }.items():
        if not (task := given.scratch / name).exists():
            task.mkdir()
            write(task)
        cases[name] = index_of(task, task / "index"), records_of(task / "queries.csv", 3 * N_QUERIES)
    measured = {name: costs(*case) for name, case in cases.items()}
    for name, (lookup, batch) in measured.items():
        ratios = {"lookup_ratio": lookup / measured["full"][0], "batch_ratio": batch / measured["full"][1]}
        show({"case": name, "lookup_us": lookup, "batch_us": batch, **ratios})


if __name__ == "__main__":
    main()
