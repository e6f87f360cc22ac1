"""Every profile."""

from fastid.fields.schema import Schema
from fastid.profiles.contents import Contents
from fastid.profiles.person import PERSON
from fastid.profiles.profile import Profile

PROFILES = {profile.name: profile for profile in (PERSON,)}


def profile_for(contents: Contents) -> Profile:
    """What a table's records are of."""
    return PERSON


def profile_of(fields: Schema) -> Profile:
    return PROFILES[fields.profile]
