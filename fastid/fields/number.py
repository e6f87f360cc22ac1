"""A quantity, such as a year or a height: the nearer, the more alike."""

import datetime
import math
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from fastid.fields.dates.parsing import parse_date
from fastid.fields.dates.spellings import in_common_era, plainly
from fastid.fields.dates.titles import birth_part, is_of_birth
from fastid.fields.field import Sample
from fastid.fields.roles import Role
from fastid.fields.several import BETWEEN, SeveralValues, joined
from fastid.fields.titles import Titles
from fastid.fields.v1 import number as v1
from fastid.fields.v1.number import parse_number

__all__ = ["NumberField", "parse_number"]

_QUANTITIES = Titles("year yr yob age height weight income salary amount length latitude longitude lat lon")
_YEARS = Titles("year yr yob jahr annee ano anno jaar")


@dataclass(frozen=True, eq=False)
class NumberField(SeveralValues, v1.NumberField):
    """`last_year` is the year in which a date of birth is turned into an age, or the other way."""

    last_year: int = field(default_factory=lambda: datetime.date.today().year)

    separators = re.compile(r"[;|\n]|\s(?i:or|oder|ou)\s")
    hints = re.compile(r"[\[;|\s；｜]")

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        read = cls(sample.column).parse
        if sample.share(lambda value: parse_number(value) is not None or read(value) is not None) < 0.9:
            return False
        fractional = sample.share(lambda value: (parse_number(value) or 0.0) % 1) > 0.3
        return sample.column in _QUANTITIES or birth_part(sample.column) in ("year", "age") or fractional

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        unfitted = cls(sample.column)
        numbers = np.array(
            [n for value in sample.values if (n := unfitted.parse(value)) is not None] or [0.0]
        )
        low, high = np.quantile(numbers, [0.25, 0.75])
        spread = float(high - low or np.ptp(numbers) or 1.0)
        step = 2.0 ** math.floor(math.log2(min(max(spread / v1.STEPS_IN_MIDDLE_HALF, 1e-300), 1e300)))
        measured = bool((numbers % 1).any())
        return replace(unfitted, step=step if measured else max(step, 1.0), measured=measured)

    @cached_property
    def is_year(self) -> bool:
        """A title such as "years_employed" or "income_per_year" names a quantity, which may be zero."""
        of_quantity = self.name in Titles("per income salary amount age")
        return birth_part(self.name) == "year" or (self.name in _YEARS and not of_quantity)

    def usual_role(self) -> Role:
        return Role.BIRTH if self.is_year and is_of_birth(self.name) else Role.NONE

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
        return b"" if number is None else v1.NumberField.clean(self, repr(number))

    def years_away(self, value: bytes, other: bytes, n_years: int) -> bytes:
        years = (float(year.partition(b":")[2]) for year in value.split(BETWEEN) if year)
        return joined(self.clean_value(repr(year + n_years)) for year in years)
