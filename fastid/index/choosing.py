"""Chooses, among a person's records, the one that each value of their golden record comes from."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fastid.fields.field import Field
from fastid.fields.folding import mended
from fastid.fields.names.marks import MARKS
from fastid.fields.placeholders import says_nothing
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.profiles.headings import meaning_of, read_title
from fastid.profiles.meaning import NAME_PARTS, Meaning, Topic

NOTHING, DOUBTFUL, PARTIAL, WHOLE = range(4)

_SPOILED = re.compile(r"\ufffd|[^\W\d]\?|\*\*|##|(?i:xxx)|••")
_ADDRESS = (
    Topic.STREET,
    Topic.HOUSE,
    Topic.FLAT,
    Topic.TOWN,
    Topic.POSTCODE,
    Topic.DISTRICT,
    Topic.STATE,
    Topic.COUNTRY,
)
_NAME = *NAME_PARTS, Topic.NAME, Topic.SUFFIX
_CORES = Topic.STREET, Topic.GIVEN, Topic.FAMILY


class Value(NamedTuple):
    """A record's text in one column, how whole that is, and the form in which it is compared."""

    text: str | None
    grade: int
    key: bytes


class Group(NamedTuple):
    """Columns that come from one record. The `core` says which name or which home it is."""

    columns: list[str]
    core: list[str]


def value_of(text: str | None, field: Field | None, cell: bytes) -> Value:
    """`cell` is the cleaned text, if the column is a field's."""
    if not text or (not cell if field else says_nothing(text)):
        return Value(None, NOTHING, b"")
    cell = cell.partition(MARKS)[0] if field and not field.comparison.has_axes else cell
    if _SPOILED.search(text) or mended(text) != text or (field and field.role is Role.SEX and cell == b"u"):
        return Value(text, DOUBTFUL, cell)
    return Value(text, PARTIAL if field and field.is_partial(cell) else WHOLE, cell)


@lru_cache(maxsize=16)
def groups_of(fields: Schema, columns: tuple[tuple[str, int | None], ...]) -> list[Group]:
    """Each column stands beside the position of its field, if it has one."""
    found: dict[object, Group] = {}
    for name, at in columns:
        topic, whose = read_title(name) if at is None else _meaning(fields[at])
        key = (whose, _NAME) if topic in _NAME else (whose, _ADDRESS) if topic in _ADDRESS else name
        group = found.setdefault(key, Group([], []))
        group.columns.append(name)
        if at is not None and topic in _CORES:
            group.core.append(name)
    return [Group(names, core or names) for names, core in found.values()]


def _meaning(field: Field) -> Meaning:
    meaning = meaning_of(field)
    return meaning._replace(topic=Topic.STREET) if field.kind == "address" else meaning


def chosen(group: Group, records: Sequence[dict[str, Value]]) -> int:
    """Of records that come in the order of preference: the first whose core is as whole as any.

    A later one takes its place only if that has the same core, and more beside it.
    """

    def wholeness(names: list[str]) -> list[int]:
        return [sum(record[name].grade for name in names) for record in records]

    cores = wholeness(group.core)
    lead = cores.index(max(cores))
    if group.core == group.columns:
        return lead
    keys, wholes = [[record[name].key for name in group.core] for record in records], wholeness(group.columns)
    return max(
        (at for at, key in enumerate(keys) if key == keys[lead] and cores[at] == cores[lead]),
        key=wholes.__getitem__,
    )
