"""Finds a column by its title, however that is spelled."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

SAME = "same"  # the column that fastid leaves for a clerk's marks

FIRST, MIDDLE, LAST, FULL = range(4)  # the roles of the columns of a name
_NAME_KEYS = (
    "firstname firstnames givenname givennames forename forenames fname first",
    "middlename middlenames middleinitial mname middle",
    "lastname surname familyname lname last",
    "fullname name personname patientname customername clientname",
)
_NAME_ROLES = {key: role for role, keys in enumerate(_NAME_KEYS) for key in keys.split()}


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """What is left of a column's name without case, accents, spaces and punctuation."""
    letters = unicodedata.normalize("NFKD", name).casefold()
    # Marks beyond the Latin accents are letters' worth in scripts such as Devanagari and Japanese.
    kept = (c for c in letters if c.isalnum() or (c > "\u036f" and unicodedata.category(c)[0] == "M"))
    return "".join(kept) or name.strip()


def name_role(title: str) -> int | None:
    """The part of a name that a column with this title usually holds, if any."""
    return _NAME_ROLES.get(column_key(title))


def find_column(columns: Sequence[str], wanted: str) -> str | None:
    """The column called `wanted`, or else the first with its key."""
    if wanted in columns:
        return wanted
    key = column_key(wanted)
    return next((column for column in columns if column_key(str(column)) == key), None)


def listed(names: Sequence[str], limit: int = 20) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(repr, names[:limit])) + more
