"""A user's own equivalents, such as local nicknames. A text is reworded before it is cleaned."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, product

from fastid.fields.folding import fold
from fastid.tables.lists import MOST_VALUES, items_in, one_or_list

_WORD = re.compile(r"[a-z0-9]+")


def plain(text: str) -> str:
    return " ".join(_WORD.findall(fold(text).lower().replace("'", "")))


def synonyms_in(rows: Iterable[Sequence[str]]) -> tuple[tuple[str, str], ...]:
    """Each other text of a row, beside the first."""
    cells = ([text for cell in row if (text := plain(cell))] for row in rows)
    return tuple(sorted({(other, row[0]) for row in cells for other in row[1:] if other != row[0]}))


class Rewording:
    """The longest phrase that fits is replaced. One with several meanings gives a value for each."""

    def __init__(self, synonyms: Iterable[tuple[str, str]]) -> None:
        self._meanings: dict[tuple[str, ...], list[str]] = {}
        for other, usual in synonyms:
            self._meanings.setdefault(tuple(other.split()), []).append(usual)
        self._lengths = sorted(set(map(len, self._meanings)), reverse=True)

    def __call__(self, text: str) -> str:
        items = items_in(text)
        values = [value for item in items for value in self._values(item)]
        return text if values == items else one_or_list(values)

    def _values(self, text: str) -> list[str]:
        folded = fold(text).replace("'", "")
        found = list(_WORD.finditer(folded.lower()))
        words, pieces, at, end = [each[0] for each in found], list[list[str]](), 0, 0
        while at < len(words):
            phrases = (tuple(words[at : at + length]) for length in self._lengths)
            if phrase := next((each for each in phrases if each in self._meanings), ()):
                pieces += [folded[end : found[at].start()]], self._meanings[phrase]
                end = found[at + len(phrase) - 1].end()
            at += len(phrase) or 1
        return (
            ["".join(each) for each in islice(product(*pieces, [folded[end:]]), MOST_VALUES)]
            if pieces
            else [text]
        )
