"""What a date is in every version: a field that needs to be told the order of day and month."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from fastid.fields.dates.parsing import DateOrder, infer_order
from fastid.fields.field import ParsedField


@dataclass(frozen=True, eq=False)
class DateField(ParsedField):
    """`order` reads 07/03/1984. `placeholders` are the dates that this data uses for an unknown one."""

    order: str | None = None
    placeholders: tuple[str, ...] = ()
    # Kept with the model, so that a stored record and a later query read "27", or an age, alike.
    last_year: int = field(default_factory=lambda: datetime.date.today().year)

    def in_order(self, order: str | None) -> Self:
        return replace(self, order=order)

    def order_shown(self, cells: Iterable[str]) -> DateOrder | None:
        return infer_order(cells, self.name)
