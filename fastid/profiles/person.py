"""The profile of a person. Roles are guessed once, from kinds and titles, and the model stores them."""

from collections.abc import Sequence
from dataclasses import replace

from fastid.fields.code import OF_A_HOUSEHOLD
from fastid.fields.dates.titles import is_of_birth
from fastid.fields.field import Field
from fastid.fields.folding import fold
from fastid.fields.names.kind import FIRST_ELSEWHERE, LAST_ELSEWHERE, FullNameField
from fastid.fields.number import NumberField
from fastid.fields.roles import PART_ROLES, Role
from fastid.fields.titles import Titles
from fastid.profiles.fillers import with_fillers
from fastid.profiles.profile import Profile
from fastid.profiles.relatives import JUNIOR, TWIN
from fastid.tables.columns import FIRST, FULL, LAST, column_key, name_role

_ANOTHERS = Titles(
    "alias aka maiden nickname kin", "mother father parent spouse guardian maiden former previous"
)
# With more fields than this beside the name and categories, those find the person, and the parts of the name
# are enough to judge by. A whole name costs several times as much to search and to compare.
_MOST_OTHER_FIELDS = 2
_OF_PART = {**dict(enumerate(PART_ROLES)), FULL: Role.FULL_NAME}
_OF_KIND = {
    "name": Role.OTHER_NAME,
    "phone": Role.HOUSEHOLD,
    "email": Role.IDENTIFIER,
    "identifier": Role.IDENTIFIER,
}


def roles_of(fields: Sequence[Field]) -> list[Role]:
    """Each part of a name goes to one field at most."""
    names = {at: _name_part(field.name) for at, field in enumerate(fields) if field.kind == "name"}
    own = [at for at in names if fields[at].name not in _ANOTHERS]
    if len(own) == 2 and all(names[at] is None for at in own):
        names |= dict(zip(own, (FIRST, LAST), strict=True))
    if LAST in names.values() and FIRST not in names.values():  # Beside a surname, "name" is a first name.
        names |= {at: FIRST for at in names if column_key(fields[at].name) == "name"}
    roles = list(map(_usual_role, fields))
    for part, at in {part: at for at, part in reversed(names.items()) if part is not None}.items():
        roles[at] = _OF_PART[part]
    return roles


def with_roles(fields: Sequence[Field]) -> list[Field]:
    """Where names must do most of the work, a field for the whole name is added."""
    roles = roles_of(fields)
    result = list(map(_in_role, fields, roles))
    n_others = sum(field.role not in _OF_PART.values() and field.comparison.top_level > 1 for field in result)
    has_parts = Role.GIVEN_NAME in roles and Role.FAMILY_NAME in roles
    if has_parts and Role.FULL_NAME not in roles and n_others <= _MOST_OTHER_FIELDS:
        result.append(FullNameField("whole name", role=Role.FULL_NAME))
    return result


def _in_role(field: Field, role: Role) -> Field:
    if role != Role.FULL_NAME:
        return replace(field, role=role)
    return replace(FullNameField(**field.settings()), role=role, columns=field.columns or (field.name,))


def _usual_role(field: Field) -> Role:
    if field.kind == "date" or (isinstance(field, NumberField) and field.is_year):
        return Role.BIRTH if is_of_birth(field.name) else Role.NONE
    if field.kind == "code":
        return Role.HOUSEHOLD if field.name in OF_A_HOUSEHOLD else Role.IDENTIFIER
    return _OF_KIND.get(field.kind, Role.NONE)


def _name_part(title: str) -> int | None:
    key = column_key(fold(title))
    return FIRST if key in FIRST_ELSEWHERE else LAST if key in LAST_ELSEWHERE else name_role(key)


PERSON = Profile("person", with_roles, with_fillers, (TWIN, JUNIOR))
