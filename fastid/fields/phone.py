"""A telephone number, without what depends on where it is dialled from."""

import re
import string
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Self

import numpy as np

from fastid.fields.bytewise import holding, rearranged, symbols_at
from fastid.fields.code import as_digits, digit_share
from fastid.fields.dialling import Prefixes, all_prefixes, countries_in, prefixes_of
from fastid.fields.field import SLIPS, by_outcome, weighing_as
from fastid.fields.folding import fold, symbol_table
from fastid.fields.names.marks import MARKS
from fastid.fields.placeholders import NO_NUMBER, Placeholders
from fastid.fields.samples import ColumnSample
from fastid.fields.several import BETWEEN, OR, TidiedValues
from fastid.fields.titles import Titles
from fastid_ext.compare import CODES, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import PlainCells, Tidier

PHONE_TITLES = Titles(
    "tel tlf tfn ph mob cell cel fax gsm handy movil portable msisdn whatsapp landline puh sdt",
    "phone telef telno mobil celular cellul telemovel rufnummer festnetz puhelin telepon contactn "
    "電話 电话 手机 携帯 전화 휴대폰 هاتف טלפון โทร",
)
_LEAST_DIGITS, _MOST_DIGITS = 7, 15
# A longer number starts with a prefix. The few national ones of eleven lose a digit, but always the same one.
_KEPT_DIGITS = 10
_FEW_PREFIXES = 4
_LOOKS_DIALLED = re.compile(
    r"\+\d[\d ().-]{7,}|\(\d{2,5}\)[\d .-]{6,}|(1[ .-])?\d{3}[ .-]\d{3}[.-]\d{4}|0\d([ .]\d\d){4}"
)
_EXTENSION = re.compile(
    r"(?<=\d)\W{0,3}(?:x|ex|ext[a-z]{0,6}|poste|durchwahl|dw|app|int[a-z]{0,4}|ramal|anexo|dob|wew|toestel|#)"
    r"\W{0,3}\d{1,6}(?![ .-]?\d)",
    re.IGNORECASE,
)
_IRREGULAR = re.compile(r"[^0-9 ().-]|\.00\s*$")
# No code starts another, so the first two digits tell most countries apart, and never one from itself.
_COUNTRY = re.compile(r"[\s(]*\+[\s(]*([17]|[2-9][0-9])")
_NO_DIGITS = re.compile(r"[^\d+]+")
_DIGITS = Tidier(symbol_table(dropped=string.punctuation + string.whitespace), numerals=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class PhoneField(TidiedValues):
    """A number loses any of the `prefixes` if it is long, and else only those of the column's countries."""

    prefixes: Prefixes = ()
    own_prefixes: Prefixes = ()
    placeholders: Placeholders = Placeholders(
        (*NO_NUMBER, "5555551212", "5551212", "1231231234"), as_given=()
    )

    kind = "phone"
    comparison = CODES
    outcomes = SLIPS | {
        Outcome.NEIGHBOURS_SWAPPED: "two digits swapped",
        Outcome.SHORTENED: "one is part of the other, as without an area code",
        Outcome.SAME_START: "only the start is the same",
        Outcome.FAINT: "only the first digits are the same",
    }
    fallbacks = weighing_as(SHORTENED=Outcome.SLIP)
    mistakes = by_outcome(SLIP=0.06, TWO_SLIPS=0.01, SHORTENED=0.005, DIFFERENT=0.12)
    separators = re.compile(rf"[;|\n]|{OR}|(?<=\d\d)\s(?=\+)")
    hints = re.compile(r"[^0-9 ().-]|^(?:\D*+\d){16}")
    unusual = bytes(set(range(128)) - set(b"0123456789 ().-"))

    @cached_property
    def tidier(self) -> Tidier:
        return self.placeholders.tidier(symbol_table(dropped=" ()-"), unpadded=True)

    def split(self, text: str) -> list[str]:
        parts = self.separators.split(_EXTENSION.sub(" ", fold(text).replace(";ext=", "x")))
        numbers = [number for part in parts for number in _between_marks(part)]
        return [each for number in numbers for each in _between_spaces(number)]

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        if sample.column in PHONE_TITLES:
            return sample.share(lambda value: digit_share(value) > 0.4 and len(value) >= 6) >= 0.6
        return sample.share(_LOOKS_DIALLED.fullmatch) >= 0.6

    @classmethod
    def fit(cls, sample: ColumnSample) -> Self:
        return cls(
            sample.column, prefixes=all_prefixes(), own_prefixes=prefixes_of(countries_in(sample.values))
        )

    @cached_property
    def _lengths_after(self) -> list[dict[bytes, tuple[int, ...]]]:
        return [
            {prefix.encode(): sizes for prefix, sizes in each} for each in (self.own_prefixes, self.prefixes)
        ]

    def _national(self, digits: bytes) -> bytes:
        """Whatever looks like a prefix goes, so that a number ends the same whichever it was given with."""
        digits = digits.lstrip(b"0")
        own, others = self._lengths_after
        # Among many countries most digits look like a prefix, and too few would be left to tell two apart.
        least = _LEAST_DIGITS * (len(own) > _FEW_PREFIXES)
        tries = [(own, size) for size in (3, 2, 1)] + [(others, size) for size in (1, 2, 3)]
        for lengths, size in tries[: 6 if len(digits) > _KEPT_DIGITS else 3]:
            sizes, rest = lengths.get(digits[:size], ()), digits[size:]
            if len(rest) >= least and (len(rest) in sizes or len(rest.removeprefix(b"0")) in sizes):
                return self._national(rest)
        return digits

    def plain_cells(self) -> PlainCells:
        doubtful = {prefix[0] for prefix, _ in self.own_prefixes}
        first, rest = "".join(sorted(set("123456789") - doubtful)), "0123456789 ()-"
        shapes = [first, rest], ["(0", first, rest], ["(", "0", first, rest]
        return PlainCells(shapes, [self.tidier], sizes=range(1, _KEPT_DIGITS + 1))

    def clean(self, text: str) -> bytes:
        """A lone number that names its country is marked with that code."""
        cell, abroad = super().clean(text), _COUNTRY.match(text)
        return cell + MARKS + abroad[1].encode() if cell and abroad and BETWEEN not in cell else cell

    def spoil_cell(self, cell: bytes, mistake: Outcome, rng: Random) -> bytes:
        return super().spoil_cell(cell.partition(MARKS)[0], mistake, rng)

    def clean_value(self, text: str) -> bytes:
        if _IRREGULAR.search(text):
            text = _NO_DIGITS.sub("", as_digits(self.placeholders.folded(text).removesuffix(".0")))
            text = "00" + text[1:] if text.startswith("+") else text
        digits = _DIGITS.one(text.encode())
        if len(digits) > _KEPT_DIGITS - 1 and (
            digits[:2] == b"00" or (digits[:3] == b"011" and len(digits) > 12)
        ):
            digits = as_digits("+" + digits[2 + (digits[1] == ord("1")) :].decode()).lstrip("+").encode()
        return self.tidier.one(self._national(digits)[-_KEPT_DIGITS:])

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        digits = _DIGITS.column(cells)
        sizes = np.diff(digits.offsets)
        abroad = (symbols_at(digits, 0) == ord("0")) & ((symbols_at(digits, 1) == ord("0")) | (sizes > 12))
        is_padded = symbols_at(digits, 0) == ord("0")
        firsts = np.where(is_padded, symbols_at(digits, 1), symbols_at(digits, 0))
        abroad |= np.isin(firsts, [ord(prefix[0]) for prefix, _ in self.own_prefixes])
        abroad |= (sizes - is_padded > _KEPT_DIGITS) & bool(self.prefixes)
        if sizes.max(initial=0) > _KEPT_DIGITS:
            digits = rearranged(digits, [digits.offsets[1:] - np.minimum(sizes, _KEPT_DIGITS)], [1])
        return self.tidier.column(digits), abroad | (sizes >= _MOST_DIGITS) | holding(cells, b".00")

    def is_partial(self, value: bytes) -> bool:
        return len(value) <= _LEAST_DIGITS

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        return value[-_LEAST_DIGITS:] if mistake == Outcome.SHORTENED else super().spoil(value, mistake, rng)

    def invent(self, rng: Random) -> bytes:
        return b"%d" % rng.randrange(10**9, 10**10)


def _between_marks(text: str) -> list[str]:
    is_from_spreadsheet = "e+" in text.lower() or text.rstrip().endswith((",0", ",00"))
    return [text] if is_from_spreadsheet else _whole(re.split(r"[,/]", text))


def _between_spaces(text: str) -> list[str]:
    if sum(map(str.isdigit, text)) <= _MOST_DIGITS + 2 * text.lstrip().startswith("0"):
        return [text]
    return _whole(text.split(), _KEPT_DIGITS - 1)


def _whole(pieces: list[str], least: int = _LEAST_DIGITS) -> list[str]:
    """Joins each piece of fewer than `least` digits to the next, since "030/1234567" is one number."""
    numbers, start, n_digits = [], 0, 0
    for end, piece in enumerate(pieces, 1):
        if (n_digits := n_digits + sum(map(str.isdigit, piece))) >= least:
            numbers.append(" ".join(pieces[start:end]))
            start, n_digits = end, 0
    if n_digits < _LEAST_DIGITS and numbers:  # The end of a number, as in "0171 1234/56"
        return [*numbers[:-1], " ".join([numbers[-1], *pieces[start:]])]
    return [*numbers, " ".join(pieces[start:])]
