"""Tells by their titles which columns hold a birth, and which hold the three parts of one date."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from fastid.fields.dates.parsing import MONTH_NAMES, parse_date
from fastid.fields.dates.spellings import plainly
from fastid.fields.folding import fold
from fastid.fields.titles import Titles
from fastid.tables.columns import column_key

Part = Literal["date", "year", "age"]

_BIRTH = (
    "birth|born|brth|dob|bday|bdate|geburts?|geboren|geboorte|naissance|nacimiento|nascita|nascimento|fodelse|"
    "fodsels|urodzenia|narozeni|rozhdeniya|dogum|syntyma|szuletesi|lahir"
)
_OF_BIRTH = Titles(
    "dob yob born brth bday geb ddn nac nasc",
    "birth geburt geboren geboorte naiss nacim nascit nascim fodel fodsel urodz narozen rozhden dogum syntym "
    "szulet lahir 生年 出生 생년 ميلاد เกิด",
)
_OF_ANOTHER = Titles(
    "mother mothers father fathers spouse partner parent guardian mutter vater mere pere madre padre"
)
_IN_OTHER_SCRIPTS: dict[Part, str] = {
    "date": "生年月日|出生日期|생년월일|วันเกิด",
    "year": "生年|出生年份",
    "age": "年齢|年龄|나이|อายุ",
}
_UNITS = (
    "year month day,yr mo dy,yr mon day,yyyy mm dd,yy mm dd,y m d,jahr monat tag,annee mois jour,ano mes dia,"
    "anio mes dia,anno mese giorno,jaar maand dag,rok miesiac dzien,god mesyats den"
).split(",")
_IDLE = "(?:patient|person|client|customer|of|de|di|the)*"
_DATE = "date|day|dt|datum|dato|tag|fecha|data|tarihi|tanggal|aika"
_YEAR = "|".join(units.split()[0] for units in _UNITS)
_AGES = "age|alter|edad|idade|eta|leeftijd|alder|wiek|vozrast|yas|umur"
_PARTS: dict[Part, str] = {
    "date": rf"{_IDLE}(?:{_DATE})?{_IDLE}(?:{_BIRTH}|geb|nac)(?:{_DATE})?",
    "year": rf"{_IDLE}(?:yob|byear|jahrgang|(?:{_YEAR}){_IDLE}(?:{_BIRTH})|(?:{_BIRTH}|geb)(?:{_YEAR}))",
    "age": rf"{_IDLE}(?:current)?(?:{_AGES})(?:in)?(?:years|yrs)?",
}


def is_of_birth(title: str, *, anyones: bool = False) -> bool:
    """Whether a column of dates or years with this title holds the person's own birth."""
    is_own = anyones or title not in _OF_ANOTHER
    return birth_part(title) in ("date", "year") or (title in _OF_BIRTH and is_own)


@lru_cache(maxsize=4096)
def birth_part(title: str) -> Part | None:
    """What a column with this title says of when the person was born, if that is all it says."""
    title, key = str(title).strip(), column_key(fold(str(title)))
    fits = (
        part
        for part in _PARTS
        if re.fullmatch(_PARTS[part], key) or re.fullmatch(_IN_OTHER_SCRIPTS[part], title)
    )
    return next(fits, None)


def date_parts(titles: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The titles of a year, a month and a day that belong together, by a name for their date."""
    by_key, found = {column_key(fold(title)): title for title in titles}, dict[str, tuple[str, ...]]()
    for key, title in by_key.items():
        for year, month, day in map(str.split, _UNITS):
            for before, unit, after in (key.partition(year), key.rpartition(year)):
                if unit and before + month + after in by_key and before + day + after in by_key:
                    name = (
                        "birth_date" if birth_part(title) else "_".join(filter(None, (before, "date", after)))
                    )
                    found[name] = title, by_key[before + month + after], by_key[before + day + after]
    return found


def date_from_parts(year: str, month: str, day: str) -> str:
    """In a spelling that needs no order of day and month."""
    year, month, day = (fold(part).strip().removesuffix(".0") for part in (year, month, day))
    if month.isdigit():
        month = MONTH_NAMES[int(month) - 1][:3] if len(month) < 3 and 1 <= int(month) <= 12 else ""
    elif not parse_date(plainly(f"{month} 2000"), None)[4:6].isdigit():
        month = ""
    day = day if day.isdigit() and len(day) < 3 and int(day) < 32 else "0"
    year = year.zfill(2) if year.isdigit() and year not in ("0", "9999") else "0000"
    return f"{day} {month} {year}" if month else year if len(year) == 4 and year != "0000" else ""
