"""Reads dates as people write them, keeping the known parts of partial and impossible ones.

A parsed date is eight characters, YYYYMMDD, with `?` for each digit of an unknown part.
`spellings` brings further spellings to one of these.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from fastid.errors import InputError

DateOrder = Literal["dmy", "mdy"]

_REMEDY = "Pass date_order='dmy' or 'mdy' (--date-order on the command line)."
_YEARS = range(1000, 2101)
_LAST_SERIAL = 73415  # 2100-12-31
MONTH_NAMES = (  # English, French, German, Spanish, Italian, Portuguese, Dutch
    "january janvier januar janner enero gennaio janeiro januari",
    "february fevrier februar febrero febbraio fevereiro februari",
    "march mars marz maerz mrz marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juin juni junio giugno junho",
    "july juillet juli julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october octobre oktober octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december decembre dezember diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: f"{month:02}"
    for month, names in enumerate(MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"  # juin or juillet
}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_JOINING_WORDS = "st nd rd th er o of the de del 年 月 日 년 월 일"
_IDLE_WORDS = {
    *_JOINING_WORDS.split(),
    *(day[:length] for day in _WEEKDAYS.split() for length in range(3, len(day) + 1)),
}
_LONGEST = 80
_TIME = re.compile(
    r"(?:(?<=\d)[t:]|\s(?:at\s)?)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]\.?m\b\.?)?"
    r"\s?(?:z\b|utc|gmt|[a-z]{1,3}[sde]t\b)?\s?(?:[+-]\d\d(?::?\d\d)?)?(?:\s?(?:utc|\[.*\]|\(.*\)))?"
    r"|(?<=\d{8})t\d{4,6}z?$|(?<=\d{4}-\d\d-\d\d)(?:z|[+-]\d\d:\d\d)$"
)
_NUMBER = re.compile(r"(\d+)(?:[.,](\d+))?", re.ASCII)
_TOKEN = re.compile(r"[0-9?]+|[^\W0-9_]+")


class _Parts(NamedTuple):
    """A date whose day and month are `first` and `second`, in an order still open if `needs_order`."""

    year: str
    first: str = "??"
    second: str = "??"
    needs_order: bool = False


def parse_date(text: str, order: str | None, last_year: int | None = None) -> str:
    """`text` as YYYYMMDD with `?` for unknown digits, or "" if it is no date.

    `order` says how to read 07/03/1984. Without one, a value that fits both orders is an error.
    A year of two digits lies in the century up to `last_year`, by default this one.
    """
    if len(text) == 10 and text[4] == "-" == text[7] and "-00" not in text and text[0] != "0":
        digits = text.replace("-", "")
        if len(digits) == 8 and digits.isdigit() and digits.isascii():
            return digits
    parts = _split(text)
    if parts is None:
        return ""
    year, day, month, needs_order = parts
    if needs_order:
        order = order or _only_order(day, month)
        if order == "mdy":
            day, month = month, day
        elif order is None:
            raise InputError(f"A date fits both day/month and month/day. {_REMEDY}")
        elif order != "dmy":
            raise InputError(f"The date order {order!r} is unknown. {_REMEDY}")
    if len(year) == 2:
        last_year = last_year or date.today().year
        year = str(last_year - (last_year - int(year)) % 100)
    parsed = year + month + day
    return "" if parsed == "????????" else parsed


def is_whole(parsed: str) -> bool:
    """Whether a result of `parse_date` is a complete date that the calendar has."""
    if len(parsed) != 8:
        return False
    try:
        date.fromisoformat(parsed)
    except ValueError:
        return False
    return True


def date_share(values: Sequence[str]) -> float:
    """The share of the non-empty `values` that look like full dates.

    Spreadsheet serial numbers do not count: they look just like postcodes.
    """
    filled = [text for value in values if (text := value.strip())]
    return sum(map(_looks_whole, filled)) / len(filled) if filled else 0.0


def infer_order(values: Iterable[str], column: str) -> DateOrder | None:
    """The order of day and month that the values show, or None if none of them needs one."""
    votes: Counter[str | None] = Counter()
    for value in set(values):
        parts = None if value[4:5] == "-" == value[7:8] and value[:4].isdigit() else _split(value)
        if parts is None or not parts.needs_order or parts.first == parts.second:
            continue
        if parts.first > "31" and parts.first.isdigit():
            votes["year first"] += 1
        elif min(parts.first, parts.second) <= "12" or "?" in parts.first + parts.second:
            votes[_only_order(parts.first, parts.second)] += 1
    if votes["year first"] > max(2, votes.total() // 4):
        raise InputError(
            f"The dates in column {column!r} seem to start with a two-digit year. Write the years in full."
        )
    order: DateOrder = "dmy" if votes["dmy"] >= votes["mdy"] else "mdy"
    most, fewest = votes[order], min(votes["dmy"], votes["mdy"])
    # In a real column three dates in five show the order, so a stray few are typos and prove nothing.
    if most > 3 * fewest and 20 * most >= votes[None]:
        return order
    if not votes[None]:
        return None
    if fewest:
        raise InputError(f"Column {column!r} mixes day/month and month/day dates. {_REMEDY}")
    raise InputError(f"The dates in column {column!r} fit both day/month and month/day. {_REMEDY}")


def _looks_whole(text: str) -> bool:
    number = _NUMBER.fullmatch(text)
    if number and len(number[1]) < 7:
        return False
    readings = parse_date(text, "dmy"), parse_date(text, "mdy")
    return any(is_whole(parsed) and int(parsed[:4]) in _YEARS for parsed in readings)


def _only_order(first: str, second: str) -> DateOrder | None:
    if first == second or (first.isdigit() and first > "12"):
        return "dmy"
    return "mdy" if second.isdigit() and second > "12" else None


def _split(text: str) -> _Parts | None:
    text = text.strip()
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        text = "".join(map(_plain, unicodedata.normalize("NFKC", text)))
    text = text.lower()
    if ":" in text or "t" in text or text.endswith("z"):
        text = _TIME.sub(" ", text).strip()
    if (number := _NUMBER.fullmatch(text)) and len(number[1]) > 2:
        digits, fraction = number.groups()
        if fraction is None or not fraction.strip("0") or len(digits) == 5:
            return _split_digits(digits)
    numbers: list[str] = []
    months: list[str] = []
    for token in _TOKEN.findall(text):
        if token[0] in "0123456789?":
            numbers.append(token)
        elif token in _MONTHS:
            months.append(_MONTHS[token])
        elif token in ("xx", "xxxx"):
            numbers.append("?" * len(token))
        elif token not in _IDLE_WORDS:
            return None
    if len(months) > 1 or any(len(number) not in (1, 2, 4) for number in numbers):
        return _split_digits(numbers[0]) if len(numbers) == 1 and text.strip("'") == numbers[0] else None
    return _with_named_month(numbers, months[0]) if months else _from_numbers(numbers)


def _plain(char: str) -> str:
    """`char` without its accent, or as an ASCII digit."""
    if char.isdecimal():
        return str(int(char))
    base = unicodedata.normalize("NFD", char)[0]
    return base if base.isascii() else char


def _split_digits(digits: str) -> _Parts | None:
    if len(digits) == 4 and int(digits) in _YEARS:
        return _Parts(digits)
    if len(digits) in (3, 4, 5):
        if not digits.isdigit() or digits[0] == "0" or int(digits) > _LAST_SERIAL:
            return None
        day = date(1899, 12, 30) + timedelta(int(digits))
        return _Parts(str(day.year), f"{day.day:02}", f"{day.month:02}")
    if len(digits) in (7, 8):  # A spreadsheet drops the zero of 07031984.
        padded = digits.zfill(8)
        low, high = sorted((padded[:2], padded[2:4]))
        # No month is 18, 19 or 20, so this takes no possible YYYYMMDD.
        if padded[4:6] in ("18", "19", "20") and low <= "12" and high <= "31":
            return _Parts(padded[4:], _part(padded[:2]), _part(padded[2:4]), needs_order=True)
    if len(digits) in (8, 12, 14):  # The longer ones end in a time.
        return _Parts(_year(digits[:4]), _part(digits[6:8]), _part(digits[4:6]))
    return None


def _with_named_month(numbers: list[str], month: str) -> _Parts | None:
    if len(numbers) == 1:
        (number,) = numbers
        is_year = len(number) == 4 or (number > "31" and len(number) == 2)
        return _Parts(_year(number), "??", month) if is_year else _Parts("????", _part(number), month)
    if len(numbers) != 2:
        return None
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _Parts(_year(year), _part(day), month) if len(day) <= 2 <= len(year) else None


def _from_numbers(numbers: list[str]) -> _Parts | None:
    match ["Y" if len(number) == 4 else "n" for number in numbers]:
        case ["Y"]:
            return _Parts(_year(numbers[0]))
        case ["Y", "n"]:
            return _Parts(_year(numbers[0]), "??", _part(numbers[1]))
        case ["n", "Y"]:
            return _Parts(_year(numbers[1]), "??", _part(numbers[0]))
        case ["Y", "n", "n"]:
            return _Parts(_year(numbers[0]), _part(numbers[2]), _part(numbers[1]))
        case ["n", "n", _] if len(numbers[2]) > 1:
            first, second = _part(numbers[0]), _part(numbers[1])
            if first == second == "??" and numbers[2] == "00":
                return None
            return _Parts(_year(numbers[2]), first, second, needs_order=True)
    return None


def _part(digits: str) -> str:
    return "??" if "?" in digits or not digits.strip("0") else digits.zfill(2)


def _year(digits: str) -> str:
    return "????" if "?" in digits or digits == "0000" else digits
