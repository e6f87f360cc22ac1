"""Remembers how each stored record was read, since every added table may have names and dates of its own."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastid.fields.dates.titles import birth_part, date_parts
from fastid.fields.field import Field
from fastid.fields.schema import Schema
from fastid.mapping.alignment import Alignment
from fastid.mapping.pairing import FAMILY_FIRST, IGNORE, align
from fastid.store.faults import damaged_records
from fastid.tables.columns import find_column, name_role

ColumnMap: TypeAlias = tuple[tuple[str, str], ...]  # (their column, our field)


class Origin(NamedTuple):
    """The stored columns that a record's table had, without id and entity, and the options it was read with.

    `orders` holds the order of day and month that was used for each column of dates. `year` is the one
    in which its ages held, if it has any: a model that is trained later must not make those people younger.
    """

    columns: tuple[str, ...]
    mapping: ColumnMap
    orders: tuple[tuple[str, str | None], ...] = ()
    date_order: str | None = None
    year: int | None = None
    codes: ColumnMap = ()  # the entries of the mapping that rewrite a category's codes

    def alignment(self, fields: Schema) -> Alignment:
        found = align(fields, self.columns, usable(self.mapping, fields), "the index", year=self.year)
        return found.with_codes(dict(self.codes))


class Origins(NamedTuple):
    """Row i came from distinct[numbers[i]]."""

    distinct: list[Origin]
    numbers: np.ndarray

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray], rows: np.ndarray) -> Origins:
        text = arrays["origins.json"].tobytes()
        # A lookup gets here without verifying the whole segment.
        stored = json.loads(text) if zlib.crc32(text) == arrays["origins.checksum"][0] else []
        used, numbers = np.unique(arrays["origins.numbers"][rows], return_inverse=True)
        if len(used) and used[-1] >= len(stored):
            raise damaged_records()
        return cls([Origin(*_as_tuples(stored[number])) for number in used.tolist()], numbers)

    @classmethod
    def concatenate(cls, parts: Sequence[Origins]) -> Origins:
        seen: dict[Origin, int] = {}
        numbers = [
            np.array([seen.setdefault(origin, len(seen)) for origin in part.distinct], np.int64)[part.numbers]
            for part in parts
        ]
        return cls(list(seen), np.concatenate(numbers))

    def take(self, rows: np.ndarray | slice) -> Origins:
        return Origins(self.distinct, self.numbers[rows])

    def arrays(self) -> dict[str, np.ndarray]:
        text = json.dumps(self.distinct).encode()
        return {
            "origins.json": np.frombuffer(text, np.uint8),
            "origins.checksum": np.array([zlib.crc32(text)], np.uint32),
            "origins.numbers": self.numbers.astype(np.min_scalar_type(len(self.distinct))),
        }


def usable(mapping: ColumnMap, fields: Sequence[Field]) -> dict[str, str]:
    """The part of a mapping that still applies, as it may have been written for another model's fields."""
    names = [IGNORE, FAMILY_FIRST, *(name for field in fields for name in (field.name, *field.columns))]
    if any(birth_part(field.name) for field in fields):
        titles = [ours for _, ours in mapping]
        names += [title for title in titles if birth_part(title) in ("age", "year")]
        names += [title for parts in date_parts(titles).values() for title in parts]
    return {
        column: ours
        for column, ours in mapping
        if find_column(names, ours) or (name_role(ours) is not None and not find_column(names, column))
    }


def unused_name(name: str, taken: Iterable[str | None]) -> str:
    names = set(taken)
    while name in names:
        name += "_"
    return name


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
