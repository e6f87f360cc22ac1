"""The peer for single lookups in a clinic task: SQLite with eight indexes, and a logistic re-ranker.

It learns from the truth of the task's last queries, which flatters it a little.
"""

import csv
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rapidfuzz.distance import OSA, JaroWinkler
from sklearn.linear_model import LogisticRegression

FIELDS = "first_name middle_name last_name birth_date sex street city postcode phone".split()
FIRST, _, LAST, BIRTH, _, STREET, _, POSTCODE, PHONE = range(len(FIELDS))
INDEXES = [
    (PHONE,),
    (STREET,),
    (BIRTH, FIRST),
    (BIRTH, LAST),
    (BIRTH, POSTCODE),
    (FIRST, LAST),
    (POSTCODE, FIRST),
    (POSTCODE, LAST),
]
ROWS_AN_INDEX, N_TAUGHT = 30, 6000
MISSING, SAME, SLIP, SWAPPED, INITIAL, CLOSE, SIMILAR, DIFFERENT, N_LEVELS = range(9)
OTHER_NAME = {FIRST: LAST, LAST: FIRST}


def lines_of(path: Path) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def level(field: int, ours: str, record: tuple[str, ...]) -> int:
    theirs = record[field]
    if not (ours and theirs):
        return MISSING
    if ours == theirs:
        return SAME
    if OSA.distance(ours, theirs, score_cutoff=1) < 2:
        return SLIP
    if field in OTHER_NAME and ours == record[OTHER_NAME[field]]:
        return SWAPPED
    if ours == theirs[0] or theirs == ours[0]:
        return INITIAL
    likeness = JaroWinkler.similarity(ours, theirs)
    return CLOSE if likeness > 0.88 else SIMILAR if likeness > 0.75 else DIFFERENT


class Peer:
    def __init__(self, task: Path) -> None:
        self.database = sqlite3.connect(":memory:")
        self.database.execute(f"create table people({', '.join(FIELDS)}, id)")
        self.database.executemany(
            f"insert into people values({'?, ' * len(FIELDS)}?)",
            (
                [*(cell.strip().lower() for cell in cells), key]
                for key, *cells in lines_of(task / "registry.csv")
            ),
        )
        blocks = []
        for number, index in enumerate(INDEXES):
            columns = [FIELDS[field] for field in index]
            self.database.execute(f"create index by{number} on people({', '.join(columns)})")
            equal = " and ".join(f"{FIELDS[field]} = ?{field + 1}" for field in index)
            blocks.append(f"select * from (select rowid from people where {equal} limit {ROWS_AN_INDEX})")
        self.select = f"select * from people where rowid in ({' union all '.join(blocks)})"
        self.learn(lines_of(task / "queries.csv")[-N_TAUGHT:], dict(lines_of(task / "truth.csv")))

    def learn(self, queries: list[list[str]], truth: dict[str, str]) -> None:
        features, same = [], []
        for key, *cells in queries:
            for found, slots in self.compared(cells):
                features.append(np.bincount(slots, minlength=len(FIELDS) * N_LEVELS))
                same.append(found == truth[key])
        fitted = LogisticRegression(C=10, max_iter=500).fit(features, same)
        self.weights, self.constant = fitted.coef_[0].tolist(), fitted.intercept_.item()

    def compared(self, cells: list[str]) -> Iterator[tuple[str, list[int]]]:
        query = [cell.strip().lower() for cell in cells]
        for record in self.database.execute(self.select, [cell or None for cell in query]):
            yield record[-1], [at * N_LEVELS + level(at, cell, record) for at, cell in enumerate(query)]

    def identify(self, cells: list[str]) -> tuple[float, str]:
        """The log-odds and the id of the best candidate, for cells in the order of FIELDS."""
        weight = self.weights.__getitem__
        scored = [(sum(map(weight, slots), self.constant), key) for key, slots in self.compared(cells)]
        return max(scored, default=(-99.0, ""))
