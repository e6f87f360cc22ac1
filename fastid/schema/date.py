"""A date, compared digit by digit. `dates` reads it, keeping the known parts of a partial one."""

import datetime
from collections import Counter
from dataclasses import dataclass, field, replace
from random import Random
from typing import Self

from fastid.schema.dates import date_share, parse_date
from fastid.schema.field import SLIPS, ParsedField, Sample, chances_of
from fastid_ext.compare import DATES, Outcome

_DATE_WORDS = frozenset("date dob birthdate birthday born geburtsdatum naissance nacimiento nascita".split())
_NEVER_REAL = ("99991231", "99990101", "99999999", "00010101", "18991230", "19000101")
_ROUND_DAYS = ("0101", "1231", "1111")


@dataclass(frozen=True, eq=False)
class DateField(ParsedField):
    """`order` reads 07/03/1984. `placeholders` are the dates that this data uses for an unknown one."""

    order: str | None = None
    placeholders: tuple[str, ...] = ()
    # Kept with the model, so that a stored record and a later query read "27" alike.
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
    mistakes = chances_of(SLIP=0.07, TWO_SLIPS=0.02, DIFFERENT=0.02)

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        if sample.words & _DATE_WORDS:
            return sample.share(lambda value: parse_date(value, "dmy")) >= 0.6
        return date_share(sample.values[:: len(sample.values) // 300 + 1]) >= 0.8

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        # Only a round day can be a placeholder, so the model never holds one person's date.
        dates: Counter[str] = Counter()
        for value, count in Counter(sample.values).most_common(50):
            for date in {parse_date(value, "dmy"), parse_date(value, "mdy")}:
                dates[date] += count
        counts = sorted(dates.values(), reverse=True)
        least = max(5, len(sample.values) / 500, 5 * counts[5] if len(counts) > 5 else 0)
        found = [date for date, count in dates.items() if count >= least and date[4:] in _ROUND_DAYS]
        return cls(sample.column, placeholders=tuple(sorted(found)))

    def in_order(self, order: str | None) -> Self:
        return replace(self, order=order)

    def clean(self, text: str) -> bytes:
        parsed = parse_date(text, self.order, self.last_year)
        return b"" if parsed in self.placeholders or parsed in _NEVER_REAL else parsed.encode()

    def mistype(self, value: bytes, rng: Random) -> bytes:
        if rng.random() < 0.15:
            return value[:4] + value[6:] + value[4:6]
        at = rng.choice((2, 3, 3, 5, 6, 7, 7))
        return value[:at] + bytes([rng.choice(b"012" if at == 6 else b"0123456789")]) + value[at + 1 :]

    def invent(self, rng: Random) -> bytes:
        return b"%d%02d%02d" % (rng.randrange(1930, 2020), rng.randint(1, 12), rng.randint(1, 28))

    def years_away(self, value: bytes, other: bytes, n_years: int) -> bytes:
        if not value[:4].isdigit():
            return value
        return b"%04d" % ((int(value[:4]) + n_years) % 10_000) + (other or value)[4:]
