"""Any other words: a street without its numbers, a town, an occupation."""

import string
from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

from fastid.fields.field import SLIPS, WordPairs, by_outcome, pairs
from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import NO_ADDRESS, NO_VALUE, Placeholders
from fastid.fields.several import TidiedValues
from fastid_ext.compare import TEXTS, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import PlainCells, Tidier

NO_TEXT = Placeholders(NO_VALUE + NO_ADDRESS)
# The usual postal abbreviations, so that writing one out is no difference.
SHORT_FORMS = pairs(
    "street:st saint:st avenue:ave road:rd lane:ln drive:dr boulevard:blvd court:ct place:pl "
    "square:sq terrace:ter circle:cir crescent:cres highway:hwy parkway:pkwy trail:trl mount:mt fort:ft "
    "apartment:apt suite:ste building:bldg floor:fl north:n south:s east:e west:w northeast:ne northwest:nw "
    "southeast:se southwest:sw strasse:str"
)


class SpelledField(TidiedValues):
    """What names, addresses and other text have in common."""

    is_words = True
    outcomes = SLIPS | {
        Outcome.NICKNAME: "a name and its nickname",
        Outcome.SIBLING_NICKNAMES: "nicknames of one name",
        Outcome.INITIAL: "the initial fits",
        Outcome.OTHER_INITIAL: "the initial does not fit",
        Outcome.SHORTENED: "one is part of the other",
        Outcome.WORDS_WITHIN: "one has all the words of the other",
        Outcome.WORDS_ALIKE: "the words are alike",
        Outcome.SHARED_WORD: "a word in common",
        Outcome.SIMILAR: "similar",
        Outcome.FAINT: "only a little alike",
        Outcome.ELSEWHERE: "found in another part of the name",
    }

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        if mistake == Outcome.WORDS_WITHIN:
            return value.rsplit(b" ", 1)[0]
        return super().spoil(value, mistake, rng)


@dataclass(frozen=True, eq=False, kw_only=True)
class TextField(SpelledField):
    placeholders: Placeholders = NO_TEXT
    short_forms: WordPairs = SHORT_FORMS

    kind = "text"
    comparison = TEXTS
    mistakes = by_outcome(SLIP=0.09, TWO_SLIPS=0.03, WORDS_WITHIN=0.02, DIFFERENT=0.12)

    @cached_property
    def tidier(self) -> Tidier:
        return self.placeholders.tidier(symbol_table(dropped="'`"), words=self.short_forms, numerals=True)

    def plain_cells(self) -> PlainCells:
        return PlainCells([[string.ascii_letters + string.digits + " .,'-"]], [self.tidier])

    def clean_value(self, text: str) -> bytes:
        return self.tidier.one(self.placeholders.folded(text).encode())

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        return self.tidier.column(cells), False
