"""Lets a date of birth, its three parts, its year and an age stand in for each other, by their titles."""

import datetime
import re
from collections.abc import Sequence
from functools import partial

from fastid.fields.dates.parsing import parse_date
from fastid.fields.dates.spellings import plainly
from fastid.fields.dates.titles import Part, birth_part, date_from_parts, date_parts, is_of_birth
from fastid.fields.field import Recipe
from fastid.fields.folding import fold
from fastid.fields.titles import Titles
from fastid.tables.columns import find_column
from fastid.tables.lists import items_in

_AGE = re.compile(r"\s*(?:(?:~|about|approx|abt|ca?)\.?\s*)?(\d{1,3})(?:[.,]\d+)?\s*([a-z]*)[a-z /.]*")
_OF_A_DAY = Titles("date datum fecha dato", "visitdate admissiondate")
_OLDEST = 125
_IN_A_YEAR = {"mo": 12, "me": 12, "mt": 12, "we": 52, "wk": 52, "wo": 52, "da": 365, "di": 365, "ta": 365}


def date_recipe(field: str, titles: Sequence[str], own_year: int | None, year: int | None) -> Recipe | None:
    """How the columns give a field that lacks its own.

    Their ages are of `year`, or else of this one, and the field's are of `own_year`.
    """
    wanted, this_year = birth_part(field), datetime.date.today().year
    own_year, year = own_year or this_year, year or this_year
    days = [title for title in titles if title in _OF_A_DAY and not is_of_birth(title, anyones=True)]

    def from_ages(column: str, to: Part) -> Recipe:
        if to == "age" and year == own_year and len(days) != 1:
            return Recipe((column,))
        return Recipe((column, *days[: len(days) == 1]), partial(_from_ages, to, year, own_year))

    if own := find_column(titles, field):
        return recipe if wanted == "age" and (recipe := from_ages(own, "age")).make else None
    if not wanted and "date" not in field.lower():
        return None
    dates = date_parts(titles)
    if name := find_column(list(dates), "birth_date" if wanted == "date" else field):
        return Recipe(dates[name], date_from_parts)
    parts = {title for each in dates.values() for title in each[1:]}
    given = {birth_part(title): title for title in reversed(titles) if title not in parts}
    for part in (wanted, "date", "year", "age"):
        if wanted and part and part in given:
            if part == "age":
                return from_ages(given[part], wanted)
            return Recipe((given[part],), None if part == wanted else partial(_from_births, wanted, own_year))
    return None


def _age_in(text: str) -> int | None:
    found = _AGE.fullmatch(fold(text).lower())
    age = int(found[1]) // _IN_A_YEAR.get(found[2][:2], 1) if found else None
    return age if age is not None and age <= _OLDEST else None


def _from_ages(wanted: Part, year: int, own_year: int, text: str, day: str = "") -> str:
    """An age fits two years of birth. Beside a date, such as a visit's, it may as well be of that day."""
    ages = [age for each in items_in(text) for item in each.split(";") if (age := _age_in(item)) is not None]
    years = dict.fromkeys([_year_in(day, year) or year, year])
    forms = {
        "date": [f"age {age} in {at}" for at in years for age in ages],
        "year": [f"{at - age}; {at - age - 1}" for at in years for age in ages],
        "age": [str(own_year - at + age) for at in years for age in ages],
    }
    return "; ".join(forms[wanted])


def _from_births(wanted: Part, own_year: int, text: str) -> str:
    """A year of birth fits two ages."""
    years = filter(None, (_year_in(item, own_year) for each in items_in(text) for item in each.split(";")))
    return "; ".join(
        f"{own_year - born}; {max(own_year - born - 1, 0)}" if wanted == "age" else str(born)
        for born in years
    )


def _year_in(text: str, last_year: int) -> int | None:
    digits = parse_date(plainly(text), "dmy", last_year)[:4]
    return int(digits) if digits.isdigit() and "1000" < digits < "9999" else None
