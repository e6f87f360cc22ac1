"""How far a clerk's marks lower the errors among the queries that nobody marked.

    python -m bench.marks TASK... [--marks 100,300] [--seed N]

A task is a folder with registry.csv, queries.csv, train.csv and truth.csv, which stands in for the clerk. In
each round the marks are brought up to the next count: from the first rows of the latest review file, or on
queries drawn at random. An error is a query whose answer is not the truth's, and a line counts them among the
queries that neither way marked. `gap_closed` is the share of the way from no labels to those of train.csv.
`wrong_marked` counts the marked queries that were wrong without marks. Prints JSON.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fastid
from bench.running import show

PAIR = ["query_id", "candidate_id"]


def measure(task: Path, counts: list[int], seed: int, review: Path) -> None:
    truth = pd.read_csv(task / "truth.csv", dtype=str, keep_default_na=False, index_col=0)["registry_id"]

    def answers(train: object, **files: Path) -> pd.DataFrame:
        index = fastid.Index.build(
            task / "registry.csv", train=train, queries=task / "queries.csv", seed=seed
        )
        results = index.match(task / "queries.csv", **files).to_pandas().set_index("query_id", drop=False)
        return results.assign(wrong=results["registry_id"].fillna("") != truth)

    results = {"none": answers(None, review=review), "labels": answers(task / "train.csv")}
    drawn = results["none"].dropna(subset="candidate_id").sample(frac=1, random_state=seed)[PAIR]
    marks = {"review": drawn[:0]}
    for count in counts:
        reviewed = pd.concat([marks["review"], pd.read_csv(review, dtype=str)[PAIR]])
        marks = {"review": reviewed[:count], "random": drawn[:count]}
        for way, pairs in marks.items():
            same = np.where(truth[pairs["query_id"]].to_numpy() == pairs["candidate_id"], "yes", "no")
            files = {"review": review} if way == "review" and count < counts[-1] else {}
            results[way] = answers(pairs.assign(same=same).reset_index(drop=True), **files)
        marked = {way: pairs["query_id"].unique() for way, pairs in marks.items()}
        unmarked = truth.index.difference(np.concatenate(list(marked.values())))
        errors = {name: int(each["wrong"][unmarked].sum()) for name, each in results.items()}
        gap = errors["none"] - errors["labels"]
        closed = {way: (errors["none"] - errors[way]) / gap if gap > 0 else None for way in marks}
        wrong = {way: int(results["none"]["wrong"][ids].sum()) for way, ids in marked.items()}
        show(
            {"task": task.name, "marks": count, "errors": errors, "gap_closed": closed, "wrong_marked": wrong}
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--marks", default="100,300", help="rising counts")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for task in args.tasks:
        with TemporaryDirectory() as folder, fastid.listen(lambda event: None):
            measure(task, list(map(int, args.marks.split(","))), args.seed, Path(folder, "review.csv"))


if __name__ == "__main__":
    main()
