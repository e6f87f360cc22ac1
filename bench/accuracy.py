"""The errors of `fastid match` on some tasks, with one configuration for all.

    python -m bench.accuracy TASK... [--splink]

Prints a line of JSON for each task and way of learning. A task's folder is named after its Splink setup:
clinic, historical, febrl, households or survey, with anything after that.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.running import in_new_process, parser_for, run_fastid, run_splink, scores_of, show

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


def candidate_recall(task: Path, model: Path) -> float:
    """How often the right person is among a member's candidates."""
    import fastid
    from fastid.tables import read_table

    pairs = fastid.Index.build(task / "registry.csv", model=model).candidate_pairs(task / "queries.csv")
    found, truth = (
        set(zip(table["query_id"].to_pylist(), table["registry_id"].to_pylist(), strict=True))
        for table in (pairs, read_table(task / "truth.csv"))
    )
    return len(found & truth) / sum(bool(member) for _, member in truth)


def measure(task: Path, way: str, scratch: Path) -> dict[str, float]:
    tables, out, model = (task / "registry.csv", task / "queries.csv"), scratch / "out.csv", scratch / "model"
    labels = task / "train.csv"
    if way == "wrong-labels":
        in_new_process(spoil_labels, labels, labels := scratch / "train.csv")
    options = [] if way == "no-labels" else ["--train", labels]
    options += ["--trees", 0] if way == "metric-alone" else []
    cost = run_fastid("match", *tables, "-o", out, "--save-model", model, *options)
    figures = scores_of(out, task) | cost._asdict()
    if way in ("labels", "no-labels"):
        run_fastid("match", *tables, "-o", out, "--model", model, "--max-far", 0.01)
        capped = scores_of(out, task)
        figures |= {"capped_far": capped["far"], "capped_found": 1 - capped["frr"]}
        figures["among_candidates"] = in_new_process(candidate_recall, task, model)
    return figures


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--splink", action="store_true", help="also run Splink, with labels and without")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for task in given.tasks:
            for way in given.ways:
                show({"task": task.name, "way": way, **measure(task, way, Path(scratch))})
            for options in ([], ["--no-labels"]) if given.splink else ():
                setup, out = re.split(r"[^a-z]", task.name)[0], Path(scratch, "splink.csv")
                run_splink(given.peer, setup, task, out, *options)
                show({"task": task.name, "way": " ".join(["Splink", *options]), **scores_of(out, task)})


if __name__ == "__main__":
    main()
