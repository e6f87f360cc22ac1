"""One of a few values, which either agree or do not."""

import string
from collections import Counter

from fastid.fields.field import Sample
from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import MISSING_UNLESS_NAME, NO_ANSWER, NO_CELL
from fastid.fields.several import SeveralValues
from fastid.fields.v1 import category as v1
from fastid_ext.text.tidy import PlainCells, Tidier

_MOST_VALUES = 40
_SEX_WORDS = frozenset(["sex", "gender"])
_SEXES = Tidier(symbol_table(), words=[(word.decode(), code.decode()) for word, code in v1.SEXES.items()])


class CategoryField(SeveralValues, v1.CategoryField):
    counts_values = True
    # Signs are kept: the blood groups A+ and A- differ.
    tidier = Tidier(
        symbol_table(kept=string.punctuation),
        absent=[*NO_ANSWER, *MISSING_UNLESS_NAME, "n.a.", "k.a.", "don't know", "?", "-", "--", "."],
        absent_as_given=NO_CELL,
        numerals=True,
    )

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        counts = Counter(value.lower() for value in sample.values)
        covered = sum(count for _, count in counts.most_common(_MOST_VALUES))
        repeated = len(sample.values) >= 8 * min(len(counts), _MOST_VALUES)
        return bool(sample.words & _SEX_WORDS) or (repeated and covered >= 0.995 * len(sample.values))

    def plain_cells(self) -> PlainCells:
        return PlainCells([[string.ascii_letters]], [self.tidier, _SEXES])

    def clean_value(self, text: str) -> bytes:
        value = super().clean_value(text)
        return (value.lstrip(b"0") or b"0") if value.isdigit() else v1.SEXES.get(value, value)
