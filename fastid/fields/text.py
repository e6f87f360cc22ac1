"""Any other words: a street, a town, an occupation."""

from fastid.fields.base import Field
from fastid.fields.cleaning import MISSING_MARKS, MISSING_UNLESS_NAME, MISSING_WORDS, symbol_table
from fastid_ext.features import Style
from fastid_ext.tidy import Tidier

# The usual postal abbreviations, so that writing one out is no difference.
_SHORT_FORMS = (
    "street:st saint:st avenue:ave road:rd lane:ln drive:dr boulevard:blvd court:ct place:pl "
    "square:sq terrace:ter circle:cir crescent:cres highway:hwy parkway:pkwy trail:trl mount:mt fort:ft "
    "apartment:apt suite:ste building:bldg floor:fl north:n south:s east:e west:w northeast:ne northwest:nw "
    "southeast:se southwest:sw strasse:str"
)


class TextField(Field):
    kind = "text"
    style = Style.TEXT
    tidier = Tidier(
        symbol_table(dropped="'`"),
        words=[pair.split(":") for pair in _SHORT_FORMS.split()],
        absent=[*MISSING_WORDS, *MISSING_UNLESS_NAME, "n a"],
        absent_as_given=MISSING_MARKS,
        numerals=True,
    )
