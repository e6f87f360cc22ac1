"""The roles of a model of format 1, whose file holds none."""

from collections.abc import Sequence
from dataclasses import replace

from fastid.fields.field import Field
from fastid.fields.folding import fold
from fastid.fields.roles import Role
from fastid.fields.v1.name import FIRST_ELSEWHERE, LAST_ELSEWHERE
from fastid.tables.columns import FIRST, LAST, column_key, name_role

_HOUSEHOLD_WORDS = "post zip plz phon tel fon mobil street house home addr unit flat family".split()


def with_roles(fields: Sequence[Field]) -> list[Field]:
    names = dict(zip(_first_and_last(fields), (Role.GIVEN_NAME, Role.FAMILY_NAME), strict=False))
    return [replace(field, role=names.get(at) or role_of(field)) for at, field in enumerate(fields)]


def role_of(field: Field) -> Role:
    title = column_key(field.name)
    if field.kind == "name":
        return Role.OTHER_NAME
    if field.kind == "code" or "mail" in title:
        return Role.HOUSEHOLD if any(word in title for word in _HOUSEHOLD_WORDS) else Role.IDENTIFIER
    return Role.BIRTH if field.kind == "date" else Role.NONE


def _first_and_last(fields: Sequence[Field]) -> tuple[int, ...]:
    keys = {at: column_key(fold(field.name)) for at, field in enumerate(fields) if field.kind == "name"}
    first, last = (
        next((at for at, key in keys.items() if name_role(key) == role or key in elsewhere), None)
        for role, elsewhere in ((FIRST, FIRST_ELSEWHERE), (LAST, LAST_ELSEWHERE))
    )
    if first is not None and last is not None:
        return first, last
    return (min(keys), max(keys)) if len(keys) == 2 and "fullname" not in keys.values() else ()
