"""What a field says of an entity."""

from enum import StrEnum


class Role(StrEnum):
    """What a field says of a person, whatever its title."""

    GIVEN_NAME = "given name"
    MIDDLE_NAME = "middle name"
    FAMILY_NAME = "family name"
    FULL_NAME = "full name"
    OTHER_NAME = "other name"
    BIRTH = "birth"
    HOUSEHOLD = "household"
    IDENTIFIER = "identifier"
    NONE = "none"


PART_ROLES = Role.GIVEN_NAME, Role.MIDDLE_NAME, Role.FAMILY_NAME
NAME_ROLES = frozenset([*PART_ROLES, Role.FULL_NAME, Role.OTHER_NAME])
PERSONAL_ROLES = NAME_ROLES | {Role.BIRTH}
