"""Tells by their titles which columns hold the parts of a record's own name."""

import json
from collections.abc import Sequence

from fastid.profiles.headings import read_title
from fastid.profiles.meaning import NAME_PARTS, Meaning, Topic
from fastid.tables.columns import FIRST, FULL, LAST, MIDDLE, name_role

_PART_OF = {Meaning(topic): part for part, topic in enumerate(NAME_PARTS)}


def name_parts(titles: Sequence[str]) -> list[int | None]:
    """The part of a name that each of one table's columns holds, if any."""
    english, parts = [name_role(title) for title in titles], [_PART_OF.get(read_title(t)) for t in titles]
    has_first, has_last = FIRST in parts, LAST in parts
    for at, title in enumerate(titles):
        if is_bare_name(title):
            is_whole = has_first == has_last or (english[at] == FULL and (FIRST in english or not has_first))
            parts[at] = FULL if is_whole else LAST if has_first else FIRST
    return parts


def is_bare_name(title: str) -> bool:
    """The word for a name means the other part, where it stands beside one."""
    return read_title(title) == Meaning(Topic.NAME)


def name_in_object(text: str) -> tuple[str, str, str] | str | None:
    """The first, middle and last name in a JSON object, or else the full name in it."""
    try:
        members = json.loads(text)
    except (ValueError, RecursionError):
        return None
    words = (value if isinstance(value, list) else [value] for value in members.values())
    texts = [" ".join(word for word in each if isinstance(word, str)) for each in words]
    parts = dict(zip(name_parts(list(members)), texts, strict=True))
    if FIRST in parts or LAST in parts:
        return parts.get(FIRST, ""), parts.get(MIDDLE, ""), parts.get(LAST, "")
    return parts.get(FULL)
