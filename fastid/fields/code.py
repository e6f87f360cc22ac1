"""A postcode, a house's number or any other code. Punctuation and leading zeros do not count."""

import re
import string

import numpy as np

from fastid.fields.bytewise import holding
from fastid.fields.field import Sample
from fastid.fields.folding import fold, fold_value, symbol_table
from fastid.fields.placeholders import NO_ADDRESS, NO_CELL, NO_NUMBER, NO_POSTCODE, NO_VALUE
from fastid.fields.roles import Role
from fastid.fields.several import OR, TidiedValues
from fastid.fields.titles import Titles
from fastid.fields.v1 import code as v1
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


class CodeField(TidiedValues, v1.CodeField):
    separators = re.compile(rf"[;|\n]|\s/\s|(?<=\w\w){OR}(?=[\w(+*]{{2}})")
    hints = re.compile(r"[\[;|\n,/；｜，、]|\s[oOaAuU&]")
    unusual = b"[;|\n,/+&\t\r\x0b\x0c\x1c\x1d\x1e\x1f"
    tidier = Tidier(
        symbol_table(dropped=string.punctuation + string.whitespace),
        absent=[*NO_CODE, *NO_POSTCODE],
        absent_as_given=NO_CELL,
        numerals=True,
        unpadded=True,
    )

    @classmethod
    def split(cls, text: str) -> list[str]:
        values = cls.separators.split(text)
        return [code for value in values for code in _between_commas(value)]

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        least = 0.1 if sample.words & _CODE_WORDS else 0.45
        return sample.share(lambda value: digit_share(value) >= least) >= 0.6

    def usual_role(self) -> Role:
        return Role.HOUSEHOLD if self.name in OF_A_HOUSEHOLD else Role.IDENTIFIER

    def plain_cells(self) -> PlainCells:
        letters = string.ascii_uppercase.replace("X", "")  # which may be a mask
        return PlainCells([["0123456789- "], ["0123456789-" + letters]], [self.tidier])

    def clean_value(self, text: str) -> bytes:
        text = fold_value(text)
        return self.tidier.one((v1.as_digits(text) if _REWRITTEN.search(text) else text).encode())

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        return self.tidier.column(cells), self.unsure(cells)

    def unsure(self, cells: Records) -> np.ndarray:
        """The cells that may have a spreadsheet's decimals, or a word such as "or"."""
        words = Records(cells.offsets, cells.data | 32, 1)  # in lower case
        if not (cells.data > ord("9")).any():
            return holding(cells, b".00")
        return holding(cells, b".00") | holding(words, b" o") | holding(words, b"nd ")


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
