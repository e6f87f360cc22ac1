"""Guesses each field's role from its kind and title. It runs once, and the model stores the result."""

from collections.abc import Sequence
from dataclasses import replace

from fastid.fields.field import Field
from fastid.fields.folding import fold
from fastid.fields.names.kind import FullNameField, NameField
from fastid.fields.roles import PART_ROLES, Role
from fastid.fields.titles import Titles
from fastid.fields.v1.name import FIRST_ELSEWHERE, LAST_ELSEWHERE
from fastid.tables.columns import FIRST, FULL, LAST, column_key, name_role

_ANOTHERS = Titles(
    "alias aka maiden nickname kin", "mother father parent spouse guardian maiden former previous"
)
# With more fields than this beside the name and categories, those find the person, and the parts of the name
# are enough to judge by. A whole name costs several times as much to search and to compare.
_MOST_OTHER_FIELDS = 2


def with_roles(fields: Sequence[Field]) -> list[Field]:
    """Where names must do most of the work, a field for the whole name is added."""
    names = {at: _name_part(field.name) for at, field in enumerate(fields) if isinstance(field, NameField)}
    own = [at for at in names if fields[at].name not in _ANOTHERS]
    if len(own) == 2 and all(names[at] is None for at in own):
        names |= dict(zip(own, (FIRST, LAST), strict=True))
    if LAST in names.values() and FIRST not in names.values():  # Beside a surname, "name" is a first name.
        names |= {at: FIRST for at in names if column_key(fields[at].name) == "name"}
    roles = {names[at]: at for at in reversed(names) if names[at] is not None}
    result = [replace(field, role=field.usual_role()) for field in fields]
    for part, at in roles.items():
        kind, role = FullNameField if part == FULL else NameField, (*PART_ROLES, Role.FULL_NAME)[part or 0]
        result[at] = kind(
            fields[at].name,
            columns=fields[at].columns or (fields[at].name,),
            declared=fields[at].declared,
            role=role,
        )
    others = sum(
        at not in roles.values() and field.comparison.top_level > 1 for at, field in enumerate(fields)
    )
    if FIRST in roles and LAST in roles and FULL not in roles and others <= _MOST_OTHER_FIELDS:
        result.append(FullNameField("whole name", role=Role.FULL_NAME))
    return result


def _name_part(title: str) -> int | None:
    key = column_key(fold(title))
    return FIRST if key in FIRST_ELSEWHERE else LAST if key in LAST_ELSEWHERE else name_role(key)
