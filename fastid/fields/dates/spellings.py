"""Rewrites the looser ways to give a date as ones that `dates` reads."""

import re
from datetime import date, timedelta
from functools import lru_cache

from fastid.fields.dates.parsing import MONTH_NAMES, is_whole, parse_date
from fastid.fields.folding import fold

_BUDDHIST_YEARS, _BUDDHIST_OFFSET = range(2400, 2644), 543
_LONGEST = 80
_ABOUT = re.compile(
    r"^(?:~+|(?:abt|about|around|approx[a-z]*|aprox[a-z]*|circa|cir|ca|c|est|estimated|cal|um|etwa|vers|env|environ"
    r"|hacia|cerca de|omstreeks|okolo|ok)(?![a-z])\.?)\s*"
    r"|\s*(?:\(?\b(?:approx|est|estimated|circa|ca)\b\.?\)?|(?<=\d{4})\s?\(?[?~]\)?)$"
)
_BUDDHIST = re.compile(
    r"(?<![\d.:+])2[4-6]\d\d(?!\d)|(?<=\d\.)2[4-6]\d\d$|^2[4-6]\d\d(?=[01]\d[0-3]\d$)|(?<=^[0-3]\d[01]\d)2[4-6]\d\d$"
)
_ERA = re.compile(r"พ\.?\s?ศ\.?|\bb\.?e\b\.?")
_THAI_MONTHS = (
    "มกราคม ม.ค.,กุมภาพันธ์ ก.พ.,มีนาคม มี.ค.,เมษายน เม.ย.,พฤษภาคม พ.ค.,มิถุนายน มิ.ย.,กรกฎาคม ก.ค.,สิงหาคม ส.ค.,"
    "กันยายน ก.ย.,ตุลาคม ต.ค.,พฤศจิกายน พ.ย.,ธันวาคม ธ.ค."
).split(",")
_MONTHS = {name: names.split()[0] for names in MONTH_NAMES for name in names.split()}
_WORD = re.compile(r"[^\W\d_]{4,}")
_EPOCH = re.compile(r"(?:/date\()?(-?\d{1,19})(?:\.0+)?(?:[+-]\d{4})?(?:\)/)?")
_DAY_S = 86_400
_AGE = re.compile(r"age (\d{1,3}) in (\d{4})")
_SPAN = re.compile(r"(?:bet\.?|between)?\s*(\d{4})\s*(?:-|/|to|and)\s*(\d{4})")
_NO_YEAR = re.compile(r"^--([01]\d)-?([0-3]\d)$")  # as in a vCard
_ZONED_STAMP = re.compile(r"^(\d{8})(?:\d\d){0,3}(?:\.\d{1,4})?[+-]\d{4}$")  # as in HL7
_LATE_IN_UTC = re.compile(
    r"(?i)(\d{4}-\d\d-\d\d)[t ](?:1[1-9]|2[0-3]):(?:00|15|30)(?::00(?:\.0+)?)? ?(?:z|utc|\+00(?::?00)?)"
)
_WIDEST_SPAN = 5
_LEAST_LIKENESS = 0.75


def is_iso(text: str) -> bool:
    return len(text) == 10 and text[4] == "-" == text[7] and "0" <= text[:2] < "24"


def plainly(text: str) -> str:
    """One date without words such as "about", in the common era, with its month spelled right."""
    if is_iso(text) or len(text) > _LONGEST:
        return text
    text = text.strip().lower()
    if not text.isascii():
        for thai, names in zip(_THAI_MONTHS, MONTH_NAMES, strict=True):
            for name in thai.split():
                text = text.replace(name, f" {names[:3]} ")
        text = "".join(fold(char) if char.isdecimal() or char in "～≈" else char for char in text)
    text = _ABOUT.sub("", _ERA.sub("", text).strip())
    text = _ZONED_STAMP.sub(r"\1", _NO_YEAR.sub(r"0000-\1-\2", text))
    if (epoch := _EPOCH.fullmatch(text)) and (day := _day_since_1970(epoch[1])):
        return day
    text = _BUDDHIST.sub(lambda found: str(in_common_era(int(found[0]))), text)
    return text if parse_date(text, "dmy") else _WORD.sub(lambda found: _month_meant(found[0]), text)


def in_common_era(year: int) -> int:
    return year - _BUDDHIST_OFFSET if year in _BUDDHIST_YEARS else year


def years_meant(text: str) -> list[str]:
    """The years of a short span such as "1980-1982", or the two in which someone of an age was born."""
    text = text.strip().lower()
    if age := _AGE.fullmatch(text):
        return [str(int(age[2]) - int(age[1]) - before) for before in (0, 1)]
    if (span := _SPAN.fullmatch(text)) and 0 <= int(span[2]) - int(span[1]) < _WIDEST_SPAN:
        return [str(year) for year in range(int(span[1]), int(span[2]) + 1)]
    return []


def days_meant(text: str) -> list[str]:
    """A round time late in a day of UTC may be that day's, or the next day's midnight further east."""
    if (
        (late := _LATE_IN_UTC.fullmatch(text.strip()))
        and is_whole(late[1].replace("-", ""))
        and late[1] < "9999"
    ):
        return [late[1], (date.fromisoformat(late[1]) + timedelta(1)).isoformat()]
    return [text]


def is_epoch_day(digits: str) -> bool:
    return digits.isascii() and 8 < len(digits) < 20 and int(digits) % (1000 * _DAY_S) == 0


def _day_since_1970(digits: str) -> str | None:
    """Reads seconds, or their thousandths, millionths or billionths. None for any other number."""
    count = int(digits)
    is_day = count and count % (1000 * _DAY_S) == 0
    if not is_day and (abs(count) < 10**8 or _is_stamp(digits)):
        return None
    # Milliseconds are small only within weeks of 1970, and then they are whole hours.
    is_seconds = abs(count) < 5e9 and not is_day and (count % _DAY_S == 0 or count % 3_600_000)
    seconds = (
        count
        if is_seconds
        else next(count // unit for unit in (10**3, 10**6, 10**9, 10**12) if abs(count // unit) < 1e10)
    )
    days, rest_s = divmod(seconds, _DAY_S)
    # Midnight in a zone east of Greenwich is a round time of the day before.
    is_midnight = rest_s % 1800 == 0 and rest_s > _DAY_S // 2
    return (date(1970, 1, 1) + timedelta(days + is_midnight)).isoformat()


def _is_stamp(digits: str) -> bool:
    """As 198403071530 is."""
    return (
        len(digits) in (12, 14)
        and "18" <= digits[:2] <= "20"
        and is_whole(digits[:8])
        and digits[8:10] < "24"
    )


@lru_cache(maxsize=1024)
def _month_meant(word: str) -> str:
    """The one month whose name is nearest, if it is near."""
    from difflib import SequenceMatcher

    plain = fold(word)
    likeness = {month: 0.0 for month in _MONTHS.values()}
    for name, month in _MONTHS.items():
        if 2 * sum(map(plain.__contains__, name)) >= _LEAST_LIKENESS * (len(name) + len(plain)):
            ratio = 0.9 if sorted(name) == sorted(plain) else SequenceMatcher(None, plain, name).ratio()
            likeness[month] = max(likeness[month], ratio)
    *_, second, best = sorted(likeness, key=likeness.__getitem__)
    return best if likeness[best] >= _LEAST_LIKENESS and likeness[best] > likeness[second] else word
