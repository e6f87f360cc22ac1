"""Pairs a table's columns with the fields by their titles. Models of version 1 rely on their part of it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice, product, starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.names.words import split_name
from fastid.fields.synonyms import is_bare_name, name_in_object, name_parts
from fastid.fields.v1 import fullnames
from fastid.tables.cells import cell_text
from fastid.tables.columns import FIRST, FULL, LAST, MIDDLE, column_key, find_column, listed, name_role
from fastid.tables.lists import MOST_VALUES, items_in, one_or_list, spaced, spaced_column

if TYPE_CHECKING:
    import pyarrow as pa

IGNORE = "ignore"
FAMILY_FIRST = "family_name_first"  # A column that is mapped to this is a full name in that order.

_SEVERAL = re.compile(r"[\[;|]")


class Recipe(NamedTuple):
    """How to `make` a field's text from the cells of other `columns`; by default they are joined."""

    columns: tuple[str, ...]
    make: Callable[..., str] | None = None


class _Derived(NamedTuple):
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
    _derived: tuple[_Derived, ...]
    _name: str
    _spaced: bool = False  # Version 1 reads a list as its items with spaces between them.
    _family_first: bool = False
    _shown: tuple[int, ...] = ()  # the fields whose texts, joined, stand for the last, which is derived

    def with_joined(self, name: str, positions: Sequence[int]) -> Alignment:
        return replace(
            self, fields=(*self.fields, name), sources=(*self.sources, None), _shown=tuple(positions)
        )

    def with_codes(self, mapping: Mapping[str, str]) -> Alignment:
        """With the codes rewritten that `mapping` names, as in {"sex:1": "M"}."""
        recoded = [
            _Derived(at, (column,), None, partial(_recoded, codes))
            for at, column in enumerate(self.sources)
            if column and (codes := codes_for(column, mapping))
        ]
        return replace(self, _derived=(*self._derived, *recoded)) if recoded else self

    @property
    def is_direct(self) -> bool:
        """Whether each field's text is just that of its source."""
        return not (self._derived or self._spaced or self._shown)

    @property
    def used(self) -> list[tuple[str, ...]]:
        """The columns that feed each field."""
        derived = {each.position: each.columns for each in self._derived}
        return [(column,) if column else derived.get(at, ()) for at, column in enumerate(self.sources)]

    @property
    def split_column(self) -> str | None:
        """The column of full names that is split into parts, if any."""
        return next((each.columns[0] for each in self._derived if each.parts), None)

    def record(self, record: Mapping[str, Any]) -> list[str]:
        """One cell for each field."""
        get: Callable[..., Any] = record.get
        cells = [cell if type(cell := get(column, "")) is str else cell_text(cell) for column in self.sources]
        if self._spaced:
            cells = list(map(spaced, cells))
        for position, columns, parts, make in self._derived:
            texts = [cell_text(get(column)) for column in columns]
            texts = list(map(spaced, texts)) if self._spaced else texts
            cells[position] = (
                self._part(self._split(texts[0]), parts) if parts else (make or self._joined)(*texts)
            )
        if self._shown:
            cells[-1] = _join([cells[at] for at in self._shown])
        return cells

    def table(self, table: pa.Table) -> list[pa.ChunkedArray]:
        """One column for each field, from a table of text."""
        import pyarrow as pa

        from fastid.tables.arrays import text_column

        missing = pa.chunked_array([pa.nulls(table.num_rows, pa.string())])
        cells_of = (lambda title: spaced_column(table[title])) if self._spaced else table.column
        result = [missing if column is None else cells_of(column) for column in self.sources]
        names: list[tuple[str, str, str]] = []
        for position, columns, parts, make in self._derived:
            if parts:
                names = names or [self._split(cell or "") for cell in cells_of(columns[0]).to_pylist()]
                cells = [self._part(name, parts) for name in names]
            else:
                rows = zip(*(cells_of(column).fill_null("").to_pylist() for column in columns), strict=True)
                cells = list(starmap(cache(make) if make else self._joined, rows))
            result[position] = text_column(cells)
        return result

    def _split(self, text: str) -> tuple[str, str, str]:
        """Of several full names, each part is a list."""
        if self._spaced and not self._family_first:
            return fullnames.split_name(text)
        split = partial(split_name, family_first=self._family_first)
        if text.startswith('{"') and (name := name_in_object(text)):
            return name if isinstance(name, tuple) else split(name)
        if not _SEVERAL.search(text):
            return split(text)
        names = list(map(split, _names_in(text)))
        first, middle, last = (one_or_list([name[part] for name in names]) for part in range(3))
        return first, middle, last

    def _part(self, name: tuple[str, str, str], parts: slice) -> str:
        return _join(name[parts]) if parts.stop - parts.start == 1 else self._joined(*name[parts])

    def _joined(self, *cells: str) -> str:
        if self._spaced or not any(map(_SEVERAL.search, cells)):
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


def align(
    columns: Sequence[str],
    fields: Sequence[str],
    *,
    mapping: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    name: str = "the table",
    recipes: Mapping[str, Recipe] | None = None,
    spaced_lists: bool = False,
) -> Alignment:
    """Pair `fields` with `columns`: by `mapping` (column to field), by name, by key, then as parts of a name.

    A mapping may also say that a column is a full name or a part of one, as in {"Client": "full_name"}.
    Its entries for columns that are not there are skipped, so that one mapping serves several tables.
    `recipes` serve the fields that have no column of their own, or rewrite that column.
    """
    ignored = {find_column(columns, column) for column in ignore}
    free = [column for column in columns if column not in ignored]
    sources: dict[str, str] = {}
    roles: dict[int, str] = {}
    family_first = False
    for theirs, ours in (mapping or {}).items():
        column, field = find_column(free, theirs), find_column(fields, ours)
        if column is None:
            continue
        if field is None and ours == IGNORE:
            ignored.add(column)
            free.remove(column)
            continue
        family_first |= ours == FAMILY_FIRST
        role = FULL if ours == FAMILY_FIRST else name_role(ours)
        if field is None and role is None:
            raise InputError(
                f"Column {theirs!r} of {name} is mapped to {ours!r}, but the fields are {listed(fields)}. "
                "Write --map THEIRS=OURS with one of them on the right."
            )
        if field in sources:
            raise InputError(f"Both {sources[field]!r} and {column!r} are mapped to {field!r}. Keep one.")
        if field is not None:
            sources[field] = column
        if role is not None:
            roles[role] = column
        free.remove(column)
    mapped = set(sources)
    for same in (str, column_key):
        by_name = {same(str(column)): column for column in reversed(free)}
        for field in fields:
            if field not in sources and (column := by_name.pop(same(field), None)) is not None:
                sources[field] = column
                free.remove(column)
    parts_of = (lambda titles: list(map(name_role, titles))) if spaced_lists else name_parts
    titles = [*sources, *map(str, free)]
    for role, column in zip(parts_of(titles), [*sources.values(), *free], strict=True):
        if role is not None:
            roles.setdefault(role, column)
    derived = _derive_names(fields, parts_of(fields), sources, roles, mapped, keep_middle=not spaced_lists)
    for field, (own, make) in (recipes or {}).items():
        if field not in sources or own == (sources[field],):
            derived.append(_Derived(fields.index(field), own, None, make))
    used = {*sources.values(), *(column for name in derived for column in name.columns)}
    made = {fields[name.position] for name in derived}
    return Alignment(
        tuple(fields),
        tuple(field for field in fields if field not in sources and field not in made),
        tuple(column for column in columns if column not in used and column not in ignored),
        tuple(sources.get(field) for field in fields),
        tuple(derived),
        name,
        spaced_lists,
        family_first,
    )


def _derive_names(
    fields: Sequence[str],
    wanted: list[int | None],
    sources: dict[str, str],
    roles: dict[int, str],
    mapped: set[str],
    *,
    keep_middle: bool,
) -> list[_Derived]:
    """Recipes for the name fields that have no column. One that has under a synonym goes into `sources`."""
    # Beside a surname, "name" is a first name.
    if LAST in roles and FIRST not in roles and column_key(roles.get(FULL, "")) == "name":
        roles[FIRST] = roles.pop(FULL)
    if LAST in wanted and FIRST not in wanted:
        wanted = [FIRST if column_key(f) == "name" else role for f, role in zip(fields, wanted, strict=True)]
    derived = []
    is_bare = is_bare_name if keep_middle else lambda title: column_key(title) == "name"
    for position, (field, role) in enumerate(zip(fields, wanted, strict=True)):
        # "name" may be the first name in one table and the full name in the other.
        if field not in mapped and is_bare(field) and role not in roles:
            sources.pop(field, None)
        if field in sources or role is None:
            continue
        if role in roles:
            if roles[role] not in sources.values():
                sources[field] = roles[role]
        elif role == FULL and (FIRST in roles or LAST in roles):
            derived.append(_Derived(position, tuple(roles[part] for part in sorted(roles))))
        elif role != FULL and FULL in roles:
            n_parts = 1 + (keep_middle and role == FIRST and MIDDLE not in wanted)
            derived.append(_Derived(position, (roles[FULL],), slice(role, role + n_parts)))
    return derived


def _names_in(text: str) -> list[str]:
    return [name for item in items_in(text) for name in item.replace("|", ";").split(";")] or [""]


def _join(parts: Iterable[str | None]) -> str:
    return " ".join([word for part in parts if part and (word := part.strip()) not in ("", "NULL", "N/A")])
