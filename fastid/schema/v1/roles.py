"""The roles of a model of format 1, which stores none."""

from fastid.schema.field import Field, Role
from fastid.tables.columns import column_key

_HOUSEHOLD_WORDS = "post zip plz phon tel fon mobil street house home addr unit flat family".split()


def role_of(field: Field) -> Role:
    title = column_key(field.name)
    if field.kind == "name":
        return Role.OTHER_NAME
    if field.kind == "code" or "mail" in title:
        return Role.HOUSEHOLD if any(word in title for word in _HOUSEHOLD_WORDS) else Role.IDENTIFIER
    return Role.BIRTH if field.kind == "date" else Role.NONE
