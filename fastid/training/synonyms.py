"""Reads the tables of `--synonyms` into the fields that they are for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

from fastid.errors import InputError
from fastid.fields.field import Field
from fastid.fields.schema import Schema
from fastid.fields.synonyms import synonyms_in
from fastid.fields.titles import Titles
from fastid.tables import Source
from fastid.tables.columns import find_column, listed
from fastid.tables.source import Input

Synonyms: TypeAlias = Mapping[str, Source] | None

# A first line with none of these is a row like the others.
_HEADINGS = Titles(
    "name names word term text value from to short long full usual other a b column",
    "synonym nickname alias abbreviat equivalent variant canonical standard meaning",
)


def with_synonyms(fields: Schema, asked: Synonyms, earlier: Schema | None) -> Schema:
    """A field for which none are asked keeps those of its namesake among the `earlier`."""
    found = {field.name: field.synonyms for field in earlier or ()}
    for name, source in (asked or {}).items():
        own = [field for field in fields if find_column([field.name, *field.columns], name)]
        if not own or not all(map(_takes_synonyms, own)):
            names = listed([field.name for field in fields if _takes_synonyms(field)]) or "none here"
            raise InputError(f"Synonyms were given for {name!r}. Give them for a field of words: {names}.")
        given = Input.of(source, {}, f"the synonyms of {name!r}")
        table = given.whole()
        rows = [[cell or "" for cell in row.values()] for row in table.to_pylist()]
        rows += [] if any(title in _HEADINGS for title in table.column_names) else [table.column_names]
        if not (pairs := synonyms_in(rows)):
            raise InputError(
                f"No row of {given.name} has two texts. Write the usual one, and then its equivalents."
            )
        found |= dict.fromkeys((field.name for field in own), pairs)
    return fields.with_fields(replace(field, synonyms=found.get(field.name, ())) for field in fields)


def _takes_synonyms(field: Field) -> bool:
    return (field.is_words or field.kind == "category") and not field.derived
