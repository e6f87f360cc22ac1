"""A table together with its own reading options."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields as dataclass_fields
from typing import TYPE_CHECKING, Any, TypedDict

from fastid import tables
from fastid.errors import InputError
from fastid.tables.columns import listed
from fastid.tables.options import ReadOptions, name_of
from fastid.threads import spans

if TYPE_CHECKING:
    import pyarrow as pa


class Reading(TypedDict, total=False):
    """The keywords that say how to read a table. Whatever is left out is detected."""

    id: str | None
    entity: str | None
    mapping: Mapping[str, str] | None
    date_order: str | None
    separator: str | None
    encoding: str | None
    header_row: int | None
    sheet: str | int | None
    verbatim: bool
    sql: str | None


def read_options(reading: Reading) -> ReadOptions:
    """The part of `reading` that concerns the file. Checks all of it."""
    if unknown := sorted(set(reading) - set(Reading.__annotations__)):
        raise TypeError(
            f"Unknown option {listed(unknown)}. Tables take {listed(list(Reading.__annotations__))}."
        )
    if reading.get("date_order") not in (None, "dmy", "mdy"):
        raise InputError(f"date_order is {reading['date_order']!r}. Pass 'dmy' or 'mdy'.")
    values: dict[str, Any] = dict(reading)
    return ReadOptions(**{f.name: values[f.name] for f in dataclass_fields(ReadOptions) if f.name in values})


class Input:
    """It may stand wherever a table may, and the call's own options then do not apply to it.

    What `head` has read is kept, so that even a pipe can first be learned from and then be matched.
    """

    def __init__(self, source: Any, reading: Reading, role: str = "the table") -> None:
        self.source, self.reading, self.name = source, reading, name_of(source, role)
        self._options = read_options(reading)
        self._held: list[pa.Table] = []
        self._rest: Iterator[pa.Table] | None = None
        self.own: pa.Table | None = None
        self.for_excel = False

    @classmethod
    def of(cls, source: Any, reading: Reading, role: str) -> Input:
        return source if isinstance(source, Input) else cls(source, reading, role)

    @classmethod
    def several(cls, sources: Any, reading: Reading, role: str) -> list[Input]:
        """From None, a table, or a list of tables."""
        if sources is None:
            return []
        many = isinstance(sources, list | tuple) and sources and not isinstance(sources[0], Mapping)
        return [cls.of(source, reading, role) for source in (sources if many else [sources])]

    def keep_own(self, *, for_excel: bool = False) -> None:
        """Before any other reading, hold the whole table in its own types as `own`."""
        from fastid.tables.own import uniform
        from fastid.tables.reading import read_typed
        from fastid.tables.typed import is_pandas

        if self.own is None:
            table = read_typed(self.source, self._options, self.name)
            self.own, self.for_excel = table if for_excel else uniform(table), for_excel
            self.source = self.source if is_pandas(self.source) else table

    def head(self, n_rows: int) -> pa.Table:
        """The first batch, which has `n_rows` unless the table is shorter or was begun in others."""
        if self._rest is None:
            self._rest = self.batches(n_rows)
            self._held.append(next(self._rest))
        return self._held[0]

    def whole(self) -> pa.Table:
        import pyarrow as pa

        if self._rest is None:
            self._held, self._rest = [tables.read_table(self.source, self._options, name=self.name)], iter(())
        self._held += self._rest
        return pa.concat_tables(self._held)

    def release(self) -> None:
        """Let go of what was read. It cannot be read again."""
        self._held.clear()

    def batches(self, n_rows: int) -> Iterator[pa.Table]:
        """At least one table. Each is let go of as soon as it is given."""
        if self._rest is None:
            return tables.read_batches(self.source, self._options, name=self.name, batch_rows=n_rows)
        return self._resumed(self._rest, n_rows)

    def _resumed(self, rest: Iterator[pa.Table], n_rows: int) -> Iterator[pa.Table]:
        while (table := self._held.pop(0) if self._held else next(rest, None)) is not None:
            pieces = [table[rows] for rows in spans(len(table), n_rows)] or [table]
            del table
            while pieces:
                yield pieces.pop(0)
