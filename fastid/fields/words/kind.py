"""The kind `words`: a title, a description or the name of a thing. weighed.pxd describes a cleaned value."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Self

from fastid.events import notice
from fastid.fields.field import WordPairs, by_outcome, pairs, weighing_as
from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import NO_VALUE, Placeholders
from fastid.fields.samples import ColumnSample
from fastid.fields.several import BETWEEN, SeveralValues
from fastid.fields.words.rarity import HEAVIEST, LIGHT_WORDS, common_words
from fastid_ext.compare import WORDS, Outcome
from fastid_ext.compare.credits import word_credits
from fastid_ext.text.tidy import Tidier

if TYPE_CHECKING:
    import pyarrow as pa

    from fastid_ext.text.records import Records

LONGEST = 1000  # characters of a cell are read

_MOST_NAMED = 3
_LEAST_CREDIT = 0.4  # as in wording.pyx
_NUMERALS = pairs(
    "ii:2 iii:3 iv:4 vii:7 viii:8 ix:9 xii:12 xiii:13 xiv:14 xv:15 xvi:16 xvii:17 xviii:18 xix:19 xx:20 "
    "one:1 two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10 first:1 second:2 third:3 fourth:4 "
    "fifth:5 sixth:6 seventh:7 eighth:8 ninth:9 tenth:10"
)
_LONE_NUMERALS = {"i": "1", "v": "5", "vi": "6", "x": "10", "xi": "11"}  # At the start, they are words.
_OPPOSITES = (
    "north south east west northeast northwest southeast southwest northern southern eastern western "
    "nord sud ost ouest norte sur este oeste",
    "upper lower",
    "left right",
    "men mens women womens boys girls male female",
    "junior senior jr sr",
)
# A code is one word however it is punctuated: KX-TG9391 is KXTG9391. A search starts only where a word does.
_CODE = re.compile(r"(?<![a-z0-9])[a-z0-9]+(?:[-/.][a-z0-9]+)+")
_ORDINAL = re.compile(r"\b(\d{1,3})(?:st|nd|rd|th)\b")
_INITIALS = re.compile(r"\b[a-z](?: [a-z]\b)+")
_DIGIT = re.compile(r"\d")
_MARKS = re.compile(rb"[A-P]")
_VOWELS = re.compile(r"\B[aeiou]")


@dataclass(frozen=True, eq=False, kw_only=True)
class WordsField(SeveralValues):
    """`common` holds the words that are not rare, each with its weight."""

    placeholders: Placeholders = Placeholders(NO_VALUE)
    common: tuple[tuple[str, int], ...] = ()
    light: tuple[str, ...] = LIGHT_WORDS
    spellings: WordPairs = _NUMERALS
    opposites: tuple[str, ...] = _OPPOSITES

    kind = "words"
    comparison = WORDS
    is_words = True
    separators = re.compile(r"(?!)")  # Prose has semicolons, so only a list holds several values.
    hints = re.compile(r"^\s*\[")
    outcomes = {  # noqa: RUF012
        Outcome.SAME_WORDS: "the same words",
        Outcome.WORDS_ALIKE: "the words are alike",
        Outcome.WORDS_WITHIN: "one has all the words of the other",
        Outcome.INITIAL: "one is an acronym of the other",
        Outcome.SAME_CODE: "a rare code in common",
        Outcome.OTHER_CODE: "alike, but with another code or number",
        Outcome.OTHER_NUMBER: "alike but for a numeral or an opposite, as sister firms are",
        Outcome.SIMILAR: "most words in common",
        Outcome.SHARED_WORD: "a rare word in common",
        Outcome.FAINT: "only a little alike",
    }
    mistakes = by_outcome(
        SAME_WORDS=0.1, WORDS_ALIKE=0.15, WORDS_WITHIN=0.2, SIMILAR=0.25, SHARED_WORD=0.08, DIFFERENT=0.02
    )
    fallbacks = weighing_as(SAME_WORDS=Outcome.WORDS_ALIKE, SAME_CODE=Outcome.SIMILAR)
    priors = by_outcome(OTHER_NUMBER=-2)

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        return False

    @classmethod
    def fit(cls, sample: ColumnSample) -> Self:
        return cls(sample.column).weighing(sample.values)

    def weighing(self, texts: Iterable[str]) -> Self:
        """With the common words of these texts."""
        return replace(self, common=common_words(map(self.words_in, set(texts))))

    @cached_property
    def _tidier(self) -> Tidier:
        return self.placeholders.tidier(symbol_table(dropped="'`"), numerals=True)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return dict(self.spellings)

    @cached_property
    def _marked(self) -> dict[str, str]:
        """Each word that is not both rare and plain, as a cleaned value holds it."""
        weights = self.usual_weights() | dict.fromkeys(self.light, 1)
        weights |= {word: min(weight, weights.get(word, weight)) for word, weight in self.common}
        sets = {word: chr(ord('"') + at) for at, words in enumerate(self.opposites) for word in words.split()}
        return {
            word: sets.get(word, "") + word + chr(ord("A") + weights.get(word, HEAVIEST) - 1)
            for word in [*weights, *sets]
        }

    def usual_weights(self) -> dict[str, int]:
        """The most that some words weigh, whatever the column."""
        return {}

    def tidied(self, text: str) -> str:
        if text.strip() in self.placeholders.as_given:
            return ""
        text = self.placeholders.folded(text[:LONGEST])
        if _DIGIT.search(text) and not text.replace(".", "", 1).isdigit():
            text = _CODE.sub(_as_one_word, _ORDINAL.sub(r"\1", text.lower()))
        return self._tidier.one(text.replace("&", " and ").encode()).decode()

    def words_in(self, text: str) -> list[str]:
        return self.respelled(self.tidied(text))

    def respelled(self, tidied: str) -> list[str]:
        """Initials become one word, however they were spaced, and numerals become digits."""
        words = _INITIALS.sub(lambda found: found[0].replace(" ", ""), tidied).split()
        words[1:] = [_LONE_NUMERALS.get(word, word) for word in words[1:]]
        return [self._spellings.get(word, word) for word in words]

    def weighed(self, words: Iterable[str]) -> bytes:
        marked = self._marked
        return " ".join([marked.get(word) or word + "P" for word in words]).encode()

    def clean_value(self, text: str) -> bytes:
        return self.weighed(self.words_in(text))

    def clean_column(self, column: pa.ChunkedArray) -> Records:
        import pyarrow.compute as pc

        if (pc.max(pc.utf8_length(column)).as_py() or 0) > LONGEST:
            notice(f"In {self.name!r}, only the first {LONGEST:,} characters of each text are compared.")
        return super().clean_column(column)

    def plain_words(self, value: bytes) -> list[str]:
        """Those of a cleaned value, for `weighed`."""
        return [word.lstrip("\"#$%&'()*+,-./") for word in _MARKS.sub(b"", value).decode().split()]

    def telling_words(self, ours: bytes, theirs: bytes) -> str:
        """The rarest that both have, that they write otherwise, and that only one has."""
        a, b = word_credits(*(side.partition(BETWEEN)[0] for side in (ours, theirs)))
        shared = {word for word, *_ in a} & {word for word, *_ in b}
        found: dict[str, dict[str, None]] = {"both have": {}, "written otherwise:": {}, "only one has": {}}
        both, alike, lone = found.values()
        for word, _, credit in sorted(a + b, key=lambda each: -each[1]):
            (both if word in shared else alike if credit >= _LEAST_CREDIT else lone)[word] = None
        return "".join(
            f"; {label} {', '.join([*words][:_MOST_NAMED])}" for label, words in found.items() if words
        )

    def mistype(self, value: bytes, rng: Random) -> bytes:
        """In a word without digits if there is one, as a slip in a number makes another."""
        words = self.plain_words(value)
        places = [at for at, word in enumerate(words) if word.isalpha() and len(word) > 3]
        at = rng.choice(places or range(len(words)))
        if not words[at].startswith("!"):
            words[at] = super().mistype(words[at].encode(), rng).decode()
        return self.weighed(words)

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        """As another writer would word it: the commoner a word, the sooner it is left out."""
        words = self.plain_words(value)
        if mistake == Outcome.SAME_WORDS:
            cut = rng.randrange(len(words))
            return self.weighed(words[cut:] + words[:cut])
        if mistake in (Outcome.WORDS_WITHIN, Outcome.SIMILAR, Outcome.SHARED_WORD):
            share = rng.uniform(0.3, 0.8) if mistake == Outcome.SHARED_WORD else rng.uniform(0.1, 0.45)
            n_changed = max(round(share * len(words)), 1)
            if mistake != Outcome.WORDS_WITHIN or rng.random() < 0.5:
                words = self._without(words, n_changed, rng)
            if mistake != Outcome.WORDS_WITHIN or len(words) == value.count(b" ") + 1:
                for _ in range(rng.randint((n_changed + 1) // 2, n_changed)):
                    words.insert(rng.randint(min(1, len(words)), len(words)), self._any_word(rng))
            return self.weighed(words)
        long = [at for at, word in enumerate(words) if word.isalpha() and len(word) > 6]
        if mistake == Outcome.WORDS_ALIKE and long and rng.random() < 0.4:
            at = rng.choice(long)
            words[at] = rng.choice([words[at][: rng.randint(3, 5)], _VOWELS.sub("", words[at])])
            return self.weighed(words)
        return super().spoil(value, mistake, rng)

    def sister(self, cell: bytes, other: bytes, rng: Random) -> bytes:
        """With another numeral or code, or else with a word of the `other` for its rarest."""
        words, theirs = (self.plain_words(each.split(BETWEEN)[0]) for each in (cell, other))
        if coded := [at for at, word in enumerate(words) if _DIGIT.search(word)]:
            word = words[at := rng.choice(coded)]
            place = rng.choice([found.start() for found in _DIGIT.finditer(word)])
            words[at] = f"{word[:place]}{(int(word[place]) + rng.randint(1, 9)) % 10}{word[place + 1 :]}"
        elif theirs:
            at = max(range(len(words)), key=lambda at: self._marked.get(words[at], "P")[-1])
            words[at] = theirs[0]
        return self.weighed(words)

    def _without(self, words: list[str], count: int, rng: Random) -> list[str]:
        def chance_to_stay(at: int) -> float:
            mark = self._marked.get(words[at], "P")[-1]
            is_code = len(words[at]) > 3 and not words[at].isalpha() and mark == "P"
            worth = (ord(mark) - ord("A")) / HEAVIEST * (words[at][0] != "!")
            return worth + 0.4 * (at == 0) + 0.5 * is_code + rng.random()

        gone = set(sorted(range(len(words)), key=chance_to_stay)[: min(count, len(words) - 1)])
        return [word for at, word in enumerate(words) if at not in gone]

    def _any_word(self, rng: Random) -> str:
        if len(self.common) < 10 or rng.random() < 0.35:
            return super().invent(rng).decode()
        return min(rng.sample(self.common, 3), key=lambda each: each[1])[0]

    def invent(self, rng: Random) -> bytes:
        own = super().invent(rng).decode()
        return self.weighed([own, *(self._any_word(rng) for _ in range(rng.randint(1, 3)))])


def _as_one_word(found: re.Match[str]) -> str:
    return re.sub("[-/.]", "", found[0]) if _DIGIT.search(found[0]) else found[0]
