"""How far a clerk's marks lower the errors among the queries that nobody marked.

    python -m bench.marks TASK... [--marks 100,300] [--seeds N]

A task is a folder with registry.csv, queries.csv, train.csv and truth.csv, which stands in for the clerk. The
marks are made 100 at a time: on the first rows of the review file, or on queries drawn at random. Each round
learns from all the marks so far. An error is a query whose answer is not the truth's, and a line counts them
among the queries that neither way marked. `gap_closed` is the share of the way from no labels to those of
train.csv. Prints JSON.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fastid
from bench.running import show

ROUND = 100


def answers(task: Path, train: object, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The results and the review file."""
    with TemporaryDirectory() as folder, fastid.listen(lambda event: None):
        index = fastid.Index.build(
            task / "registry.csv", train=train, queries=task / "queries.csv", seed=seed
        )
        results = index.match(task / "queries.csv", review=Path(folder, "review.csv")).to_pandas()
        return results.fillna({"registry_id": ""}), pd.read_csv(Path(folder, "review.csv"), dtype=str)


def measure(task: Path, counts: list[int], seed: int) -> None:
    truth = pd.read_csv(task / "truth.csv", dtype=str, keep_default_na=False).set_index("query_id")[
        "registry_id"
    ]
    unlabelled, labelled = answers(task, None, seed), answers(task, task / "train.csv", seed)
    latest = {"review": unlabelled, "random": unlabelled}
    marks = {way: pd.DataFrame(columns=["query_id", "candidate_id"]) for way in latest}
    drawn = unlabelled[0].dropna(subset="candidate_id").sample(frac=1, random_state=seed)
    for count in range(ROUND, max(counts) + 1, ROUND):
        for way, (_, review) in latest.items():
            new = review[:ROUND] if way == "review" else drawn[count - ROUND : count]
            marks[way] = pairs = pd.concat([marks[way], new[["query_id", "candidate_id"]]], ignore_index=True)
            if way == "review" or count in counts:
                same = np.where(truth[pairs["query_id"]].to_numpy() == pairs["candidate_id"], "yes", "no")
                latest[way] = answers(task, pairs.assign(same=same), seed)
        if count in counts:
            unmarked = truth.drop(pd.concat(marks.values())["query_id"].unique())
            errors = {
                name: int((results.set_index("query_id")["registry_id"][unmarked.index] != unmarked).sum())
                for name, (results, _) in {"none": unlabelled, **latest, "labels": labelled}.items()
            }
            gap = errors["none"] - errors["labels"]
            closed = {way: (errors["none"] - errors[way]) / gap if gap > 0 else None for way in latest}
            show(
                {
                    "task": task.name,
                    "marks": count,
                    "unmarked": len(unmarked),
                    "errors": errors,
                    "gap_closed": closed,
                }
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--marks", default="100,300", help="multiples of 100")
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    for task in args.tasks:
        for seed in range(args.seeds):
            measure(task, [int(count) for count in args.marks.split(",")], seed)


if __name__ == "__main__":
    main()
