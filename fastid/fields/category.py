"""One of a few values, which either agree or do not."""

import string
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from random import Random

from fastid.fields.field import SLIPS, WordPairs, by_outcome, pairs
from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import MISSING_UNLESS_NAME, NO_ANSWER, Placeholders
from fastid.fields.samples import ColumnSample
from fastid.fields.several import SeveralValues
from fastid_ext.compare import CATEGORIES, Outcome
from fastid_ext.text.tidy import PlainCells, Tidier

_MOST_VALUES = 40
_SEX_WORDS = frozenset(["sex", "gender"])
_NO_CATEGORY = (*NO_ANSWER, *MISSING_UNLESS_NAME, "n.a.", "k.a.", "don't know", "?", "-", "--", ".")


@dataclass(frozen=True, eq=False, kw_only=True)
class CategoryField(SeveralValues):
    placeholders: Placeholders = Placeholders(_NO_CATEGORY)
    short_forms: WordPairs = pairs("male:m man:m female:f woman:f")  # of whole values
    guesses_codes: bool = True  # which of its own another table means, as M by 1

    kind = "category"
    comparison = CATEGORIES
    outcomes = SLIPS | {Outcome.CLOSE: "different, but close"}
    mistakes = by_outcome(DIFFERENT=0.1)
    counts_values = is_coarse = True

    @cached_property
    def tidier(self) -> Tidier:
        """Signs are kept: the blood groups A+ and A- differ."""
        return self.placeholders.tidier(symbol_table(kept=string.punctuation), numerals=True)

    @cached_property
    def _shortened(self) -> dict[bytes, bytes]:
        return {value.encode(): short.encode() for value, short in self.short_forms}

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        counts = Counter(value.lower() for value in sample.values)
        covered = sum(count for _, count in counts.most_common(_MOST_VALUES))
        repeated = len(sample.values) >= 8 * min(len(counts), _MOST_VALUES)
        return bool(sample.words & _SEX_WORDS) or (repeated and covered >= 0.995 * len(sample.values))

    def plain_cells(self) -> PlainCells:
        return PlainCells(
            [[string.ascii_letters]], [self.tidier, Tidier(symbol_table(), words=self.short_forms)]
        )

    def clean_value(self, text: str) -> bytes:
        value = self.tidier.one(self.placeholders.folded(text).encode())
        return (value.lstrip(b"0") or b"0") if value.isdigit() else self._shortened.get(value, value)

    def invent(self, rng: Random) -> bytes:
        return rng.choice((b"x", b"y"))
