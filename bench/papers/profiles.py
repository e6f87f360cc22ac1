"""The people of Hamer & Dupont's experiment, and their metric on raw field distances."""

import importlib.util
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from random import Random
from typing import Protocol

import numpy as np

from fastid.fields.category import CategoryField
from fastid.fields.number import NumberField
from fastid.fields.text import TextField
from fastid.search.metric import Metric
from fastid_ext.mahalanobis import Level
from fastid_ext.records import Records

Person = dict[str, str]


class World(Protocol):
    """Invents people. `phone` is a string like the `texts`, `birth_…` a number, and the rest categories."""

    columns: tuple[str, ...]
    texts: tuple[str, ...]
    rng: Random

    def people(self) -> Iterator[Person]: ...
    def observe(self, person: Person, *, later: bool) -> Person: ...
    def mistype(self, text: str) -> str: ...


def load_world(script: Path, seed: int) -> World:
    """The class Profile15 of the generator make_people.py."""
    spec = importlib.util.spec_from_file_location("make_people", script)
    if spec is None or spec.loader is None:
        raise SystemExit(f"{script} is not a Python script. Pass the path of make_people.py.")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Profile15(Random(seed))


class Profiles:
    """Records with the world's own noise, or with one typing error each if `light`."""

    def __init__(self, world: World, *, light: bool) -> None:
        self.world, self.light, self._stream = world, light, world.people()
        strings = (*world.texts, "phone")
        self.fields = tuple(
            (TextField if name in strings else NumberField if "birth_" in name else CategoryField)(name)
            for name in world.columns
        )
        levels = np.append(np.arange(Level.TOP + 1.0), [2, Level.TOP])  # then swapped neighbours, and missing
        self._tables = np.array([levels.clip(0, 1) if f.kind == "category" else levels for f in self.fields])

    def people(self, count: int) -> Iterator[Person]:
        """People never given before."""
        return islice(self._stream, count)

    def records(self, people: Iterable[Person], *, later: bool, first_id: int = 0) -> Records:
        """A fresh observation of each person, with ids that count up."""
        numbered, columns = enumerate(people, first_id), self.world.columns
        numbers = [field.name for field in self.fields if field.kind == "number"]
        parts = []
        while chunk := list(islice(numbered, 20_000)):
            cells: list[bytes] = []
            for key, person in chunk:
                seen = self._mistyped(person) if self.light else self.world.observe(person, later=later)
                for name in numbers:
                    seen[name] += ":"  # as NumberField writes a bin
                cells += [seen[name].encode() for name in columns]
                cells += b"%d" % key, b""
            parts.append(Records.from_cells(cells, len(columns) + 2))
        return Records.concatenate(parts)

    def pairs(self, people: list[Person], count: int, rng: np.random.Generator) -> np.ndarray:
        """The field distances of `count` pairs of one person, and then of as many pairs of two."""
        rows = np.arange(count)
        visits = [people[row % len(people)] for row in range(count)]
        stored, asked = (self.records(visits, later=later) for later in (False, True))
        others = rng.integers(count, size=count)
        while (alike := others % len(people) == rows % len(people)).any():
            others[alike] = rng.integers(count, size=alike.sum())
        kernel, straight = self.metric(np.eye(len(self.fields))).kernel, np.zeros(2 * count, np.uint8)
        levels = kernel.levels(asked, np.tile(rows, 2), stored, np.append(rows, others), straight)
        return self._tables[np.arange(len(self.fields)), levels.astype(np.uint8)]

    def metric(self, matrix: np.ndarray) -> Metric:
        return Metric(self.fields, self._tables, matrix)

    def _mistyped(self, person: Person) -> Person:
        name = self.world.rng.choice(self.world.texts)
        return {**person, name: self.world.mistype(person[name])}
