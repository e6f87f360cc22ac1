"""Every profile, and which of them a table's records have."""

from collections.abc import Mapping

from fastid.fields.schema import Schema
from fastid.profiles.contents import Column, Contents
from fastid.profiles.headings import read_title
from fastid.profiles.meaning import Meaning, Topic
from fastid.profiles.others import OF_ORGANISATIONS, OF_THINGS, ORGANISATION, THING, subject_of
from fastid.profiles.person import PERSON
from fastid.profiles.profile import Profile

PROFILES = {profile.name: profile for profile in (PERSON, ORGANISATION, THING)}

# Of the names in a list of firms, 35 to 95% show it. Of people's, under 2% seem to. A list of both is one of
# organisations, as a person's name has words too, whereas a firm's has no given name.
_LEAST_ORGANISATIONS = 0.12
_MOST_WORDS_OF_A_NAME = 5.0
_ENOUGH_NAMES, _LEAST_KNOWN = 50, 0.12  # Of politicians' names from all the world, over half are known.


def profile_for(contents: Contents, kinds: Mapping[str, str]) -> Profile:
    """`kinds` are those that the user chose."""
    meanings = PERSON.meanings(contents)
    topics = {each.topic for title, each in meanings.items() if not each.whose and contents[title].values}
    if topics & {Topic.BIRTH, Topic.SEX} or {Topic.GIVEN, Topic.FAMILY} <= topics:
        return PERSON
    if (subject := subject_of(contents)) is None or kinds.get(subject) == "name":
        return PERSON
    column, kind = contents[subject], kinds.get(subject)
    is_short = column.n_words <= _MOST_WORDS_OF_A_NAME
    if kind == "words" or subject in OF_THINGS:
        return THING
    if kind == "organisation" or (
        column.organisations >= _LEAST_ORGANISATIONS and column.n_words < 2 * _MOST_WORDS_OF_A_NAME
    ):
        return ORGANISATION
    if read_title(subject).topic is Topic.NAME and is_short and _names_nobody(column):
        return ORGANISATION
    if (
        meanings[subject] in (Meaning(Topic.FULL), Meaning(Topic.GIVEN), Meaning(Topic.FAMILY))
        and is_short
        and column.mostly(r"\D+")
    ):
        return PERSON
    if any(
        meaning == Meaning(Topic.FULL) and title != subject and subject not in OF_ORGANISATIONS
        for title, meaning in meanings.items()
    ):
        return PERSON
    if subject in OF_ORGANISATIONS or (column.n_words > 1.5 and topics & {Topic.STREET, Topic.PHONE}):
        return ORGANISATION
    return THING if column.n_words > 1.5 else PERSON


def _names_nobody(column: Column) -> bool:
    known = max(column.whole_names, column.given, column.family)
    return column.n_distinct >= _ENOUGH_NAMES and known < _LEAST_KNOWN and column.mostly(r"[ -~]+")


def profile_of(fields: Schema) -> Profile:
    return PROFILES[fields.profile]
