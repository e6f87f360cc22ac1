"""A postcode, a house's number or any other code. Punctuation and leading zeros do not count."""

import re
import string
from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

from fastid.fields.bytewise import holding
from fastid.fields.field import SLIPS, by_outcome
from fastid.fields.folding import fold, symbol_table
from fastid.fields.placeholders import NO_ADDRESS, NO_NUMBER, NO_POSTCODE, NO_VALUE, Placeholders
from fastid.fields.samples import ColumnSample
from fastid.fields.several import OR, TidiedValues
from fastid.fields.titles import Titles
from fastid_ext.compare import CODES, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import PlainCells, Tidier

OF_A_HOUSEHOLD = Titles(
    "cp cap cep tel",
    "post zip plz phon fon mobil street house home addr unit flat family haus indeks 郵便 邮编 우편",
)
NO_CODE = (*(words.replace(" ", "") for words in NO_VALUE + NO_ADDRESS), *NO_NUMBER)

_CODE_WORDS = frozenset(
    "postcode zip zipcode postal plz phone telephone tel mobile fax ssn nhs mrn passport number no code "
    "id".split()
)
_LEAST_DIGITS = 4  # in each of two codes with a comma between them
_REWRITTEN = re.compile(r"[+,]|\.00")
_SCIENTIFIC = re.compile(r"\s*([1-9])(?:[.,](\d+))?[eE]\+(\d\d?)\s*")
# No calling code starts another: these have one or two digits, and all the rest three.
_CALLING = r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3}"
_ABROAD = re.compile(rf"\W*\+ ?(?>{_CALLING})((?:\W*\d){{6,}})\W*")
_WHOLE = re.compile(r"\s*(\d+)(?:,0|[.,]00)\s*")


@dataclass(frozen=True, eq=False, kw_only=True)
class CodeField(TidiedValues):
    placeholders: Placeholders = Placeholders(NO_CODE + NO_POSTCODE)

    kind = "code"
    comparison = CODES
    outcomes = SLIPS | {
        Outcome.SHORTENED: "one is part of the other",
        Outcome.SAME_START: "only the start is the same",
        Outcome.FAINT: "only a little alike",
    }
    mistakes = by_outcome(SLIP=0.06, TWO_SLIPS=0.01, DIFFERENT=0.12)
    separators = re.compile(rf"[;|\n]|\s/\s|(?<=\w\w){OR}(?=[\w(+*]{{2}})")
    hints = re.compile(r"[\[;|\n,/；｜，、]|\s[oOaAuU&]")
    unusual = b"[;|\n,/+&\t\r\x0b\x0c\x1c\x1d\x1e\x1f"

    @cached_property
    def tidier(self) -> Tidier:
        symbols = symbol_table(dropped=string.punctuation + string.whitespace)
        return self.placeholders.tidier(symbols, numerals=True, unpadded=True)

    def split(self, text: str) -> list[str]:
        values = self.separators.split(text)
        return [code for value in values for code in _between_commas(value)]

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        least = 0.1 if sample.words & _CODE_WORDS else 0.45
        return sample.share(lambda value: digit_share(value) >= least) >= 0.6

    def plain_cells(self) -> PlainCells:
        letters = string.ascii_uppercase.replace("X", "")  # which may be a mask
        return PlainCells([["0123456789- "], ["0123456789-" + letters]], [self.tidier])

    def clean_value(self, text: str) -> bytes:
        text = self.placeholders.folded(text)
        return self.tidier.one((as_digits(text) if _REWRITTEN.search(text) else text).encode())

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        return self.tidier.column(cells), self.unsure(cells)

    def unsure(self, cells: Records) -> np.ndarray:
        """The cells that may have a spreadsheet's decimals, or a word such as "or"."""
        words = Records(cells.offsets, cells.data | 32, 1)  # in lower case
        if not (cells.data > ord("9")).any():
            return holding(cells, b".00")
        return holding(cells, b".00") | holding(words, b" o") | holding(words, b"nd ")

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


def digit_share(value: str) -> float:
    value = fold(value)
    return sum(map(str.isdigit, value)) / max(sum(map(str.isalnum, value)), 1)


def _between_commas(text: str) -> list[str]:
    """ "40317, 71902" is two codes, but "4217,0", "1,234,567" and "850101/1234" are one each."""
    pieces = text.split(",")
    if all(sum(map(str.isalnum, piece)) >= _LEAST_DIGITS for piece in pieces) and "e+" not in text.lower():
        return [code for piece in pieces for code in _between_slashes(piece)]
    return _between_slashes(text)


def _between_slashes(text: str) -> list[str]:
    pieces = text.split("/")
    sizes = {sum(map(str.isalnum, piece)) for piece in pieces}
    return pieces if len(sizes) == 1 and min(sizes) > _LEAST_DIGITS else [text]
