"""Lets a date of birth, its three parts, its year and an age stand in for each other, by their titles."""

import datetime
import re
from collections.abc import Sequence
from functools import partial

from fastid.fields.dates.parsing import parse_date
from fastid.fields.dates.spellings import plainly
from fastid.fields.dates.titles import Part, birth_part, date_from_parts, date_parts
from fastid.fields.field import Recipe
from fastid.fields.folding import fold
from fastid.tables.columns import find_column
from fastid.tables.lists import items_in

_AGE = re.compile(r"\s*(?:(?:~|about|approx|abt|ca?)\.?\s*)?(\d{1,3})(?:[.,]\d+)?\s*([a-z]*)[a-z /.]*")
_OLDEST = 125
_IN_A_YEAR = {"mo": 12, "me": 12, "mt": 12, "we": 52, "wk": 52, "wo": 52, "da": 365, "di": 365, "ta": 365}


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
