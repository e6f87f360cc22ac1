"""A model's fields."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from fastid.schema.field import NAME_ROLES, Field, Role
from fastid.schema.pairing import Alignment, align
from fastid.tables.columns import find_column

VERSION = 1  # of cleaning, pairing and features, for a new model


class Schema(tuple[Field, ...]):
    """The fields, in the order of the records' columns.

    `postponed` names the columns that had too little in them to be fields; retraining looks at them again.
    """

    version: int
    postponed: tuple[str, ...]

    def __new__(
        cls, fields: Iterable[Field], version: int = VERSION, postponed: Iterable[str] = ()
    ) -> Schema:
        schema = super().__new__(cls, fields)
        schema.version, schema.postponed = version, tuple(postponed)
        return schema

    def with_fields(self, fields: Iterable[Field]) -> Schema:
        return Schema(fields, self.version, self.postponed)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self]

    def having(self, roles: Collection[Role]) -> list[bool]:
        return [field.role in roles for field in self]

    @property
    def is_name(self) -> list[bool]:
        return self.having(NAME_ROLES)

    @cached_property
    def swappable(self) -> tuple[int, int] | None:
        """The positions of the given and the family name, which clerks sometimes swap."""
        at = {field.role: position for position, field in reversed(list(enumerate(self)))}
        both = Role.GIVEN_NAME in at and Role.FAMILY_NAME in at
        return (at[Role.GIVEN_NAME], at[Role.FAMILY_NAME]) if both else None

    def align(
        self,
        columns: Sequence[str],
        mapping: Mapping[str, str] | None,
        name: str,
        ignore: Collection[str] = (),
    ) -> Alignment:
        """Where the fields lie among the `columns` of the table called `name`."""
        mapped = {find_column(columns, theirs): ours for theirs, ours in (mapping or {}).items()}
        titles = {mapped.get(column, str(column)): column for column in columns if column not in ignore}
        parts = {}
        for field in (field for field in self if field.n_parts > 1):
            usual, alone = field.parts_among(list(titles)), sum(type(f) is type(field) for f in self) == 1
            own = [title for part in field.columns if (title := find_column(list(titles), part))]
            other = usual.get(field.name) or (next(iter(usual.values()), ()) if alone else ())
            if found := own if len(own) == field.n_parts else other:
                parts[field.name] = tuple(titles[title] for title in found)
        joined = [column for each in parts.values() for column in each]
        mapping = {
            theirs: ours for theirs, ours in (mapping or {}).items() if not find_column(joined, theirs)
        }
        return align(columns, self.names, mapping=mapping, ignore=ignore, name=name, parts=parts)
