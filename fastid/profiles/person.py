"""The profile of a person. Roles are guessed once, from titles and values, and the model stores them."""

from collections.abc import Sequence
from dataclasses import replace

from fastid.fields.field import Field
from fastid.fields.names.kind import FullNameField
from fastid.fields.roles import BORN_WITH, PART_ROLES, Role
from fastid.fields.text import TextField
from fastid.profiles.fillers import with_fillers
from fastid.profiles.headings import meaning_of
from fastid.profiles.meaning import Topic
from fastid.profiles.profile import Profile
from fastid.profiles.recognising import meanings_of
from fastid.profiles.relatives import JUNIOR, TWIN

# With more fields than this beside the name and categories, those find the person, and the parts of the name
# are enough to judge by. A whole name costs several times as much to search and to compare.
_MOST_OTHER_FIELDS = 2
_PARTS = (*PART_ROLES, Role.FULL_NAME)
_OF_KIND = {  # where the meaning gives no role
    "name": Role.OTHER_NAME,
    "phone": Role.HOUSEHOLD,
    "address": Role.HOUSEHOLD,
    "point": Role.HOUSEHOLD,
    "email": Role.CONTACT,
}


def roles_of(fields: Sequence[Field]) -> list[Role]:
    """Each part of a name goes to one field at most."""
    roles = list(map(role_of, fields))
    unplaced = [
        at
        for at, field in enumerate(fields)
        if roles[at] is Role.OTHER_NAME
        and meaning_of(field).topic is not Topic.ALIAS
        and (field.declared or not field.meaning)
    ]
    if len(unplaced) == 2 and not set(roles) & set(_PARTS):
        roles[unplaced[0]], roles[unplaced[1]] = Role.GIVEN_NAME, Role.FAMILY_NAME
    return [
        Role.OTHER_NAME if role in _PARTS and role in roles[:at] else role for at, role in enumerate(roles)
    ]


def role_of(field: Field) -> Role:
    """A kind that the user declared may not bear the role that the column would have."""
    meaning = meaning_of(field)
    role = meaning.role
    if (role.names and field.kind != "name") or (role is Role.BIRTH and field.kind not in ("date", "number")):
        return Role.NONE
    if meaning.whose:
        return role
    if field.kind == "identifier" and (field.declared or not field.meaning):
        return Role.IDENTIFIER
    return _OF_KIND.get(field.kind, role) if role is Role.NONE else role


def with_roles(fields: Sequence[Field]) -> list[Field]:
    """Where names must do most of the work, a field for the whole name is added."""
    roles = roles_of(fields)
    result = list(map(_in_role, fields, roles))
    n_others = sum(field.role not in _PARTS and field.comparison.top_level > 1 for field in result)
    has_parts = Role.GIVEN_NAME in roles and Role.FAMILY_NAME in roles
    if has_parts and Role.FULL_NAME not in roles and n_others <= _MOST_OTHER_FIELDS:
        result.append(FullNameField("whole name", role=Role.FULL_NAME))
    return result


def _in_role(field: Field, role: Role) -> Field:
    if role != Role.FULL_NAME:
        return replace(field, role=role)
    return replace(FullNameField(**field.settings()), role=role, columns=field.columns or (field.name,))


PERSON = Profile(
    name="person",
    singular="person",
    plural="people",
    meanings=meanings_of,
    with_roles=with_roles,
    look_alikes=(TWIN, JUNIOR),
    shows_kin=lambda field: field.role in BORN_WITH,
    helpful=(
        ("the name", Role.GIVEN_NAME),
        ("the date of birth", Role.BIRTH),
        ("an id number", Role.IDENTIFIER),
        ("an e-mail address", Role.CONTACT),
    ),
    prose=TextField,
    with_placeholders=with_fillers,
)
