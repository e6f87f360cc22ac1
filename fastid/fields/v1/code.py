"""A postcode, a telephone number or any other identifier. Punctuation and leading zeros do not count."""

from __future__ import annotations

import re
import string
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from fastid.fields.field import SLIPS, Field, by_outcome
from fastid.fields.folding import fold, fold_column, rewritten, symbol_table
from fastid.fields.placeholders import MISSING_MARKS, MISSING_UNLESS_NAME, MISSING_WORDS
from fastid_ext.compare import CODES, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import Tidier

if TYPE_CHECKING:
    import pyarrow as pa

_FILLERS = [
    *(digit * length for digit in "123456789" for length in range(6 if digit in "19" else 8, 16)),
    *("123456789", "1234567890", "none"),
]
_SCIENTIFIC = re.compile(r"\s*([1-9])(?:[.,](\d+))?[eE]\+(\d\d?)\s*")
# No calling code starts another: these have one or two digits, and all the rest three.
_CALLING = r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3}"
_ABROAD = re.compile(rf"\W*\+ ?(?>{_CALLING})((?:\W*\d){{6,}})\W*")
_WHOLE = re.compile(r"\s*(\d+)(?:,0|[.,]00)\s*")


class CodeField(Field):
    kind = "code"
    comparison = CODES
    outcomes = SLIPS | {
        Outcome.SHORTENED: "one is part of the other",
        Outcome.SAME_START: "only the start is the same",
        Outcome.FAINT: "only a little alike",
    }
    mistakes = by_outcome(SLIP=0.06, TWO_SLIPS=0.01, DIFFERENT=0.12)
    tidier = Tidier(
        symbol_table(dropped=string.punctuation + string.whitespace),
        absent=[*(word.replace(" ", "") for word in MISSING_WORDS), *MISSING_UNLESS_NAME, *_FILLERS],
        absent_as_given=MISSING_MARKS,
        numerals=True,
        unpadded=True,
    )

    def clean(self, text: str) -> bytes:
        return self.tidier.one(as_digits(fold(text)).encode())

    def clean_column(self, column: pa.ChunkedArray) -> Records:
        cells = fold_column(column)
        data = cells.data[: cells.offsets[-1]]
        marks = np.flatnonzero((data == ord("+")) | (data == ord(",")) | (data == ord(".")))
        after, next_after = (data.take(marks + step, mode="clip") for step in (1, 2))
        # The tidier itself drops a plain ".0", which is the common case.
        in_zeros = (after == ord("0")) & ((data[marks] == ord(",")) | (next_after == ord("0")))
        return self.tidier.column(rewritten(cells, marks[(data[marks] == ord("+")) | in_zeros], as_digits))

    def invent(self, rng: Random) -> bytes:
        return b"%d" % rng.randrange(10_000, 100_000)


def as_digits(text: str) -> str:
    """Drops a country's calling code, and a spreadsheet's decimals. A code rounded to 5.55E+09 is lost."""
    if abroad := _ABROAD.fullmatch(text):
        return abroad[1]
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    if number := _SCIENTIFIC.fullmatch(text):
        digits, size = number[1] + (number[2] or ""), int(number[3]) + 1
        return digits[:size] if len(digits) >= size >= len(digits.rstrip("0")) else ""
    return text
