"""Remembers how each stored record was read, since every added table may have names and dates of its own."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from fastid.fields.field import Field
from fastid.fields.schema import Schema
from fastid.store.faults import damaged_records
from fastid.tables.columns import find_column, name_role

if TYPE_CHECKING:
    from fastid.mapping.alignment import Alignment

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
        return _alignment(self, fields)


@lru_cache(maxsize=256)
def _alignment(origin: Origin, fields: Schema) -> Alignment:
    from fastid.mapping.pairing import align

    year = origin.year or max((getattr(field, "last_year", 0) for field in fields), default=0)
    found = align(fields, origin.columns, usable(origin.mapping, fields), "the index", year=year)
    return found.with_codes(dict(origin.codes))


class Origins(NamedTuple):
    """Row i came from distinct[numbers[i]]. Of an index's records, a later one has a higher arrival."""

    distinct: list[Origin]
    numbers: np.ndarray
    arrivals: np.ndarray

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray], rows: np.ndarray) -> Origins:
        used, numbers = np.unique(arrays["origins.numbers"][rows], return_inverse=True)
        distinct = [_origin(arrays, number) for number in used.tolist()]
        return cls(distinct, numbers, arrays["origins.arrivals"][rows].astype(np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence[Origins]) -> Origins:
        seen: dict[Origin, int] = {}
        numbers = [
            np.array([seen.setdefault(origin, len(seen)) for origin in part.distinct], np.int64)[part.numbers]
            for part in parts
        ]
        return cls(list(seen), np.concatenate(numbers), np.concatenate([part.arrivals for part in parts]))

    def take(self, rows: np.ndarray | slice) -> Origins:
        return Origins(self.distinct, self.numbers[rows], self.arrivals[rows])

    def arrays(self) -> dict[str, np.ndarray]:
        text = json.dumps(self.distinct).encode()
        return {
            "origins.json": np.frombuffer(text, np.uint8),
            "origins.checksum": np.array([zlib.crc32(text)], np.uint32),
            "origins.numbers": self.numbers.astype(np.min_scalar_type(len(self.distinct))),
            "origins.arrivals": self.arrivals.astype(np.min_scalar_type(self.arrivals.max(initial=0))),
        }


def origin_at(arrays: Mapping[str, np.ndarray], row: int) -> Origin:
    return _origin(arrays, int(arrays["origins.numbers"][row]))


def origins_from(stored: Any) -> tuple[Origin, ...]:
    """From their JSON."""
    return tuple(Origin(*each) for each in _as_tuples(stored))


def _origin(arrays: Mapping[str, np.ndarray], number: int) -> Origin:
    stored = _parsed(arrays["origins.json"].tobytes(), int(arrays["origins.checksum"][0]))
    if number >= len(stored):
        raise damaged_records()
    return stored[number]


@lru_cache(maxsize=64)
def _parsed(text: bytes, checksum: int) -> tuple[Origin, ...]:
    """A lookup gets here without verifying the whole segment."""
    return origins_from(json.loads(text)) if zlib.crc32(text) == checksum else ()


def usable(mapping: ColumnMap, fields: Sequence[Field]) -> dict[str, str]:
    """The part of a mapping that still applies, as it may have been written for another model's fields."""
    from fastid.fields.dates.titles import birth_part, date_parts
    from fastid.mapping.pairing import FAMILY_FIRST, IGNORE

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
