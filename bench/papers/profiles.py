"""A profile15 folder as the people of Hamer & Dupont's experiment, with their raw field distances."""

import csv
import string
from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from pathlib import Path
from random import Random

import numpy as np

from fastid.fields.category import CategoryField
from fastid.fields.number import NumberField
from fastid.fields.records import ENTITY
from fastid.fields.schema import Schema
from fastid.fields.text import TextField
from fastid.search.metric import Metric
from fastid.store.segment import Segment
from fastid_ext.compare import Level
from fastid_ext.text.records import Records

STRINGS = ("first_name", "middle_name", "last_name", "institute", "department", "phone")
NUMBERS = ("birth_day", "birth_month", "birth_year")
CATEGORIES = ("sex", "marital_status", "country", "race", "work_class", "education")
COLUMNS = (*STRINGS, *NUMBERS, *CATEGORIES)

_FIELDS = Schema([*map(TextField, STRINGS), *map(NumberField, NUMBERS), *map(CategoryField, CATEGORIES)])
_LEVELS = np.append(np.arange(Level.TOP + 1.0), [2, Level.TOP])  # then swapped neighbours, and missing
_TABLES = np.array([_LEVELS.clip(0, 1) if name in CATEGORIES else _LEVELS for name in COLUMNS])

Row = list[str]  # the COLUMNS, an id and an entity


def raw_metric(matrix: np.ndarray) -> Metric:
    """Over Levenshtein distances, gaps between numbers, and 0 or 1 for categories."""
    return Metric(_FIELDS, _TABLES, matrix)


def read_rows(path: Path, *columns: str) -> Iterator[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        rows = csv.reader(file)
        header = next(rows, [])
        if lacking := [name for name in columns if name not in header]:
            raise SystemExit(
                f"{path} has no column {lacking[0]!r}. docs/internals/papers.md describes the folders."
            )
        places = [header.index(name) for name in columns]
        yield from ([row[place] for place in places] for row in rows)


class Profiles:
    """The query `members[i]` is the person `stored[i]`, and no one in `stored` is among the `strangers`.

    Every record is seen with `more_errors` than it has in the folder. `most_people` keeps only the first so
    many members and strangers, and stores those members alone.
    """

    def __init__(
        self, folder: Path, *, more_errors: int = 0, most_people: int | None = None, seed: int = 0
    ) -> None:
        self._folder, self._more_errors, self._rng = folder, more_errors, Random(seed)
        self._donors = list(islice(self._read("registry.csv"), 1000))
        answers = {query: key for query, key in read_rows(folder / "truth.csv", "query_id", "registry_id")}
        strangers = (row for row in self._read("queries.csv") if not answers[row[-2]])
        self.strangers = self._seen(islice(strangers, most_people))
        members = ([*row[:-2], answers[row[-2]], ""] for row in self._read("queries.csv") if answers[row[-2]])
        self.members = self._seen(islice(members, most_people))
        keys = {key.decode() for key in self.members.column(len(COLUMNS))}
        stored = self._seen(row for row in self._read("registry.csv") if not most_people or row[-2] in keys)
        row_of = {key: row for row, key in enumerate(stored.column(len(COLUMNS)))}
        first = np.array([row_of[key] for key in self.members.column(len(COLUMNS))])
        self.stored = stored.take(np.append(first, np.setdiff1d(np.arange(len(stored)), first)))
        self.segment = Segment.build(_FIELDS, self.stored, threads=1)

    def training_pairs(self, count: int) -> np.ndarray:
        """The field distances of `count` pairs of one person in train.csv, then of as many pairs of two."""
        people: dict[str, list[int]] = {}
        for row, (entity,) in enumerate(read_rows(self._folder / "train.csv", "entity")):
            people.setdefault(entity, []).append(row)
        pairs = np.array([pair for rows in people.values() for pair in combinations(rows, 2)], int)
        left, right = pairs.reshape(-1, 2).T
        records = self._seen(read_rows(self._folder / "train.csv", *COLUMNS, "id", "entity"))
        return self._distances(records.take(left), records.take(right), count, "train.csv")

    def test_pairs(self, count: int) -> np.ndarray:
        """The same, for the members and their records in the registry."""
        return self._distances(self.members, self.stored, count, "queries.csv")

    def _distances(self, left: Records, right: Records, count: int, source: str) -> np.ndarray:
        if len(left) < count:
            raise SystemExit(
                f"{self._folder / source} gives {len(left):,} pairs of one person, and {count:,} are needed. "
                "Make a larger folder, or pass --small."
            )
        rng, rows = np.random.default_rng(self._rng.getrandbits(32)), np.arange(count)
        entities = left.span(slice(count)).column(left.width + ENTITY)
        people = np.unique(entities, return_inverse=True)[1] if any(entities) else rows
        others = rng.integers(count, size=count)
        while (alike := people[others] == people).any():
            others[alike] = rng.integers(count, size=alike.sum())
        kernel = raw_metric(np.eye(len(COLUMNS))).kernel
        levels = kernel.levels(left, np.tile(rows, 2), right, np.append(rows, others))
        return _TABLES[np.arange(len(COLUMNS)), levels.astype(np.uint8)]

    def _read(self, name: str) -> Iterator[Row]:
        return ([*row, ""] for row in read_rows(self._folder / name, *COLUMNS, "id"))

    def _seen(self, rows: Iterable[Row]) -> Records:
        rows, parts = iter(rows), [Records.from_cells([], len(COLUMNS) + 2)]
        while chunk := list(islice(rows, 20_000)):
            for row in chunk:
                for _ in range(self._more_errors):
                    self._spoil(row)
                for place in range(len(STRINGS), len(STRINGS) + len(NUMBERS)):
                    row[place] += ":"  # as NumberField writes a bin
            parts.append(Records.from_cells([c.encode() for row in chunk for c in row], len(COLUMNS) + 2))
        return Records.concatenate(parts)

    def _spoil(self, row: Row) -> None:
        """In one field: an edit, a number off by one, or somebody else's category."""
        rng = self._rng
        place = rng.randrange(len(COLUMNS))
        value = row[place]
        if COLUMNS[place] in STRINGS:
            at, letter = rng.randrange(len(value) or 1), rng.choice(string.ascii_lowercase)
            new, end = rng.choice(((letter, at), (letter, at + 1), ("", at + 1)))
            row[place] = value[:at] + new + value[end:] or letter
        elif COLUMNS[place] in NUMBERS:
            row[place] = str(int(value) + rng.choice((-1, 1)))
        else:
            row[place] = rng.choice(self._donors)[place]
