"""A date, compared digit by digit. `dates` reads it, keeping the known parts of a partial one."""

from random import Random

from fastid.fields.dates import kind as date
from fastid.fields.dates.parsing import parse_date
from fastid.fields.field import SLIPS, by_outcome
from fastid_ext.compare import DATES, Outcome

NEVER_REAL = ("99991231", "99990101", "99999999", "00010101", "18991230", "19000101")


class DateField(date.DateField):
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

    def clean(self, text: str) -> bytes:
        parsed = parse_date(text, self.order, self.last_year)
        return b"" if parsed in self.placeholders or parsed in NEVER_REAL else parsed.encode()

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
