"""A number that is one person's own, such as a national id. A masked one keeps what it shows."""

import re
import string
from dataclasses import dataclass
from random import Random

import numpy as np

from fastid.fields.bytewise import holding
from fastid.fields.code import NO_CODE, OF_A_HOUSEHOLD, CodeField, digit_share
from fastid.fields.field import SLIPS, by_outcome, weighing_as
from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import Placeholders
from fastid.fields.samples import ColumnSample
from fastid.fields.titles import Titles
from fastid_ext.compare import IDENTIFIERS, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import Tidier

FOR_LIFE = Titles(
    "ssn sin nhs chi nin nino tin nid nric dni nie nif curp rut cpf rg bsn pesel ahv avs nir insee snils "
    "inn oib jmbg cnp egn tckn nik cnic cpr hetu svnr npi",
    "passport passeport pasaport reisepass nationalid nationalins socialsec socialins socsec securitesoc "
    "licen medicare medicaid taxid steuer versicher ausweis personnummer fiscal cedula aadha 身份证 个人番号 "
    "個人番号 주민등록 паспорт",
)
_TITLES = Titles("mrn id", "identi social insurance")
_LEAST_SIZE, _LEAST_SHOWN, _USUALLY_SHOWN = 6, 3, 4
_MAY_BE_MASKED = re.compile(r"[*#?xX]")
_MASK = re.compile(rb"[x#*?]{3,}|[*?]+")
_WITH_MASKS = Tidier(
    symbol_table(dropped=re.sub(r"[*#?]", "", string.punctuation) + string.whitespace, kept="*#?")
)
_CONSECUTIVE_CHANCE = 0.3  # that a relative's number follows one's own


@dataclass(frozen=True, eq=False, kw_only=True)
class IdentifierField(CodeField):
    placeholders: Placeholders = Placeholders(NO_CODE)

    kind = "identifier"
    counts_values = True
    comparison = IDENTIFIERS
    outcomes = SLIPS | {
        Outcome.PARTS_AGREE: "the part that is shown is the same",
        Outcome.NEAR: "consecutive numbers, as relatives often have",
    }
    fallbacks = weighing_as(PARTS_AGREE=Outcome.SLIP, NEAR=Outcome.DIFFERENT)
    mistakes = by_outcome(SLIP=0.06, TWO_SLIPS=0.01, PARTS_AGREE=0.01, DIFFERENT=0.015)
    unusual = CodeField.unusual + b"*#?"

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        if sample.column in OF_A_HOUSEHOLD:
            return False
        is_titled = sample.column in _TITLES or sample.column in FOR_LIFE
        least = 0.3 if is_titled else 0.6
        is_long = sample.share(
            lambda value: len(value) >= _LEAST_SIZE + 2 * (not is_titled) and digit_share(value) >= least
        )
        return is_long >= 0.6 and len(set(sample.values)) >= (0.2 if is_titled else 0.8) * len(sample.values)

    def clean_value(self, text: str) -> bytes:
        text = self.placeholders.folded(text)
        if _MAY_BE_MASKED.search(text) and len(shown := _MASK.split(_WITH_MASKS.one(text.encode()))) > 1:
            head, tail = shown[0].strip(b"#").lstrip(b"0"), shown[-1].strip(b"#")
            if len(head + tail) < _LEAST_SHOWN or not tail.strip(b"0") + head:
                return b""
            if not (text.rstrip().endswith("?") and text.count("?") == 1):  # That is a clerk's doubt.
                return head + b"*" + tail
        return super().clean_value(text)

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        tidied = self.tidier.column(cells)
        return tidied, self.unsure(cells) | holding(tidied, b"xxx")

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        if mistake == Outcome.PARTS_AGREE:
            return b"*" + value.rpartition(b"*")[2][-_USUALLY_SHOWN:]
        return super().spoil(value, mistake, rng)

    def mistype(self, value: bytes, rng: Random) -> bytes:
        """Spares the last symbol, where a slip looks like a relative's number."""
        return super().mistype(value[:-1], rng) + value[-1:] if len(value) > 1 else value

    def relatives_code(self, value: bytes, other: bytes, rng: Random) -> bytes:
        if value[-1:].isdigit() and rng.random() < _CONSECUTIVE_CHANCE:
            return value[:-1] + bytes([value[-1] ^ 1])
        return other

    def invent(self, rng: Random) -> bytes:
        return b"%d" % rng.randrange(10**8, 10**9)
