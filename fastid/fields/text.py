"""Any other words: a street without its numbers, a town, an occupation."""

import string

from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import NO_ADDRESS, NO_CELL, NO_VALUE
from fastid.fields.several import TidiedValues
from fastid.fields.v1 import text as v1
from fastid_ext.text.tidy import PlainCells, Tidier

SHORT_FORMS = dict(pair.split(":") for pair in v1.SHORT_FORMS.split())


class TextField(TidiedValues, v1.TextField):
    tidier = Tidier(
        symbol_table(dropped="'`"),
        words=SHORT_FORMS.items(),
        absent=[*NO_VALUE, *NO_ADDRESS],
        absent_as_given=NO_CELL,
        numerals=True,
    )

    def plain_cells(self) -> PlainCells:
        return PlainCells([[string.ascii_letters + string.digits + " .,'-"]], [self.tidier])
