"""How often the intervals from a marked sample cover the true figures, and how wide they are.

    python -m bench.quality TASK... [-n 300] [--draws 100] [--no-labels]

Matches each task once, then draws a sample with each seed and marks it from truth.csv. Prints a line of JSON
for each task. `recall` is among the queries whose best candidate is right; `recall_of_members` is among all
members, which no sample can see.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

import fastid
from bench.running import parser_for, run_fastid, show
from fastid.evaluation import evaluate
from fastid.tables import read_table


def measure(results: pa.Table, truth: pa.Table, n: int, n_draws: int) -> dict[str, float]:
    known = evaluate(results, truth)
    hits = known.answered_right.sum()
    true = {"precision": hits / known.answered.sum(), "recall": hits / known.proposed_right.sum()}
    right = dict(zip(results["query_id"].to_pylist(), known.proposed_right.tolist(), strict=True))
    estimates = []
    with fastid.listen(lambda _: None):
        for seed in range(n_draws):
            sample = fastid.draw_sample(results, n, seed=seed)
            marks = [right[key] for key in sample["query_id"].to_pylist()]
            estimates.append(fastid.evaluate(results, sample.set_column(2, "same", [marks])))
    figures = {"recall_of_members": hits / known.known.sum()}
    for name, value in true.items():
        low, high = np.transpose([estimate[f"{name}_interval"] for estimate in estimates])
        figures |= {
            name: value,
            f"{name}_mean_estimate": np.mean([estimate[name] for estimate in estimates]),
            f"{name}_covered": np.mean((low <= value) & (value <= high)),
            f"{name}_mean_width": np.mean(high - low),
        }
    return figures


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("-n", type=int, default=300, help="pairs in a sample")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--no-labels", action="store_true")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for task in given.tasks:
            out, labels = Path(scratch, "out.csv"), [] if given.no_labels else ["--train", task / "train.csv"]
            run_fastid("match", task / "registry.csv", task / "queries.csv", "-o", out, *labels)
            figures = measure(read_table(out), read_table(task / "truth.csv"), given.n, given.draws)
            show({"task": task.name, **figures})


if __name__ == "__main__":
    main()
