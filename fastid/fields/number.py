"""A quantity, such as a year or a height: the nearer, the more alike."""

import datetime
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Self

import numpy as np

from fastid.fields.dates.parsing import parse_date
from fastid.fields.dates.spellings import in_common_era, plainly
from fastid.fields.dates.titles import birth_part
from fastid.fields.field import NEARNESS, by_outcome
from fastid.fields.folding import fold
from fastid.fields.samples import ColumnSample
from fastid.fields.several import BETWEEN, SeveralValues, joined
from fastid.fields.titles import Titles
from fastid_ext.compare import NUMBERS, Outcome

_QUANTITIES = Titles("year yr yob age height weight income salary amount length latitude longitude lat lon")
_YEARS = Titles("year yr yob jahr annee ano anno jaar")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_OTHER_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(([ ']\d{3})+([.,]\d*)?|(\.\d{3})+,\d*|(\.\d{3}){2,})")
_STEPS_IN_MIDDLE_HALF = 40
_ERRORS = (1, 1, 1, 2, 2, 3, 4, 6)  # in steps


def parse_number(text: str) -> float | None:
    """Reads 1.75, 1,75, 1,234.5, 1.234,5 and 1 234."""
    text = fold(text).strip()
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    elif grouped := _OTHER_THOUSANDS.fullmatch(text):
        text = re.sub(r"[ ']" if grouped[2] else r"\.", "", text)
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number + 0.0 if math.isfinite(number) else None


@dataclass(frozen=True, eq=False)
class NumberField(SeveralValues):
    """The metric counts how many bins of width `step` lie between two values.

    `last_year` is the year in which a date of birth is turned into an age, or the other way.
    """

    step: float = 1.0
    measured: bool = False  # It has fractions, and so is likely to differ a little every time.
    last_year: int = field(default_factory=lambda: datetime.date.today().year)

    kind = "number"
    comparison = NUMBERS
    outcomes = NEARNESS
    is_coarse = True
    mistakes = by_outcome(SLIP=0.06, TWO_SLIPS=0.02, DIFFERENT=0.02)
    separators = re.compile(r"[;|\n]|\s(?i:or|oder|ou)\s")
    hints = re.compile(r"[\[;|\s；｜]")

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        read = cls(sample.column).parse
        if sample.share(lambda value: parse_number(value) is not None or read(value) is not None) < 0.9:
            return False
        fractional = sample.share(lambda value: (parse_number(value) or 0.0) % 1) > 0.3
        return sample.column in _QUANTITIES or birth_part(sample.column) in ("year", "age") or fractional

    @classmethod
    def fit(cls, sample: ColumnSample) -> Self:
        unfitted = cls(sample.column)
        numbers = np.array(
            [n for value in sample.values if (n := unfitted.parse(value)) is not None] or [0.0]
        )
        low, high = np.quantile(numbers, [0.25, 0.75])
        spread = float(high - low or np.ptp(numbers) or 1.0)
        step = 2.0 ** math.floor(math.log2(min(max(spread / _STEPS_IN_MIDDLE_HALF, 1e-300), 1e300)))
        measured = bool((numbers % 1).any())
        return replace(unfitted, step=step if measured else max(step, 1.0), measured=measured)

    @cached_property
    def is_year(self) -> bool:
        """A title such as "years_employed" or "income_per_year" names a quantity, which may be zero."""
        of_quantity = self.name in Titles("per income salary amount age")
        return birth_part(self.name) == "year" or (self.name in _YEARS and not of_quantity)

    def parse(self, text: str) -> float | None:
        number = parse_number(text)
        if not self.is_year:
            return number
        if number is None:  # It may be "about 1984", or a whole date.
            digits = parse_date(plainly(text), "dmy", self.last_year)[:4]
            number = float(digits) if digits.isdigit() else 0
        return None if number in (0, 9999) else number if number % 1 else in_common_era(int(number))

    def clean_value(self, text: str) -> bytes:
        number = self.parse(text)
        if number is None:
            return b""
        return f"{math.floor(min(max(number / self.step, -1e17), 1e17))}:{number:.15g}".encode()

    def chances(self) -> Mapping[Outcome, float]:
        return {**self.mistakes, Outcome.SLIP: 0.6} if self.measured else self.mistakes

    def mistype(self, value: bytes, rng: Random) -> bytes:
        n_steps = rng.choice((-1, 1)) * (rng.choice(_ERRORS) if self.measured else 1)
        return self.clean(repr(float(value.partition(b":")[2]) + n_steps * self.step))

    def invent(self, rng: Random) -> bytes:
        return self.clean(repr(rng.randrange(2 * _STEPS_IN_MIDDLE_HALF) * self.step))

    def years_away(self, value: bytes, other: bytes, n_years: int) -> bytes:
        years = (float(year.partition(b":")[2]) for year in value.split(BETWEEN) if year)
        return joined(self.clean_value(repr(year + n_years)) for year in years)
