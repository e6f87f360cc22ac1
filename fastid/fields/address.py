"""A street address, cleaned to the house's number, the street and the flat's number, in that order."""

import re
import string
from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

from fastid.fields.bytewise import first_from, holding, rearranged, symbols_at
from fastid.fields.field import WordPairs, by_outcome, pairs, weighing_as
from fastid.fields.folding import fold, symbol_table
from fastid.fields.placeholders import Placeholders
from fastid.fields.samples import ColumnSample
from fastid.fields.text import NO_TEXT, SHORT_FORMS, SpelledField
from fastid.fields.titles import Titles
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
_STREETS = re.compile(
    r"\b(st|rd|ave?|ln|dr|blvd|ct|pl|way|hwy|ter|cres|cl|rue|calle|via|rua|ul)\b|(str|weg|platz|straat|laan|gatan)\b"
)
_NUMBERED = re.compile(r"\d.{0,80}[a-z]{3}|[a-z]{3}.{0,80} \d")
_IRREGULAR = re.compile(r"[/#]")
_FLAT_AND_HOUSE = re.compile(r"^\s*#?\s*(\w{1,5})\s*/\s*(\d.*[a-zA-Z]{3}.*)|^\s*#\s*(\w{1,5})[\s,-]+(\d.*)")
_FEW = 0.05  # So many cells cost less one by one than moving the houses of a whole column.
_FLAT_FIRST = re.compile(rb"(?:# )+(\w?\d\w*|\w) (.+)")
_POST_BOX = re.compile(rb"^(?:p ?o|post office) ?box\b")
_HOUSE_LATER = re.compile(rb"(\D+) (\d\S*)(.*)")


@dataclass(frozen=True, eq=False, kw_only=True)
class AddressField(SpelledField):
    placeholders: Placeholders = NO_TEXT
    short_forms: WordPairs = SHORT_FORMS + pairs("avenida:av avda:av gardens:gdns close:cl")
    flats: tuple[str, ...] = tuple(_FLATS)  # the words before a flat's number
    number_words: tuple[str, ...] = ("no", "nr", "num")

    kind = "address"
    comparison = ADDRESSES
    outcomes = SpelledField.outcomes | {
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

    @cached_property
    def _marking(self) -> Tidier:
        """Tidies an address, with a mark for each word for a flat."""
        words = dict(self.short_forms) | dict.fromkeys(self.flats, "#")
        return self.placeholders.tidier(symbol_table(dropped="'`"), words=words.items(), numerals=True)

    @cached_property
    def _unmarking(self) -> Tidier:
        return Tidier(symbol_table(), words=[(word, "") for word in self.number_words])

    def split(self, text: str) -> list[str]:
        """ "12 Oak St; Apt 3" is one address, since its second piece names no street."""
        addresses: list[list[str]] = []
        for piece in self.separators.split(text):
            tidied = self._marking.one(fold(piece).encode())
            is_whole = _NUMBERED.search(tidied.decode()) and (len(tidied) > 8 or b"#" not in tidied)
            if is_whole or not addresses:
                addresses.append([])
            addresses[-1] += [piece] * bool(tidied)
        return [" ".join(pieces) for pieces in addresses]

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        marking = cls(sample.column)._marking

        def tidied(value: str) -> str:
            return marking.one(fold(value).encode().replace(b"strasse", b"str")).decode()

        if sample.column in _TITLES:
            return sample.share(lambda value: _NUMBERED.search(tidied(value))) >= 0.4
        return (
            sample.share(lambda value: _NUMBERED.search(text := tidied(value)) and _STREETS.search(text))
            >= 0.5
        )

    def clean_value(self, text: str) -> bytes:
        text = self.placeholders.folded(text)
        if _IRREGULAR.search(text) and (found := _FLAT_AND_HOUSE.match(text[:200])):
            text = f"{found[2] or found[4]}{text[200:]} {found[1] or found[3]}"
        value = self._marking.one(text.encode())
        value = _POST_BOX.sub(b"box", value)
        if value[:1] == b"#" and (flat := _FLAT_FIRST.fullmatch(value)):
            value = b"%s %s" % (flat[2], flat[1])
        value = self._unmarking.one(value.replace(b"strasse", b"str"))
        if not value[:1].isdigit() and (house := _HOUSE_LATER.fullmatch(value)):
            return b"%s %s%s" % (house[2], house[1], house[3])
        return value

    def plain_cells(self) -> PlainCells:
        house_first = [string.digits, string.ascii_letters + string.digits + " .,'-"]
        return PlainCells([house_first], [self._marking, self._unmarking], phrase="strasse")

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        marked = self._marking.column(cells)
        unsure = (symbols_at(marked, 0) == ord("#")) | holding(marked, b"strasse")
        unsure |= holding(marked, b"box") & (symbols_at(marked, 0) == ord("p"))
        unsure |= holding(cells, b"#") & (symbols_at(cells, 0) < ord("0"))
        tidied = self._unmarking.column(marked)
        street_first = symbols_at(tidied, 0) > ord("9")
        if street_first.sum() <= _FEW * len(cells):
            return tidied, unsure | street_first
        return _with_house_first(tidied), unsure

    def is_partial(self, value: bytes) -> bool:
        return value.isdigit() or not value[:1].isdigit()

    def invent(self, rng: Random) -> bytes:
        return b"%d %s %s" % (rng.randrange(1, 500), super().invent(rng), rng.choice((b"st", b"rd", b"ave")))


def _with_house_first(cells: Records) -> Records:
    starts, ends = cells.offsets[:-1], cells.offsets[1:]
    house = first_from(cells, string.digits.encode(), starts)
    moves = (starts < house) & (house < ends) & (cells.data[house - 1] == ord(" "))
    cuts = [np.where(moves, cut, starts) for cut in (house - 1, house, first_from(cells, b" ", house))]
    return rearranged(cells, cuts, [2, 1, 0, 3])
