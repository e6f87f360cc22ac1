"""A street address, cleaned to the house's number, the street and the flat's number, in that order."""

import re
import string
from random import Random

import numpy as np

from fastid.fields.bytewise import first_from, holding, rearranged, symbols_at
from fastid.fields.field import Sample, by_outcome, weighing_as
from fastid.fields.folding import fold, fold_value, symbol_table
from fastid.fields.placeholders import NO_ADDRESS, NO_CELL, NO_VALUE
from fastid.fields.several import TidiedValues
from fastid.fields.text import SHORT_FORMS
from fastid.fields.titles import Titles
from fastid.fields.v1.text import WordsField
from fastid_ext.compare import ADDRESSES, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import PlainCells, Tidier

_TITLES = Titles(
    "rue calle via rua gata ulica residence",
    "street addr adres strasse anschrift direccion domicil indirizzo endereco morada straat ulits "
    "osoite alamat 住所 地址 주소",
)
_FLATS = (
    "apartment apt apartement appartement appt app apto apartamento flat unit suite ste room rm floor fl "
    "wohnung whg piso depto dpto interno kv kvartira"
).split()
_FORMS = SHORT_FORMS | {"avenida": "av", "avda": "av", "gardens": "gdns", "close": "cl"}
_STREETS = re.compile(
    r"\b(st|rd|ave?|ln|dr|blvd|ct|pl|way|hwy|ter|cres|cl|rue|calle|via|rua|ul)\b|(str|weg|platz|straat|laan|gatan)\b"
)
_NUMBERED = re.compile(r"\d.{0,80}[a-z]{3}|[a-z]{3}.{0,80} \d")
_IRREGULAR = re.compile(r"[/#]")
_FLAT_AND_HOUSE = re.compile(r"^\s*#?\s*(\w{1,5})\s*/\s*(\d.*[a-zA-Z]{3}.*)|^\s*#\s*(\w{1,5})[\s,-]+(\d.*)")
_FEW = 0.05  # So many cells cost less one by one than moving the houses of a whole column.
_FLAT_FIRST = re.compile(rb"(?:# )+(\w?\d\w*|\w) (.+)")
_HOUSE_LATER = re.compile(rb"(\D+) (\d\S*)(.*)")
# The first marks each word for a flat, and the second drops the marks.
_MARKING = Tidier(
    symbol_table(dropped="'`"),
    words=(_FORMS | dict.fromkeys(_FLATS, "#")).items(),
    absent=[*NO_VALUE, *NO_ADDRESS],
    absent_as_given=NO_CELL,
    numerals=True,
)


class AddressField(TidiedValues, WordsField):
    kind = "address"
    refines = ("text", "code")
    comparison = ADDRESSES
    outcomes = WordsField.outcomes | {
        Outcome.PARTS_AGREE: "the same building, and only one gives a flat",
        Outcome.SAME_START: "another flat in the same building",
        Outcome.CLOSE: "the same street, and one digit of the house differs",
        Outcome.NEAR: "another house in the same street",
    }
    fallbacks = weighing_as(
        PARTS_AGREE=Outcome.SLIP, SAME_START=Outcome.SIMILAR, CLOSE=Outcome.TWO_SLIPS, NEAR=Outcome.DIFFERENT
    )
    mistakes = by_outcome(SLIP=0.09, TWO_SLIPS=0.03, WORDS_WITHIN=0.02, DIFFERENT=0.12)
    unusual = b"[;|/"
    tidier = Tidier(symbol_table(), words=[("no", ""), ("nr", ""), ("num", "")])

    @classmethod
    def split(cls, text: str) -> list[str]:
        """ "12 Oak St; Apt 3" is one address, since its second piece names no street."""
        addresses: list[list[str]] = []
        for piece in cls.separators.split(text):
            tidied = _MARKING.one(fold(piece).encode())
            is_whole = _NUMBERED.search(tidied.decode()) and (len(tidied) > 8 or b"#" not in tidied)
            if is_whole or not addresses:
                addresses.append([])
            addresses[-1] += [piece] * bool(tidied)
        return [" ".join(pieces) for pieces in addresses]

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        def tidied(value: str) -> str:
            return _MARKING.one(fold(value).encode().replace(b"strasse", b"str")).decode()

        if sample.column in _TITLES:
            return sample.share(lambda value: _NUMBERED.search(tidied(value))) >= 0.4
        return (
            sample.share(lambda value: _NUMBERED.search(text := tidied(value)) and _STREETS.search(text))
            >= 0.5
        )

    def clean_value(self, text: str) -> bytes:
        text = fold_value(text)
        if _IRREGULAR.search(text) and (found := _FLAT_AND_HOUSE.match(text[:200])):
            text = f"{found[2] or found[4]}{text[200:]} {found[1] or found[3]}"
        value = _MARKING.one(text.encode())
        if value[:1] == b"#" and (flat := _FLAT_FIRST.fullmatch(value)):
            value = b"%s %s" % (flat[2], flat[1])
        value = self.tidier.one(value.replace(b"strasse", b"str"))
        if not value[:1].isdigit() and (house := _HOUSE_LATER.fullmatch(value)):
            return b"%s %s%s" % (house[2], house[1], house[3])
        return value

    def plain_cells(self) -> PlainCells:
        house_first = [string.digits, string.ascii_letters + string.digits + " .,'-"]
        return PlainCells([house_first], [_MARKING, self.tidier], phrase="strasse")

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        marked = _MARKING.column(cells)
        unsure = (symbols_at(marked, 0) == ord("#")) | holding(marked, b"strasse")
        unsure |= holding(cells, b"#") & (symbols_at(cells, 0) < ord("0"))
        tidied = self.tidier.column(marked)
        street_first = symbols_at(tidied, 0) > ord("9")
        if street_first.sum() <= _FEW * len(cells):
            return tidied, unsure | street_first
        return _with_house_first(tidied), unsure

    def invent(self, rng: Random) -> bytes:
        return b"%d %s %s" % (rng.randrange(1, 500), super().invent(rng), rng.choice((b"st", b"rd", b"ave")))


def _with_house_first(cells: Records) -> Records:
    starts, ends = cells.offsets[:-1], cells.offsets[1:]
    house = first_from(cells, string.digits.encode(), starts)
    moves = (starts < house) & (house < ends) & (cells.data[house - 1] == ord(" "))
    cuts = [np.where(moves, cut, starts) for cut in (house - 1, house, first_from(cells, b" ", house))]
    return rearranged(cells, cuts, [2, 1, 0, 3])
