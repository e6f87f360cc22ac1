"""Lets a date of birth, its three parts, its year and an age stand in for each other, by their titles."""

import datetime
import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Literal

from fastid.fields.cleaning import fold
from fastid.fields.dates import MONTH_NAMES, parse_date
from fastid.fields.pairing import Recipe
from fastid.fields.spellings import plainly
from fastid.fields.titles import Titles
from fastid.tables.columns import column_key, find_column
from fastid.tables.lists import items_in

Part = Literal["date", "year", "age"]

_BIRTH = (
    "birth|born|brth|dob|bday|bdate|geburts?|geboren|geboorte|naissance|nacimiento|nascita|nascimento|fodelse|"
    "fodsels|urodzenia|narozeni|rozhdeniya|dogum|syntyma|szuletesi|lahir"
)
_OF_BIRTH = Titles(
    "dob yob born geb ddn nac nasc",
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
_FILLER = "(?:patient|person|client|customer|of|de|di|the)*"
_DATE = "date|day|dt|datum|dato|tag|fecha|data|tarihi|tanggal|aika"
_YEAR = "|".join(units.split()[0] for units in _UNITS)
_AGES = "age|alter|edad|idade|eta|leeftijd|alder|wiek|vozrast|yas|umur"
_PARTS: dict[Part, str] = {
    "date": rf"{_FILLER}(?:{_DATE})?{_FILLER}(?:{_BIRTH}|geb|nac)(?:{_DATE})?",
    "year": rf"{_FILLER}(?:yob|byear|jahrgang|(?:{_YEAR}){_FILLER}(?:{_BIRTH})|(?:{_BIRTH}|geb)(?:{_YEAR}))",
    "age": rf"{_FILLER}(?:current)?(?:{_AGES})(?:in)?(?:years|yrs)?",
}
_AGE = re.compile(r"\s*(?:(?:~|about|approx|abt|ca?)\.?\s*)?(\d{1,3})(?:[.,]\d+)?\s*([a-z]*)[a-z /.]*")
_OLDEST = 125
_IN_A_YEAR = {"mo": 12, "me": 12, "mt": 12, "we": 52, "wk": 52, "wo": 52, "da": 365, "di": 365, "ta": 365}


def is_of_birth(title: str) -> bool:
    """Whether a column of dates or years with this title holds the person's own birth."""
    return birth_part(title) in ("date", "year") or (title in _OF_BIRTH and title not in _OF_ANOTHER)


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


def date_recipe(field: str, titles: Sequence[str], own_year: int | None, year: int | None) -> Recipe | None:
    """How the columns give a field that lacks its own. Ages are of `year`, and the field's of `own_year`."""
    wanted, own_year = birth_part(field), own_year or datetime.date.today().year
    year = year or own_year
    if own := find_column(titles, field):
        return (
            Recipe((own,), partial(_aged, own_year - year)) if wanted == "age" and year != own_year else None
        )
    if not wanted and "date" not in field.lower():
        return None
    dates = date_parts(titles)
    if name := find_column(list(dates), "birth_date" if wanted == "date" else field):
        return Recipe(dates[name], date_from_parts)
    parts = {title for each in dates.values() for title in each[1:]}
    given = {birth_part(title): title for title in reversed(titles) if title not in parts}
    for part in (wanted, "date", "year", "age"):
        if wanted and part and part in given:
            if part == wanted and (part != "age" or year == own_year):
                return Recipe((given[part],))
            return Recipe((given[part],), partial(_converted, part, wanted, year, own_year))
    return None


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


def _age_in(text: str) -> int | None:
    found = _AGE.fullmatch(fold(text).lower())
    age = int(found[1]) // _IN_A_YEAR.get(found[2][:2], 1) if found else None
    return age if age is not None and age <= _OLDEST else None


def _aged(n_years: int, text: str) -> str:
    return "; ".join(str(age + n_years) for item in items_in(text) if (age := _age_in(item)) is not None)


def _converted(given: Part, wanted: Part, year: int, own_year: int, text: str) -> str:
    """An age fits two years of birth, and a year of birth two ages."""
    values = []
    for item in (item for each in items_in(text) for item in each.split(";")):
        if given == "age":
            if (age := _age_in(item)) is not None:
                born = year - age
                forms = {
                    "date": f"age {age} in {year}",
                    "year": f"{born}; {born - 1}",
                    "age": str(own_year - born),
                }
                values.append(forms[wanted])
        elif (
            digits := parse_date(plainly(item), "dmy", own_year)[:4]
        ).isdigit() and "1000" < digits < "9999":
            age = own_year - int(digits)
            values.append(f"{age}; {max(age - 1, 0)}" if wanted == "age" else digits)
    return "; ".join(values)
