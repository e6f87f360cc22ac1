"""Pairs a table's columns with the fields by their titles. Models of version 1 rely on it as it is."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from fastid.errors import InputError
from fastid.events import notice
from fastid.schema.fullnames import split_name
from fastid.tables.cells import cell_text
from fastid.tables.columns import FIRST, FULL, LAST, column_key, find_column, listed, name_role

if TYPE_CHECKING:
    import pyarrow as pa


class _Derived(NamedTuple):
    """A value made from `columns`: the `parts` of one full name, or without parts, the columns joined."""

    position: int
    columns: tuple[str, ...]
    parts: slice | None = None


@dataclass(frozen=True)
class Alignment:
    """Where each of `fields` comes from. `absent` fields have no column; `unused` columns feed no field."""

    fields: tuple[str, ...]
    absent: tuple[str, ...]
    unused: tuple[str, ...]
    sources: tuple[str | None, ...]  # each field's column, unless it is absent or derived
    _derived: tuple[_Derived, ...]
    _name: str

    @property
    def used(self) -> list[tuple[str, ...]]:
        """The columns that feed each field."""
        derived = {each.position: each.columns for each in self._derived}
        return [(column,) if column else derived.get(at, ()) for at, column in enumerate(self.sources)]

    def record(self, record: Mapping[str, Any]) -> list[str]:
        """One cell for each field."""
        get: Callable[..., Any] = record.get
        cells = [cell if type(cell := get(column, "")) is str else cell_text(cell) for column in self.sources]
        for position, columns, parts in self._derived:
            if parts:
                cells[position] = _join(split_name(cell_text(get(columns[0])))[parts])
            else:
                cells[position] = _join([cell_text(get(column)) for column in columns])
        return cells

    def table(self, table: pa.Table) -> list[pa.ChunkedArray]:
        """One column for each field, from a table of text."""
        import pyarrow as pa

        from fastid.tables.arrays import text_column

        missing = pa.chunked_array([pa.nulls(table.num_rows, pa.string())])
        result = [missing if column is None else table[column] for column in self.sources]
        names: list[tuple[str, str, str]] = []
        for position, columns, parts in self._derived:
            if parts:
                names = names or [split_name(cell or "") for cell in table[columns[0]].to_pylist()]
                cells = [_join(name[parts]) for name in names]
            else:
                rows = zip(*(table[column].to_pylist() for column in columns), strict=True)
                cells = [_join(row) for row in rows]
            result[position] = text_column(cells)
        return result

    def announce(self) -> None:
        """Say which names were derived, and which fields and columns found no partner."""
        made: dict[tuple[str, ...], list[str]] = {}
        for position, columns, _ in self._derived:
            made.setdefault(columns, []).append(self.fields[position])
        for field, column in zip(self.fields, self.sources, strict=True):
            if column is not None and column_key(column) != column_key(field):
                made.setdefault((column,), []).append(field)
        for columns, fields in made.items():
            notice(f"Taking {listed(fields)} from {listed(columns)} in {self._name}.")
        findings = []
        if self.absent:
            findings.append(
                f"No column of {self._name} gives {listed(self.absent)}, which counts as missing."
            )
        if self.unused:
            findings.append(f"Not using {listed(self.unused)} of {self._name}.")
        if findings:
            notice(" ".join([*findings, "To pair columns whose names differ, pass --map THEIRS=OURS."]))


def align(
    columns: Sequence[str],
    fields: Sequence[str],
    *,
    mapping: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    name: str = "the table",
    parts: Mapping[str, tuple[str, ...]] | None = None,
) -> Alignment:
    """Pair `fields` with `columns`: by `mapping` (column to field), by name, by key, then as parts of a name.

    A mapping may also say that a column is a full name or a part of one, as in {"Client": "full_name"}.
    Its entries for columns that are not there are skipped, so that one mapping serves several tables.
    `parts` holds the columns to join for a field that has none of its own.
    """
    ignored = {find_column(columns, column) for column in ignore}
    free = [column for column in columns if column not in ignored]
    sources: dict[str, str] = {}
    roles: dict[int, str] = {}
    for theirs, ours in (mapping or {}).items():
        column, field = find_column(free, theirs), find_column(fields, ours)
        if column is None:
            continue
        role = name_role(ours)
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
    for title, column in [*sources.items(), *((str(column), column) for column in free)]:
        if (role := name_role(title)) is not None:
            roles.setdefault(role, column)
    derived = _derive_names(fields, sources, roles, mapped)
    derived += [_Derived(fields.index(f), own) for f, own in (parts or {}).items() if f not in sources]
    used = {*sources.values(), *(column for name in derived for column in name.columns)}
    made = {fields[name.position] for name in derived}
    return Alignment(
        tuple(fields),
        tuple(field for field in fields if field not in sources and field not in made),
        tuple(column for column in columns if column not in used and column not in ignored),
        tuple(sources.get(field) for field in fields),
        tuple(derived),
        name,
    )


def _derive_names(
    fields: Sequence[str], sources: dict[str, str], roles: dict[int, str], mapped: set[str]
) -> list[_Derived]:
    """Recipes for the name fields that have no column. One that has under a synonym goes into `sources`."""
    wanted = [name_role(field) for field in fields]
    # Beside a surname, "name" is a first name.
    if LAST in roles and FIRST not in roles and column_key(roles.get(FULL, "")) == "name":
        roles[FIRST] = roles.pop(FULL)
    if LAST in wanted and FIRST not in wanted:
        wanted = [FIRST if column_key(f) == "name" else role for f, role in zip(fields, wanted, strict=True)]
    derived = []
    for position, (field, role) in enumerate(zip(fields, wanted, strict=True)):
        # "name" may be the first name in one table and the full name in the other.
        if field not in mapped and column_key(field) == "name" and role not in roles:
            sources.pop(field, None)
        if field in sources or role is None:
            continue
        if role in roles:
            if roles[role] not in sources.values():
                sources[field] = roles[role]
        elif role == FULL and (FIRST in roles or LAST in roles):
            derived.append(_Derived(position, tuple(roles[part] for part in sorted(roles))))
        elif role != FULL and FULL in roles:
            derived.append(_Derived(position, (roles[FULL],), slice(role, role + 1)))
    return derived


def _join(parts: Iterable[str | None]) -> str:
    return " ".join([word for part in parts if part and (word := part.strip()) not in ("", "NULL", "N/A")])
