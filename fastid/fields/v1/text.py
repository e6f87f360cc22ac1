"""Any other words: a street, a town, an occupation."""

from random import Random

from fastid.fields.field import SLIPS, Field, by_outcome
from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import MISSING_MARKS, MISSING_UNLESS_NAME, MISSING_WORDS
from fastid_ext.compare import TEXTS, Outcome
from fastid_ext.text.tidy import Tidier

# The usual postal abbreviations, so that writing one out is no difference.
SHORT_FORMS = (
    "street:st saint:st avenue:ave road:rd lane:ln drive:dr boulevard:blvd court:ct place:pl "
    "square:sq terrace:ter circle:cir crescent:cres highway:hwy parkway:pkwy trail:trl mount:mt fort:ft "
    "apartment:apt suite:ste building:bldg floor:fl north:n south:s east:e west:w northeast:ne northwest:nw "
    "southeast:se southwest:sw strasse:str"
)


class WordsField(Field):
    """What names and other words have in common."""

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


class TextField(WordsField):
    kind = "text"
    comparison = TEXTS
    mistakes = by_outcome(SLIP=0.09, TWO_SLIPS=0.03, WORDS_WITHIN=0.02, DIFFERENT=0.12)
    tidier = Tidier(
        symbol_table(dropped="'`"),
        words=[pair.split(":") for pair in SHORT_FORMS.split()],
        absent=[*MISSING_WORDS, *MISSING_UNLESS_NAME, "n a"],
        absent_as_given=MISSING_MARKS,
        numerals=True,
    )
