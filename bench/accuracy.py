"""The errors of `fastid match` on some tasks, with one configuration for all.

    python -m bench.accuracy TASK... [--seeds 0 1 2] [--splink]

Prints a line of JSON for each task and way of learning. A task's folder is named after its Splink setup:
clinic, historical, febrl, households or survey, with anything after that. `stated_frr` and `stated_far` are
what fastid expects of the queries, `warned` says whether it gave any warning, and `distrusted` whether one
said that these rates cannot be trusted. The `capped` figures are under --max-far 0.01.
"""

import re
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.running import in_new_process, parser_for, records_of, run_fastid, run_splink, scores_of, show

WAYS = ("labels", "no-labels", "metric-alone", "wrong-labels")
WRONG_SHARE = 0.01


def spoil_labels(source: Path, target: Path) -> None:
    """One record in a hundred is given the entity of another, drawn at random."""
    import numpy as np
    import pandas as pd

    table, rng = pd.read_csv(source, dtype=str, keep_default_na=False), np.random.default_rng(0)
    rows = rng.choice(len(table), round(WRONG_SHARE * len(table)), replace=False)
    table.loc[rows, "entity"] = rng.choice(table["entity"], len(rows))
    table.to_csv(target, index=False)


def forecast(task: Path, model: Path) -> dict[str, float]:
    """What fastid says of the task, and how often the right person is among a member's candidates."""
    import fastid
    from fastid.api.model import learned_of
    from fastid.index.doubts import warn_if_weak
    from fastid.tables import read_table

    events: list[fastid.Event] = []
    with fastid.listen(events.append):
        index = fastid.Index.build(task / "registry.csv", model=model)
        warn_if_weak(learned_of(model), len(index))  # as training did
        stated = index.error_rates(queries=task / "queries.csv")
        pairs = index.candidate_pairs(task / "queries.csv")
    warnings = [event.text for event in events if event.kind == "warning"]
    people = {row["id"]: row.get("entity") for row in records_of(task / "registry.csv", len(index))}
    found, truth = (
        {(row["query_id"], people.get(row["registry_id"]) or row["registry_id"]) for row in table.to_pylist()}
        for table in (pairs, read_table(task / "truth.csv"))
    )
    return {
        "stated_frr": stated.frr,
        "stated_far": stated.far,
        "warned": bool(warnings),
        "distrusted": any("cannot be trusted" in text for text in warnings),
        "among_candidates": len(found & truth) / sum(bool(member) for _, member in truth),
    }


def measure(task: Path, way: str, seed: int, scratch: Path) -> dict[str, float]:
    tables, out, model = (task / "registry.csv", task / "queries.csv"), scratch / "out.csv", scratch / "model"
    labels = task / "train.csv"
    if way == "wrong-labels":
        in_new_process(spoil_labels, labels, labels := scratch / "train.csv")
    options = [] if way == "no-labels" else ["--train", labels]
    options += ["--trees", 0] if way == "metric-alone" else []
    cost = run_fastid("match", *tables, "-o", out, "--save-model", model, "--seed", seed, *options)
    figures = scores_of(out, task) | cost._asdict()
    if way in ("labels", "no-labels"):
        run_fastid("match", *tables, "-o", out, "--model", model, "--max-far", 0.01)
        capped = scores_of(out, task)
        figures |= {"capped_far": capped["far"], "capped_found": 1 - capped["frr"]}
        figures |= in_new_process(forecast, task, model)
    return figures


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--splink", action="store_true", help="also run Splink, with labels and without")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for task in given.tasks:
            for way, seed in product(given.ways, given.seeds):
                show({"task": task.name, "way": way, "seed": seed, **measure(task, way, seed, Path(scratch))})
            for options in ([], ["--no-labels"]) if given.splink else ():
                setup, out = re.split(r"[^a-z]", task.name)[0], Path(scratch, "splink.csv")
                run_splink(given.peer, setup, task, out, *options)
                show({"task": task.name, "way": " ".join(["Splink", *options]), **scores_of(out, task)})


if __name__ == "__main__":
    main()
