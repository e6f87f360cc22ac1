"""How time and memory grow: with the registry, with the queries, and in the worst cases.

    python -m bench.scale TASK [LARGER_TASK] [--splink]

Both are clinic tasks. Every figure is that of a new process.
"""

import csv
import random
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.running import in_new_process, parser_for, records_of, run_fastid, run_splink, scores_of, show
from bench.speed import search_figures, variants

N_BAD_QUERIES = 2000


def write(path: Path, records: Iterable[dict[str, str]], count: int) -> Path:
    """The first `count` records, with new ids."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for number, record in enumerate(islice(records, count)):
            record = record | {"id": f"n{number}"}
            writer.writerows([record.keys(), record.values()][number > 0 :])
    return path


def at_size(task: Path, folder: Path) -> dict[str, float]:
    out, model = folder.with_suffix(".csv"), folder.with_suffix(".model")
    registry, queries = task / "registry.csv", task / "queries.csv"
    learn = run_fastid("build", registry, "--train", task / "train.csv", "--queries", queries, "-o", folder)
    match = run_fastid("match", folder, queries, "-o", out, "--save-model", model)
    build = run_fastid("build", registry, "--model", model, "-o", folder, "--overwrite")
    return {
        "train_and_build_s": learn.seconds,
        "train_and_build_mb": learn.peak_mb,
        "build_s": build.seconds,
        "build_mb": build.peak_mb,
        "disk_mb": sum(file.stat().st_size for file in folder.iterdir()) / 1e6,
        "match_mb": match.peak_mb,
        **search_figures(task, folder, in_new_process(variants)[0]),
        "best_f1": scores_of(out, task)["best_f1"],
    }


def streaming(task: Path, folder: Path, scratch: Path) -> None:
    """The queries repeat, so only the memory is worth reporting."""
    queries = records_of(task / "queries.csv", 20_000)
    for count in (100_000, 1_000_000):
        asked = write(scratch / "many.csv", cycle(queries), count)
        show({"queries": count, "mb": run_fastid("match", folder, asked, "-o", scratch / "o.csv").peak_mb})


def bad_cases(task: Path, folder: Path, scratch: Path) -> None:
    queries, rng = records_of(task / "queries.csv", N_BAD_QUERIES), random.Random(0)

    def match(case: str, registry: Path, asked: Iterable[dict[str, str]], *options: object) -> None:
        path = write(scratch / "asked.csv", asked, N_BAD_QUERIES)
        cost = run_fastid("match", registry, path, "-o", scratch / "o.csv", *options)
        show({"case": case, "queries": N_BAD_QUERIES, **cost._asdict()})

    def categories() -> Iterable[dict[str, str]]:
        while True:
            yield {f"answer{size}": "abcdefghijkl"[rng.randrange(size)] for size in range(2, 12)}

    copies = write(scratch / "copies.csv", cycle(queries[:1]), 200_000)
    match("200,000 identical records", copies, cycle(queries[:1]), "--model", folder.with_suffix(".model"))
    match("200,000 identical records, learning too", copies, cycle(queries[:1]))
    for field in ("last_name", "sex"):
        match(f"queries with {field} alone", folder, ({field: query[field]} for query in queries))
    registry = write(scratch / "categories.csv", categories(), 200_000)
    match("200,000 records of ten categories, learning too", registry, categories())


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("larger", type=Path, nargs="?")
    parser.add_argument("--splink", action="store_true", help="also run Splink on the larger task")
    given = parser.parse_args()
    with TemporaryDirectory() as name:
        scratch = Path(name)
        show({given.task.name: (small := at_size(given.task, scratch / "small"))})
        streaming(given.task, scratch / "small", scratch)
        bad_cases(given.task, scratch / "small", scratch)
        if given.larger:
            show({given.larger.name: (large := at_size(given.larger, scratch / "large"))})
            show({"growth": {key: large[key] / small[key] for key in small if key != "best_f1"}})
        if given.larger and given.splink:
            splink = run_splink(given.peer, "clinic", given.larger, scratch / "o.csv", "--lookups", "3")
            show({"splink": splink | {"best_f1": scores_of(scratch / "o.csv", given.larger)["best_f1"]}})


if __name__ == "__main__":
    main()
