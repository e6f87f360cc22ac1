"""Guesses each field's role from its kind and title. It runs once, and the model stores the result.

Model files of format 1 hold no roles and get them here, so the rules for fields of version 1 never change.
"""

from collections.abc import Sequence
from dataclasses import replace

from fastid.schema.cleaning import fold
from fastid.schema.field import Field, Role
from fastid.schema.v1.name import FIRST_ELSEWHERE, LAST_ELSEWHERE
from fastid.schema.v1.roles import role_of
from fastid.tables.columns import FIRST, LAST, column_key, name_role


def with_roles(fields: Sequence[Field]) -> list[Field]:
    names = dict(zip(_first_and_last(fields), (Role.GIVEN_NAME, Role.FAMILY_NAME), strict=False))
    return [replace(field, role=names.get(at) or _role(field)) for at, field in enumerate(fields)]


def _role(field: Field) -> Role:
    return role_of(field) if field.version == 1 else field.usual_role()


def _first_and_last(fields: Sequence[Field]) -> tuple[int, ...]:
    keys = {at: column_key(fold(field.name)) for at, field in enumerate(fields) if field.kind == "name"}
    first, last = (
        next((at for at, key in keys.items() if name_role(key) == role or key in elsewhere), None)
        for role, elsewhere in ((FIRST, FIRST_ELSEWHERE), (LAST, LAST_ELSEWHERE))
    )
    if first is not None and last is not None:
        return first, last
    return (min(keys), max(keys)) if len(keys) == 2 and "fullname" not in keys.values() else ()
