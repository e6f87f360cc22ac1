"""A model's fields."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from fastid.schema.births import birth_part, date_recipe
from fastid.schema.field import NAME_ROLES, Field, Role
from fastid.schema.pairing import Alignment, Recipe, align
from fastid.tables.columns import find_column

VERSION = 2  # of cleaning, pairing and features, for a new model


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
        year: int | None = None,
    ) -> Alignment:
        """Where the fields lie among the `columns` of the table called `name`, whose ages are of `year`."""
        mapping = dict(mapping or {})
        recipes = (
            self._recipes([c for c in columns if c not in ignore], mapping, year) if self.version > 1 else {}
        )
        for field, recipe in list(recipes.items()):
            mapping = {
                theirs: ours for theirs, ours in mapping.items() if not find_column(recipe.columns, theirs)
            }
            if len(recipe.columns) == 1 and not recipe.make:  # It is the field's own, under another title.
                mapping[recipes.pop(field).columns[0]] = field
        return align(
            columns,
            self.names,
            mapping=mapping,
            ignore=ignore,
            name=name,
            recipes=recipes,
            spaced_lists=self.version == 1,
        )

    def _recipes(self, columns: list[str], mapping: Mapping[str, str], year: int | None) -> dict[str, Recipe]:
        mapped = {
            find_column(columns, theirs): ours
            for theirs, ours in mapping.items()
            if not (birth_part(theirs) == "age" and birth_part(ours) in ("date", "year"))
        }
        titles = {mapped.get(column, str(column)): column for column in columns}
        owners = {title: find_column(self.names, title) for title in titles}
        recipes = {}
        for field in self:
            free = [title for title, owner in owners.items() if owner in (None, field.name)]
            alone = sum(type(other) is type(field) for other in self) == 1
            recipe = field.recipe(free, alone) or date_recipe(
                field.name, free, getattr(field, "last_year", None), year
            )
            if recipe:
                recipes[field.name] = recipe._replace(
                    columns=tuple(titles[title] for title in recipe.columns)
                )
        return recipes
