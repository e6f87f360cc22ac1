"""The profiles of an organisation and of a thing. Each is known by one column: its subject."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from fastid.fields.field import Field
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.fields.titles import Titles
from fastid.fields.words.kind import WordsField
from fastid.profiles.contents import Contents
from fastid.profiles.headings import read_title
from fastid.profiles.meaning import Meaning, Topic
from fastid.profiles.person import role_of
from fastid.profiles.profile import LookAlike, Profile
from fastid.profiles.recognising import meanings_beside
from fastid.profiles.relatives import with_other_codes
from fastid_ext.text.records import Records

OF_ORGANISATIONS = Titles(
    "firm firma org site shop store brand",
    """company organi business supplier vendor manufacturer institut agency school facility unternehmen
    lieferant entreprise societe raisonsociale razonsocial ragionesociale empresa azienda bedrijf""",
)
OF_THINGS = Titles("title titel titre titulo item", "product produkt produit articl artikel headline")
_CALLING = Topic.NAME, Topic.FULL, Topic.SOME_NAME
_NEVER = (
    Topic.STREET,
    Topic.EMAIL,
    Topic.TOWN,
    Topic.STATE,
    Topic.COUNTRY,
    Topic.ROW,
    Topic.JOB,
    Topic.HONORIFIC,
)
_OPEN = Topic.UNKNOWN, Topic.EMPLOYER, *_CALLING
_LONGEST_WORDS = 25  # A longer text describes.


def subject_of(contents: Contents) -> str | None:
    """The column that most likely says what each record is called."""

    def score(title: str) -> float:
        column, (topic, whose) = contents[title], read_title(title)
        if topic in _NEVER or column.topic in _NEVER or not column.mostly(r"(?s).*[^\W\d]{2}.*", 0.7):
            return 0.0
        variety, filled = column.n_distinct / len(column.values), len(column.values) / most
        is_named = (topic in _CALLING and not whose) or title in OF_THINGS or title in OF_ORGANISATIONS
        is_long = column.n_words > _LONGEST_WORDS
        if not is_named and (column.n_words < 1.5 or variety < 0.1 or topic not in _OPEN):
            return 0.0
        return filled * (
            2 * is_named + (title in OF_THINGS) + min(3 * variety, 1) + column.organisations - is_long / 2
        )

    most = max((len(column.values) for column in contents.values()), default=0)
    return max((title for title in contents if score(title) > 0), key=score, default=None)


def _meanings(topic: Topic, contents: Contents) -> dict[str, Meaning]:
    subject = subject_of(contents)
    return meanings_beside(contents, subject, topic) if subject else dict.fromkeys(contents, Meaning())


def _with_roles(fields: Sequence[Field]) -> list[Field]:
    """Coordinates are as often those of the town as of the door."""
    return [replace(field, role=Role.PLACE if field.kind == "point" else role_of(field)) for field in fields]


def sisters_of(records: Records, donors: Records, fields: Schema, rng: np.random.Generator) -> Records:
    """Each record under a name that differs as a sister firm's does, or that of a product's other model."""
    columns, picks = with_other_codes(records, donors, fields, rng), Random(int(rng.integers(2**32)))
    for at, field in enumerate(fields):
        if field.role is Role.TITLE and isinstance(field, WordsField):
            pairs = zip(columns[at], donors.column(at), strict=True)
            columns[at] = [name and field.sister(name, other, picks) for name, other in pairs]
    return fields.assembled(columns)


def branches_of(records: Records, donors: Records, fields: Schema, rng: np.random.Generator) -> Records:
    """Each record at the donor's address, in its own town."""
    columns = with_other_codes(records, donors, fields, rng)
    for at in (at for at, field in enumerate(fields) if _is_address(field)):
        columns[at] = [own and other for own, other in zip(columns[at], donors.column(at), strict=True)]
    return fields.assembled(columns)


def _is_address(field: Field) -> bool:
    return field.kind == "address"


BRANCH = LookAlike("branch", lambda role: role is Role.HOUSEHOLD, branches_of, needs=_is_address)
SISTER = LookAlike("sister", lambda role: role is Role.TITLE, sisters_of)
ORGANISATION = Profile(
    name="organisation",
    singular="organisation",
    plural="organisations",
    meanings=lambda contents: _meanings(Topic.ORGANISATION, contents),
    with_roles=_with_roles,
    look_alikes=(SISTER, BRANCH),
    shows_kin=_is_address,
    helpful=(("a tax or registration number", Role.IDENTIFIER), ("the address", Role.HOUSEHOLD)),
)
THING = replace(
    ORGANISATION,
    name="thing",
    singular="distinct record",
    plural="distinct records",
    meanings=lambda contents: _meanings(Topic.HEADLINE, contents),
    helpful=(("a model's or an article's number", Role.IDENTIFIER),),
    comes_in_series=True,
)
