"""What a column holds, and whose that is."""

from enum import StrEnum
from typing import NamedTuple, Self

from fastid.fields.roles import Role


class Topic(StrEnum):
    """Each is the plain title of such a column, by which the kinds know it, with its usual role."""

    role: Role

    def __new__(cls, title: str, role: Role = Role.NONE) -> Self:
        topic = str.__new__(cls, title)
        topic._value_, topic.role = title, role
        return topic

    GIVEN = "first name", Role.GIVEN_NAME
    MIDDLE = "middle name", Role.MIDDLE_NAME
    FAMILY = "last name", Role.FAMILY_NAME
    FULL = "full name", Role.FULL_NAME
    ALIAS = "alias", Role.OTHER_NAME
    NAME = "name"  # Only the other columns show which part it is.
    SOME_NAME = "some name"  # of a person or of a thing
    ORGANISATION = "organisation", Role.TITLE
    HEADLINE = "headline", Role.TITLE  # of a thing
    SUFFIX = "suffix"
    HONORIFIC = "salutation"
    BIRTH = "birth date", Role.BIRTH
    BIRTH_YEAR = "birth year", Role.BIRTH
    AGE = "age"
    SEX = "sex", Role.SEX
    STREET = "street", Role.HOUSEHOLD
    HOUSE = "house number", Role.HOUSEHOLD
    FLAT = "flat number", Role.HOUSEHOLD
    HOUSEHOLD = "household number", Role.HOUSEHOLD
    TOWN = "city", Role.PLACE
    POSTCODE = "postcode", Role.PLACE
    DISTRICT = "district", Role.PLACE
    STATE = "state", Role.PLACE
    COUNTRY = "country", Role.PLACE
    BIRTHPLACE = "birth place", Role.PLACE
    PHONE = "phone", Role.HOUSEHOLD
    MOBILE = "mobile", Role.CONTACT
    FAX = "fax", Role.HOUSEHOLD
    EMAIL = "email", Role.CONTACT
    EMPLOYER = "employer", Role.WORKPLACE
    JOB = "job title", Role.WORKPLACE
    IDENTIFIER = "national id", Role.IDENTIFIER
    ACCOUNT = "member id", Role.CONTACT  # One system's number for a person, who may have been given two.
    TRAIT = "trait"  # of the person, but with no role
    ROW = "row"  # about the row, and not the person
    UNKNOWN = ""


class Whose(StrEnum):
    OWN = ""
    RELATIVE = "relative"
    WORK = "work"
    STAFF = "staff"  # as a doctor, or whoever looks after the record


NAME_PARTS = Topic.GIVEN, Topic.MIDDLE, Topic.FAMILY, Topic.FULL  # in the order of `tables.columns`
NAMES = frozenset([*NAME_PARTS, Topic.NAME, Topic.SOME_NAME, Topic.ALIAS])


class Meaning(NamedTuple):
    topic: Topic = Topic.UNKNOWN
    whose: Whose = Whose.OWN

    @property
    def role(self) -> Role:
        if self.whose is Whose.RELATIVE:
            return Role.HOUSEHOLD
        if self.whose is Whose.WORK and self.topic.role is not Role.CONTACT:
            return Role.WORKPLACE
        return Role.NONE if self.whose is Whose.STAFF else self.topic.role

    @property
    def title(self) -> str:
        """As `Field.meaning` holds it."""
        return f"{self.whose} {self.topic or Topic.TRAIT}".strip()

    @classmethod
    def titled(cls, title: str) -> Self:
        whose, _, topic = title.partition(" ")
        return cls(Topic(topic), Whose(whose)) if whose in list(Whose) and whose else cls(Topic(title))
