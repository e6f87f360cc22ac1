"""A date, compared digit by digit. It may be partial or approximate, an age, or spread over three columns."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Self

from fastid.fields.dates.parsing import DateOrder, date_share, infer_order, is_whole, parse_date
from fastid.fields.dates.spellings import days_meant, is_epoch_day, is_iso, plainly, years_meant
from fastid.fields.dates.titles import date_from_parts, date_parts
from fastid.fields.field import SLIPS, Recipe, by_outcome, weighing_as
from fastid.fields.folding import symbol_table
from fastid.fields.samples import ColumnSample
from fastid.fields.several import BETWEEN, SeveralValues, joined
from fastid.fields.titles import Titles
from fastid.tables.columns import find_column
from fastid_ext.compare import DATES, Outcome
from fastid_ext.text.tidy import PlainCells, Tidier

_TITLES = Titles(
    "date dob birthdate birthday born fecha",
    "geburtsdat naissance nacimiento nascita nascimento datum 生年月日",
)
# What programs and wards write for no date. Whoever was born on one loses only that evidence.
_STOCK_DATES = tuple(
    "99991231 99990101 99999999 00010101 17530101 18991230 19000101 19010101 19700101".split()
)
_ROUND_DAYS = ("0101", "1231", "1111")


@dataclass(frozen=True, eq=False)
class DateField(SeveralValues):
    """`order` reads 07/03/1984. `placeholders` are the dates that this data uses for an unknown one."""

    order: str | None = None
    placeholders: tuple[str, ...] = ()
    never_real: tuple[str, ...] = _STOCK_DATES
    # Kept with the model, so that a stored record and a later query read "27", or an age, alike.
    last_year: int = field(default_factory=lambda: datetime.date.today().year)

    kind = "date"
    comparison = DATES
    outcomes = SLIPS | {
        Outcome.DAY_MONTH_SWAPPED: "day and month swapped",
        Outcome.PARTS_AGREE: "the known parts are the same",
        Outcome.START_OF_YEAR: "the same year, and one is 1 January",
        Outcome.YEAR_SLIP: "a slip in the year",
        Outcome.SAME_MONTH: "another day of the same month",
        Outcome.SAME_YEAR: "only the year is the same",
        Outcome.SAME_BIRTHDAY: "the same day in another year",
        Outcome.CLOSE: "different, but close",
        Outcome.NEAR: "different, but not far apart",
    }
    mistakes = by_outcome(SLIP=0.07, TWO_SLIPS=0.02, DIFFERENT=0.02)
    n_parts = 3
    fallbacks = weighing_as(PARTS_AGREE=Outcome.START_OF_YEAR)
    separators = re.compile(
        r"[;|\n]|\s(?i:or|oder|ou)\s|(?<=\d{4}-\d\d-\d\d)\s?[,/]\s?(?=\d{4}-)|(?<=[./]\d{4}),\s?(?=\d\d?[./])"
    )
    hints = re.compile(r"[^0-9./-]|[./-]\d{4}/|^\d{4}[/-]\d{4}$|\d/\d{4}-")

    def values_in(self, text: str) -> list[str]:
        return [each for value in super().values_in(text) for each in years_meant(value) or days_meant(value)]

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        if sample.column in _TITLES:
            return sample.share(lambda value: parse_date(plainly(value), "dmy")) >= 0.6
        some = sample.thinned.values
        # A long number that is no whole day may be anything.
        dates = [value if value.isdigit() and not is_epoch_day(value) else plainly(value) for value in some]
        return date_share(dates) >= 0.8

    @classmethod
    def fit(cls, sample: ColumnSample) -> Self:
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

    def in_order(self, order: str | None) -> Self:
        return replace(self, order=order)

    def order_shown(self, cells: Iterable[str]) -> DateOrder | None:
        values = (value for cell in cells if not is_iso(cell) for value in self.values_in(cell))
        return infer_order(map(plainly, values), self.name)

    def clean(self, text: str) -> bytes:
        return self._parsed(text) if is_iso(text) else super().clean(text)

    def plain_cells(self) -> PlainCells:
        digit = "0123456789"
        tidier = Tidier(symbol_table(dropped="-"), absent=[*self.placeholders, *self.never_real])
        shape = "12", "089", digit, digit, "-", digit, digit, "-", digit, digit, ""
        return PlainCells([shape], [tidier], sizes=range(8, 9), phrase="-00")

    def clean_value(self, text: str) -> bytes:
        return self._parsed(plainly(text))

    def _parsed(self, text: str) -> bytes:
        parsed = parse_date(text, self.order, self.last_year)
        return b"" if parsed in self.placeholders or parsed in self.never_real else parsed.encode()

    def is_partial(self, value: bytes) -> bool:
        return not is_whole(value.decode())

    def mistype(self, value: bytes, rng: Random) -> bytes:
        if rng.random() < 0.15:
            return value[:4] + value[6:] + value[4:6]
        at = rng.choice((2, 3, 3, 5, 6, 7, 7))
        return value[:at] + bytes([rng.choice(b"012" if at == 6 else b"0123456789")]) + value[at + 1 :]

    def invent(self, rng: Random) -> bytes:
        return b"%d%02d%02d" % (rng.randrange(1930, 2020), rng.randint(1, 12), rng.randint(1, 28))

    def years_away(self, value: bytes, other: bytes, n_years: int) -> bytes:
        return joined(
            b"%04d" % ((int(date[:4]) + n_years) % 10_000) + (other[:8] or date)[4:]
            if date[:4].isdigit()
            else date
            for date in value.split(BETWEEN)
        )
