"""A date, compared digit by digit. It may be partial or approximate, an age, or spread over three columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from fastid.fields.dates.parsing import DateOrder, date_share, infer_order, parse_date
from fastid.fields.dates.spellings import is_epoch_day, is_iso, plainly, years_meant
from fastid.fields.dates.titles import date_from_parts, date_parts, is_of_birth
from fastid.fields.field import Recipe, Sample, weighing_as
from fastid.fields.folding import symbol_table
from fastid.fields.roles import Role
from fastid.fields.several import BETWEEN, SeveralValues, joined
from fastid.fields.titles import Titles
from fastid.fields.v1 import date as v1
from fastid.tables.columns import find_column
from fastid_ext.compare import Outcome
from fastid_ext.text.tidy import PlainCells, Tidier

_TITLES = Titles(
    "date dob birthdate birthday born fecha",
    "geburtsdat naissance nacimiento nascita nascimento datum 生年月日",
)
_ROUND_DAYS = ("0101", "1231", "1111")


class LooseDateField(SeveralValues, v1.DateField):
    n_parts = 3
    fallbacks = weighing_as(PARTS_AGREE=Outcome.START_OF_YEAR)
    separators = re.compile(
        r"[;|\n]|\s(?i:or|oder|ou)\s|(?<=\d{4}-\d\d-\d\d)\s?[,/]\s?(?=\d{4}-)|(?<=[./]\d{4}),\s?(?=\d\d?[./])"
    )
    hints = re.compile(r"[^0-9./-]|[./-]\d{4}/|^\d{4}[/-]\d{4}$|\d/\d{4}-")

    @classmethod
    def values_in(cls, text: str) -> list[str]:
        return [each for value in super().values_in(text) for each in years_meant(value) or [value]]

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        if sample.column in _TITLES:
            return sample.share(lambda value: parse_date(plainly(value), "dmy")) >= 0.6
        some = sample.thinned.values
        # A long number that is no whole day may be anything.
        dates = [value if value.isdigit() and not is_epoch_day(value) else plainly(value) for value in some]
        return date_share(dates) >= 0.8

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        # Only a round day can be a placeholder, so the model never holds one person's date.
        dates: Counter[str] = Counter()
        for value, count in Counter(sample.values).most_common(50):
            for date in {parse_date(plainly(value), order) for order in ("dmy", "mdy")}:
                dates[date] += count
        counts = sorted(dates.values(), reverse=True)
        least = max(5, len(sample.values) / 500, 5 * counts[5] if len(counts) > 5 else 0)
        found = [date for date, count in dates.items() if count >= least and date[4:] in _ROUND_DAYS]
        return cls(sample.column, placeholders=tuple(sorted(found)))

    @classmethod
    def parts_among(cls, titles: Sequence[str]) -> dict[str, tuple[str, ...]]:
        return date_parts(titles)

    def recipe(self, titles: Sequence[str], alone: bool) -> Recipe | None:
        own = tuple(title for part in self.columns if (title := find_column(titles, part)))
        return Recipe(own, date_from_parts) if len(own) == self.n_parts else None

    def usual_role(self) -> Role:
        return Role.BIRTH if is_of_birth(self.name) else Role.NONE

    def order_shown(self, cells: Iterable[str]) -> DateOrder | None:
        values = (value for cell in cells if not is_iso(cell) for value in self.values_in(cell))
        return infer_order(map(plainly, values), self.name)

    def clean(self, text: str) -> bytes:
        return v1.DateField.clean(self, text) if is_iso(text) else super().clean(text)

    def plain_cells(self) -> PlainCells:
        digit = "0123456789"
        tidier = Tidier(symbol_table(dropped="-"), absent=[*self.placeholders, *v1.NEVER_REAL])
        shape = "12", "089", digit, digit, "-", digit, digit, "-", digit, digit, ""
        return PlainCells([shape], [tidier], sizes=range(8, 9), phrase="-00")

    def clean_value(self, text: str) -> bytes:
        return v1.DateField.clean(self, plainly(text))

    def years_away(self, value: bytes, other: bytes, n_years: int) -> bytes:
        moved = super().years_away
        return joined(moved(date, other[:8], n_years) for date in value.split(BETWEEN))
