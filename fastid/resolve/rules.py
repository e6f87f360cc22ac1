"""The rules that the records of one person must keep to, each as bounds that two clusters must not cross."""

import re
from itertools import combinations

import numpy as np
import pyarrow as pa

from fastid.fields.bytewise import holding
from fastid.fields.cells import as_records, distinct_cells, replaced
from fastid.fields.dates.kind import DateField
from fastid.fields.dates.parsing import is_whole, parse_date
from fastid.fields.folding import fold
from fastid.fields.names.marks import MARKS
from fastid.fields.number import parse_number
from fastid.fields.placeholders import says_nothing
from fastid.fields.records import ID, column_of
from fastid.fields.schema import Schema
from fastid.resolve.constraints import Bounds
from fastid.resolve.groups import first_equal
from fastid.store.ledger import Rules
from fastid.store.raw import column_or_nulls
from fastid_ext.text.records import Records


def wordings(rules: Rules) -> list[str]:
    """What each column of `bounds_of` stands for."""
    return [
        *(f"{name!r} must agree" for name in rules.must_agree),
        *(f"a person has one record of {source!r}" for source in rules.one_per),
        *(f"{first!r} is not after {second!r}" for first, second in _ordered_pairs(rules)),
    ]


def raw_columns(rules: Rules, fields: Schema) -> list[str]:
    """Those that the rules read as they were given, since no field holds them in a form that serves."""
    dates = [field.name for field in fields if isinstance(field, DateField)]
    ordered = [name for order in rules.in_order for name in order if name not in dates]
    return list(dict.fromkeys([*(name for name in rules.must_agree if name not in fields.names), *ordered]))


def bounds_of(rules: Rules, fields: Schema, records: Records, raw: pa.Table) -> Bounds:
    """`raw` holds the same rows, if there are `raw_columns`. A missing value breaks no rule."""

    def values(name: str) -> Records:
        if name in fields.names:
            cells = column_of(records, at := fields.names.index(name))
            if fields[at].comparison.has_axes or not len(marked := np.flatnonzero(holding(cells, MARKS))):
                return cells
            return replaced(cells, marked, cells, lambda cell: cell.encode().partition(MARKS)[0])
        return plain_values(column_or_nulls(raw, name))

    def span(name: str) -> np.ndarray:
        if any(field.name == name and isinstance(field, DateField) for field in fields):
            firsts, positions = np.unique(first_equal(cells := values(name)), return_inverse=True)
            dates = [re.findall(r"[\d?]{8}", cell.decode()) for cell in cells.take(firsts).column(0)]
            return np.array(list(map(_date_span, dates))).reshape(-1, 2)[positions].T
        texts, positions = distinct_cells(as_records(column_or_nulls(raw, name)))
        return np.array(list(map(span_of, texts))).reshape(-1, 2)[positions].T

    columns = [agreeing(values(name)) for name in rules.must_agree]
    ids = records.column(ID) if rules.one_per else []
    for prefix in (f"{source}:".encode() for source in rules.one_per):
        of_source = np.array([key.startswith(prefix) for key in ids], bool)
        columns.append((np.where(of_source, 1, -np.inf), np.where(of_source, 0, np.inf)))
    columns += [(span(first)[0], span(second)[1]) for first, second in _ordered_pairs(rules)]
    return Bounds.of(columns, len(records))


def plain_values(column: pa.ChunkedArray) -> Records:
    """A column that is no field, without case, accents, spare spaces and the usual marks of no value."""
    cells, positions = distinct_cells(as_records(column))
    tidy = [b"" if says_nothing(cell) else " ".join(fold(cell).lower().split()).encode() for cell in cells]
    return Records.from_cells(tidy, 1).take(positions)


def agreeing(values: Records) -> tuple[np.ndarray, np.ndarray]:
    """The floors and ceilings under which two different values cross."""
    codes, present = first_equal(values), values.sizes()[:, 0] > 0
    return np.where(present, codes, -np.inf), np.where(present, codes, np.inf)


def _ordered_pairs(rules: Rules) -> list[tuple[str, str]]:
    return [pair for order in rules.in_order for pair in combinations(order, 2)]


def span_of(cell: str, order: str | None = None) -> tuple[float, float]:
    """The least and the most that a cell may mean. With no `order`, a date that fits two may be either."""
    number, dates = parse_number(cell), []
    if number is None or 1000 <= number < 3000 or 10**7 <= number < 3 * 10**7:  # a year, or 19840307
        dates = [
            date
            for each in ([order] if order else ["dmy", "mdy"])
            if (date := parse_date(cell.strip(), each))
        ]
    if number is not None and not dates:
        return number, number
    return _date_span(list(filter(is_whole, dates)) or dates)


def _date_span(dates: list[str]) -> tuple[float, float]:
    """A partial date may be any day that fits it."""
    least = min((float(date.replace("?", "0")) for date in dates), default=-np.inf)
    return least, max((float(date.replace("?", "9")) for date in dates), default=np.inf)
