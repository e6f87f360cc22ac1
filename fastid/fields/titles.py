"""Tells from a column's title what it may hold."""

import re
from functools import lru_cache

from fastid.fields.folding import fold
from fastid.tables.columns import column_key


@lru_cache(maxsize=4096)
def words_of(title: str) -> frozenset[str]:
    """The title "BirthDate_2" has "birth" and "date"."""
    return frozenset(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", fold(title)))


class Titles:
    """The titles that have one of `words`, or one of `stems` anywhere, as "Telefonnummer" has "telef"."""

    def __init__(self, words: str, stems: str = "") -> None:
        self._words, self._stems = frozenset(words.split()), [column_key(stem) for stem in stems.split()]

    def __contains__(self, title: str) -> bool:
        keys = f"{column_key(title)} {column_key(fold(title))}"
        return bool(self._words & words_of(title)) or any(stem in keys for stem in self._stems)
