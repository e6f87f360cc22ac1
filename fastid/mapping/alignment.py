"""Takes each field's text from the columns of a table or of a lone record."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice, product, starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from fastid.events import notice
from fastid.fields.names.words import NameWords
from fastid.mapping.feeding import with_suffix
from fastid.mapping.meanings import name_in_object
from fastid.tables.cells import cell_text
from fastid.tables.columns import column_key, listed
from fastid.tables.lists import MOST_VALUES, items_in, one_or_list
from fastid.tables.patients import NAME_PARTS, NAME_TEXT

if TYPE_CHECKING:
    import pyarrow as pa

_SEVERAL = re.compile(r"[\[;|]")


class Derived(NamedTuple):
    """A value made from `columns`: the `parts` of one full name, or without parts, as a Recipe is."""

    position: int
    columns: tuple[str, ...]
    parts: slice | None = None
    make: Callable[..., str] | None = None


@dataclass(frozen=True)
class Alignment:
    """Where each of `fields` comes from. `absent` fields have no column; `unused` columns feed no field."""

    fields: tuple[str, ...]
    absent: tuple[str, ...]
    unused: tuple[str, ...]
    sources: tuple[str | None, ...]  # each field's column, unless it is absent or derived
    _derived: tuple[Derived, ...]
    _name: str
    _words: NameWords
    _family_first: bool = False
    _shown: tuple[int, ...] = ()  # the fields whose texts, joined, stand for the last, which is derived

    def with_joined(self, name: str, positions: Sequence[int]) -> Alignment:
        return replace(
            self, fields=(*self.fields, name), sources=(*self.sources, None), _shown=tuple(positions)
        )

    def with_suffixes(self, column: str) -> Alignment:
        """With a column whose cells end the full names that are split."""
        derived = (
            each._replace(columns=(*each.columns, column)) if each.parts else each for each in self._derived
        )
        return replace(
            self, _derived=tuple(derived), unused=tuple(name for name in self.unused if name != column)
        )

    def with_codes(self, mapping: Mapping[str, str]) -> Alignment:
        """With the codes rewritten that `mapping` names, as in {"sex:1": "M"}."""
        recoded = [
            Derived(at, (column,), None, partial(_recoded, codes))
            for at, column in enumerate(self.sources)
            if column and (codes := codes_for(column, mapping))
        ]
        return replace(self, _derived=(*self._derived, *recoded)) if recoded else self

    @property
    def is_direct(self) -> bool:
        """Whether each field's text is just that of its source."""
        return not (self._derived or self._shown)

    @property
    def used(self) -> list[tuple[str, ...]]:
        """The columns that feed each field."""
        derived = {each.position: each.columns for each in self._derived}
        return [derived.get(at, (column,) if column else ()) for at, column in enumerate(self.sources)]

    @property
    def split_column(self) -> str | None:
        """The column of full names that is split into parts, if any."""
        return next((each.columns[0] for each in self._derived if each.parts), None)

    def record(self, record: Mapping[str, Any]) -> list[str]:
        """One cell for each field."""
        if whole := record.get(NAME_TEXT):
            record = {**record, **dict(zip(NAME_PARTS, self._split(cell_text(whole)), strict=True))}
        get: Callable[..., Any] = record.get
        cells = [cell if type(cell := get(column, "")) is str else cell_text(cell) for column in self.sources]
        for position, columns, parts, make in self._derived:
            texts = [cell_text(get(column)) for column in columns]
            cells[position] = (
                self._part(self._split(*texts), parts) if parts else (make or self._joined)(*texts)
            )
        if self._shown:
            cells[-1] = _join([cells[at] for at in self._shown])
        return cells

    def table(self, table: pa.Table) -> list[pa.ChunkedArray]:
        """One column for each field, from a table of text."""
        import pyarrow as pa

        from fastid.tables.arrays import text_column

        table = (
            self._with_names_parted(table) if {NAME_TEXT, *NAME_PARTS} <= set(table.column_names) else table
        )
        missing = pa.chunked_array([pa.nulls(table.num_rows, pa.string())])
        result = [missing if column is None else table.column(column) for column in self.sources]
        names: list[tuple[str, str, str]] = []
        for position, columns, parts, make in self._derived:
            rows = zip(*(table.column(column).fill_null("").to_pylist() for column in columns), strict=True)
            if parts:
                names = names or list(starmap(self._split, rows))
                cells = [self._part(name, parts) for name in names]
            else:
                cells = list(starmap(cache(make) if make else self._joined, rows))
            result[position] = text_column(cells)
        return result

    def _with_names_parted(self, table: pa.Table) -> pa.Table:
        """Among Patients whose names have parts, some may have only a text."""
        from fastid.tables.arrays import text_column

        names = [whole and self._split(whole) for whole in table[NAME_TEXT].to_pylist()]
        for part, title in enumerate(NAME_PARTS if any(names) else ()):
            cells = zip(names, table[title].to_pylist(), strict=True)
            column = text_column([name[part] if name else cell or "" for name, cell in cells])
            table = table.set_column(table.column_names.index(title), title, column)
        return table

    def _split(self, text: str, suffix: str = "") -> tuple[str, str, str]:
        """Of several full names, each part is a list."""
        split = partial(self._words.split_name, family_first=self._family_first)
        if text.startswith('{"') and (name := name_in_object(text)):
            return name if isinstance(name, tuple) else split(name)
        if not _SEVERAL.search(text):
            return split(with_suffix(text, suffix) if suffix else text)
        names = list(map(split, _names_in(text)))
        first, middle, last = (one_or_list([name[part] for name in names]) for part in range(3))
        return first, middle, last

    def _part(self, name: tuple[str, str, str], parts: slice) -> str:
        return _join(name[parts]) if parts.stop - parts.start == 1 else self._joined(*name[parts])

    def _joined(self, *cells: str) -> str:
        if not any(map(_SEVERAL.search, cells)):
            return _join(cells)
        return one_or_list([_join(row) for row in islice(product(*map(_names_in, cells)), MOST_VALUES)])

    def announce(self) -> None:
        """Say which names were derived, and which fields and columns found no partner."""
        made: dict[tuple[str, ...], list[str]] = {}
        for position, columns, *_ in self._derived:
            made.setdefault(columns, []).append(self.fields[position])
        for field, column in zip(self.fields, self.sources, strict=True):
            if column is not None and column_key(column) != column_key(field):
                made.setdefault((column,), []).append(field)
        if taken := [f"{listed(fields)} from {listed(columns)}" for columns, fields in made.items()]:
            notice(f"Taking {'; '.join(taken)} in {self._name}.")
        lacking = f"No column of {self._name} gives {listed(self.absent)}, which counts as missing."
        spare = f"Not using {listed(self.unused)} of {self._name}."
        if self.absent and self.unused:
            notice(f"{lacking} {spare} To pair columns whose names differ, pass --map THEIRS=OURS.")
        elif self.absent or self.unused:
            notice(lacking if self.absent else spare)


def codes_for(column: str, mapping: Mapping[str, str]) -> dict[str, str]:
    """What the entries COLUMN:CODE of a mapping say of `column`."""
    return {
        str(theirs)[colon.end() :].strip().casefold(): ours
        for theirs, ours in mapping.items()
        for colon in re.finditer(":", str(theirs))
        if column_key(theirs[: colon.start()]) == column_key(str(column))
    }


def _recoded(codes: Mapping[str, str], cell: str) -> str:
    return codes.get(cell.strip().casefold(), cell)


def _names_in(text: str) -> list[str]:
    return [name for item in items_in(text) for name in item.replace("|", ";").split(";")] or [""]


def _join(parts: Iterable[str | None]) -> str:
    return " ".join([word for part in parts if part and (word := part.strip()) not in ("", "NULL", "N/A")])
