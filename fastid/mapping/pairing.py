"""Pairs a table's columns with the fields by their titles."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from fastid.errors import InputError
from fastid.fields.dates.titles import birth_part
from fastid.fields.field import Recipe
from fastid.fields.names.words import NAME_WORDS, NameWords
from fastid.fields.schema import Schema
from fastid.mapping.alignment import Alignment, Derived
from fastid.mapping.births import date_recipe
from fastid.mapping.feeding import feeding_recipe, suffix_column
from fastid.mapping.meanings import is_bare_name, name_parts
from fastid.profiles.meaning import NAME_PARTS
from fastid.tables.columns import FIRST, FULL, LAST, MIDDLE, column_key, find_column, listed, name_role
from fastid.tables.patients import KEPT_APART

IGNORE = "ignore"
FAMILY_FIRST = "family_name_first"  # A column that is mapped to this is a full name in that order.


def align(
    fields: Schema,
    columns: Sequence[str],
    mapping: Mapping[str, str] | None,
    name: str,
    ignore: Collection[str] = (),
    year: int | None = None,
) -> Alignment:
    """Where the fields lie among the `columns` of the table called `name`, whose ages are of `year`."""
    mapping, ignore = dict(mapping or {}), (*ignore, *KEPT_APART)
    recipes = _recipes(fields, [column for column in columns if column not in ignore], mapping, year)
    for field, recipe in list(recipes.items()):
        mapping = {
            theirs: ours for theirs, ours in mapping.items() if not find_column(recipe.columns, theirs)
        }
        if len(recipe.columns) == 1 and not recipe.make:  # It is the field's own, under another title.
            mapping[recipes.pop(field).columns[0]] = field
    own = [field for field in fields if not field.derived]
    for part in own:  # The column that was split in training is a full name, whatever its title.
        whole = part.columns[0] if part.meaning in NAME_PARTS[:3] and part.columns else part.name
        if whole != part.name and name_parts([whole]) != [FULL] and not find_column(list(mapping), whole):
            mapping = {whole: "full_name"} | mapping
    found = pair_titles(
        columns,
        [field.name for field in own],
        meanings=[field.meaning or field.name for field in own],
        mapping=mapping,
        ignore=ignore,
        name=name,
        recipes=recipes,
        words=fields.naming.words,
    )
    suffixes = (suffix_column(field, found.unused) for field in own)
    if found.split_column and (suffix := next(filter(None, suffixes), None)):
        found = found.with_suffixes(suffix)
    if fields.derived is None:
        return found
    return found.with_joined(fields[fields.derived].name, [at for at in fields.name_parts if at >= 0])


def _recipes(
    fields: Schema, columns: list[str], mapping: Mapping[str, str], year: int | None
) -> dict[str, Recipe]:
    mapped = {
        find_column(columns, theirs): ours
        for theirs, ours in mapping.items()
        if not (birth_part(theirs) == "age" and birth_part(ours) in ("date", "year"))
    }
    titles = {mapped.get(column, str(column)): column for column in columns}
    owners = {title: find_column(fields.names, title) for title in titles}
    recipes = {}
    for field in fields:
        free = [title for title, owner in owners.items() if owner in (None, field.name)]
        alone = sum(type(other) is type(field) for other in fields) == 1
        recipe = (
            field.recipe(free, alone)
            or feeding_recipe(field, free, alone)
            or date_recipe(field.name, free, getattr(field, "last_year", None), year)
        )
        if recipe:
            recipes[field.name] = recipe._replace(columns=tuple(titles[title] for title in recipe.columns))
    return recipes


def pair_titles(
    columns: Sequence[str],
    fields: Sequence[str],
    *,
    meanings: Sequence[str] = (),
    mapping: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    name: str = "the table",
    recipes: Mapping[str, Recipe] | None = None,
    words: NameWords = NAME_WORDS,
) -> Alignment:
    """Pair `fields` with `columns`: by `mapping` (column to field), by name, by key, then as parts of a name.

    A mapping may also say that a column is a full name or a part of one, as in {"Client": "full_name"}.
    Its entries for columns that are not there are skipped, so that one mapping serves several tables.
    `recipes` serve the fields that have no column of their own, or rewrite that column. `meanings` are the
    fields' plain titles.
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
    plain = dict(zip(fields, meanings or fields, strict=True))
    titles = [*(field if is_bare_name(field) else plain[field] for field in sources), *map(str, free)]
    for role, column in zip(name_parts(titles), [*sources.values(), *free], strict=True):
        if role is not None:
            roles.setdefault(role, column)
    wanted = name_parts(list(plain.values()))
    is_as_trained = all(part is None or field in sources for field, part in zip(fields, wanted, strict=True))
    if is_as_trained and set(roles.values()) <= set(sources.values()):
        mapped = set(sources)
    derived = _derive_names(fields, wanted, sources, roles, mapped)
    for field, (own, make) in (recipes or {}).items():
        if field not in sources or sources[field] in own:
            derived.append(Derived(fields.index(field), own, None, make))
    used = {*sources.values(), *(column for name in derived for column in name.columns)}
    made = {fields[name.position] for name in derived}
    return Alignment(
        tuple(fields),
        tuple(field for field in fields if field not in sources and field not in made),
        tuple(column for column in columns if column not in used and column not in ignored),
        tuple(sources.get(field) for field in fields),
        tuple(derived),
        name,
        words,
        family_first,
    )


def _derive_names(
    fields: Sequence[str],
    wanted: list[int | None],
    sources: dict[str, str],
    roles: dict[int, str],
    mapped: set[str],
) -> list[Derived]:
    """Recipes for the name fields that have no column. One that has under a synonym goes into `sources`."""
    # Beside a surname, "name" is a first name.
    if LAST in roles and FIRST not in roles and column_key(roles.get(FULL, "")) == "name":
        roles[FIRST] = roles.pop(FULL)
    if LAST in wanted and FIRST not in wanted:
        wanted = [FIRST if column_key(f) == "name" else role for f, role in zip(fields, wanted, strict=True)]
    derived = []
    for position, (field, role) in enumerate(zip(fields, wanted, strict=True)):
        # "name" may be the first name in one table and the full name in the other.
        if field not in mapped and is_bare_name(field) and role not in roles:
            sources.pop(field, None)
        if field in sources or role is None:
            continue
        if role in roles:
            if roles[role] not in sources.values():
                sources[field] = roles[role]
        elif role == FULL and (FIRST in roles or LAST in roles):
            derived.append(Derived(position, tuple(roles[part] for part in sorted(roles))))
        elif role != FULL and FULL in roles:
            n_parts = 1 + (role == FIRST and MIDDLE not in wanted)
            derived.append(Derived(position, (roles[FULL],), slice(role, role + n_parts)))
    return derived
