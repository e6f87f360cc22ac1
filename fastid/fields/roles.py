"""What a field says of an entity, and how such a fact behaves. A profile gives each field its role."""

from enum import Enum, StrEnum, auto
from typing import Self


class SharedBy(Enum):
    """Who else is likely to have an entity's value."""

    NOBODY = auto()
    HOUSEHOLD = auto()
    WORKPLACE = auto()
    LOCALS = auto()
    MANY = auto()  # by chance, and no tie makes it likelier


class Role(StrEnum):
    """A model's file holds the title. Ask a role how it behaves, rather than which one it is."""

    shared_by: SharedBy
    single: bool  # One entity has only one true value at a time.
    lasts: bool  # All of an entity's records should agree on it, however far apart in time.
    names: bool

    def __new__(cls, title: str, shared_by: SharedBy = SharedBy.MANY, *traits: str) -> Self:
        role = str.__new__(cls, title)
        role._value_, role.shared_by = title, shared_by
        role.single, role.lasts, role.names = (trait in traits for trait in ("single", "lasts", "names"))
        return role

    GIVEN_NAME = "given name", SharedBy.MANY, "names", "single", "lasts"
    MIDDLE_NAME = "middle name", SharedBy.MANY, "names"
    FAMILY_NAME = "family name", SharedBy.HOUSEHOLD, "names", "single"
    FULL_NAME = "full name", SharedBy.MANY, "names", "single"
    OTHER_NAME = "other name", SharedBy.MANY, "names"
    TITLE = "title", SharedBy.MANY, "single", "lasts"  # what an organisation or a thing is called
    BIRTH = "birth", SharedBy.MANY, "single", "lasts"
    SEX = "sex", SharedBy.MANY, "single"
    HOUSEHOLD = "household", SharedBy.HOUSEHOLD  # a street address, a home's phone, anything of a guardian's
    PLACE = "place", SharedBy.LOCALS  # a town, a postcode, a state
    WORKPLACE = "workplace", SharedBy.WORKPLACE
    CONTACT = "contact", SharedBy.NOBODY  # An entity may have several, as of e-mail addresses.
    IDENTIFIER = "identifier", SharedBy.NOBODY, "lasts"
    NONE = "none"  # not known

    @property
    def calls(self) -> bool:
        """Whether it holds what the entity is called."""
        return self.names or self is Role.TITLE

    @property
    def identifies(self) -> bool:
        """Whether a value can point to an entity by itself."""
        return self.calls or self.shared_by is SharedBy.NOBODY

    @property
    def describes(self) -> bool:
        """Whether it says who the entity is, rather than where it is found or how it is filed."""
        return self.names or (self.single and self.lasts)

    @property
    def is_exclusive(self) -> bool:
        """Whether two values mean two entities, as long as the records give them reliably."""
        return self.lasts and self.shared_by is SharedBy.NOBODY

    @property
    def tells_namesakes_apart(self) -> bool:
        return self.lasts and not self.calls


PART_ROLES = Role.GIVEN_NAME, Role.MIDDLE_NAME, Role.FAMILY_NAME
NAME_ROLES = frozenset(role for role in Role if role.names)
PERSONAL_ROLES = frozenset(role for role in Role if role.describes)
BORN_WITH = frozenset({Role.GIVEN_NAME, Role.BIRTH})  # Only these show twins and juniors.
