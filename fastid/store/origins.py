"""Remembers how each stored record was read, since every added table may have names and dates of its own."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from fastid.errors import StoreError
from fastid.schema.births import birth_part, date_parts
from fastid.schema.date import DateField
from fastid.schema.field import Field
from fastid.schema.pairing import FAMILY_FIRST, IGNORE, Alignment, codes_for
from fastid.schema.reader import Reader
from fastid.schema.schema import Schema
from fastid.store.segment import Segment
from fastid.tables.columns import column_key, find_column, name_role
from fastid.tables.source import Reading

if TYPE_CHECKING:
    from fastid.store.snapshot import Snapshot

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
        found = fields.align(self.columns, usable(self.mapping, fields), "the index", year=self.year)
        return found.with_codes(dict(self.codes))


class Origins(NamedTuple):
    """Row i came from distinct[numbers[i]]."""

    distinct: list[Origin]
    numbers: np.ndarray

    @classmethod
    def of(cls, segment: Segment, rows: np.ndarray) -> Origins:
        text = segment.arrays["origins.json"].tobytes()
        # A lookup gets here without verifying the whole segment.
        stored = json.loads(text) if zlib.crc32(text) == segment.arrays["origins.checksum"][0] else []
        used, numbers = np.unique(segment.arrays["origins.numbers"][rows], return_inverse=True)
        if len(used) and used[-1] >= len(stored):
            raise StoreError("The index's records are damaged. Run `fastid check` to find the file.")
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


@dataclass(frozen=True)
class Naming:
    """The names under which a table's columns are stored. `sources` has the column of each field, if any."""

    columns: tuple[str, ...]
    id_column: str
    entity_column: str | None
    mapping: ColumnMap
    sources: tuple[str | None, ...]
    date_order: str | None
    codes: ColumnMap = ()

    @classmethod
    def of(cls, reader: Reader, columns: Sequence[str], reading: Reading) -> Naming:
        """The table's own names. A table without ids gains them as its first column."""
        free = [column for column in columns if column not in (reader.id_column, reader.entity_column)]
        asked = ((find_column(free, theirs), ours) for theirs, ours in (reading.get("mapping") or {}).items())
        mapping = {column: ours for column, ours in asked if column is not None}
        return cls(
            tuple(columns) if reader.id_column else (unused_name("id", columns), *columns),
            reader.id_column or unused_name("id", columns),
            reader.entity_column,
            tuple(mapping.items()),
            reader.alignment.sources,
            reading.get("date_order"),
        )

    def within(self, snapshot: Snapshot, reading: Reading) -> Naming:
        """With the index's name for every column that it already has in some spelling, and with its codes."""
        fields = snapshot.learned.fields
        names = {self.id_column: snapshot.id_column}
        if self.entity_column:
            names[self.entity_column] = snapshot.entity_column or unused_name(
                self.entity_column, [snapshot.id_column]
            )
        mapping = dict(self.mapping)
        for field, own, stored in zip(fields, self.sources, snapshot.alignment(fields).sources, strict=True):
            if own and stored and own not in names and stored not in names.values():
                names[own] = stored
                if column_key(own) != column_key(stored) or column_key(stored) != column_key(field.name):
                    mapping[own] = field.name
        for column in self.columns:
            if column not in names:
                wanted = find_column(snapshot.columns, column) or column
                names[column] = unused_name(wanted, [*names.values(), snapshot.entity_column])
        return replace(
            self,
            columns=tuple(names[column] for column in self.columns),
            id_column=snapshot.id_column,
            entity_column=self.entity_column and names[self.entity_column],
            mapping=tuple((names[column], ours) for column, ours in mapping.items()),
            sources=tuple(column and names[column] for column in self.sources),
            codes=tuple(
                (f"{names[column]}:{theirs}", ours)
                for column in filter(None, self.sources)
                for theirs, ours in codes_for(column, reading.get("mapping") or {}).items()
            ),
        )

    def origin(self, fields: Sequence[Field]) -> Origin:
        """`fields` are the reader's, once it has settled the order of the dates."""
        dated = zip(self.sources, fields, strict=True)
        has_ages = any(birth_part(title) == "age" for title in (*self.columns, *dict(self.mapping).values()))
        years = [getattr(field, "last_year", None) for field in fields if has_ages and birth_part(field.name)]
        return Origin(
            tuple(column for column in self.columns if column not in (self.id_column, self.entity_column)),
            self.mapping,
            tuple((column, f.order) for column, f in dated if column and isinstance(f, DateField)),
            self.date_order,
            next(filter(None, years), None),
            self.codes,
        )


def usable(mapping: ColumnMap, fields: Sequence[Field]) -> dict[str, str]:
    """The part of a mapping that still applies, as it may have been written for another model's fields."""
    names = [IGNORE, FAMILY_FIRST, *(name for field in fields for name in (field.name, *field.columns))]
    if any(birth_part(field.name) for field in fields if field.version > 1):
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
