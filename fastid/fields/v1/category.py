"""One of a few values, which either agree or do not."""

import string
from random import Random

from fastid.fields.field import SLIPS, ParsedField, by_outcome
from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import MISSING_MARKS, MISSING_UNLESS_NAME, MISSING_WORDS
from fastid_ext.compare import CATEGORIES, Outcome
from fastid_ext.text.tidy import Tidier

SEXES = {b"male": b"m", b"man": b"m", b"female": b"f", b"woman": b"f"}


class CategoryField(ParsedField):
    kind = "category"
    comparison = CATEGORIES
    outcomes = SLIPS | {Outcome.CLOSE: "different, but close"}
    mistakes = by_outcome(DIFFERENT=0.1)
    # Signs are kept: the blood groups A+ and A- differ.
    tidier = Tidier(
        symbol_table(kept=string.punctuation),
        absent=[*MISSING_WORDS, *MISSING_UNLESS_NAME, "n.a.", "?", "-", "--", "."],
        absent_as_given=MISSING_MARKS,
        numerals=True,
    )

    def clean(self, text: str) -> bytes:
        value = super().clean(text)
        return (value.lstrip(b"0") or b"0") if value.isdigit() else SEXES.get(value, value)

    def invent(self, rng: Random) -> bytes:
        return rng.choice((b"x", b"y"))
