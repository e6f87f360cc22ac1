"""Reads and cleans values or records as fields do, and pairs each kind with its kernel."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from fastid.api.model import Model, learned_of
from fastid.distances._edits import Edits
from fastid.distances._pairs import ByRows, Measure
from fastid.distances._values import Values
from fastid.errors import InputError
from fastid.fields.kinds import KINDS
from fastid.fields.names.marks import MARKS
from fastid.fields.number import parse_number
from fastid.fields.placeholders import BLANKS
from fastid.fields.point import parse_point
from fastid.fields.roles import Role
from fastid.fields.samples import ColumnSample
from fastid.fields.schema import Schema
from fastid.fields.several import BETWEEN
from fastid.mapping.reader import Reader
from fastid.search.metric import Metric
from fastid.tables import cell_text, name_of, read_table
from fastid.tables.lists import spaced
from fastid.tables.source import Reading, read_options
from fastid.tables.typed import as_text
from fastid_ext.compare import Level
from fastid_ext.compare.paired import euclid_of_pairs
from fastid_ext.compare.points import EARTH_RADIUS_M
from fastid_ext.text.records import Records

Parsed = TypeVar("Parsed")


def of_model(a: Any, b: Any, model: Model, date_order: str | None, threads: int) -> Measure:
    if not isinstance(model, Model):
        raise InputError(
            f"model is of type {type(model).__name__}. Pass a fastid.Model, such as index.model."
        )
    metric, sides = learned_of(model).metric, []
    for name, source in ("a", a), ("b", b):
        sides.append(
            _cleaned(read_table(source, name=name), metric, name_of(source, name), date_order, threads)
        )
    return ByRows(sides[0], sides[1], metric.kernel.distances)


def of_kind(a: Values, b: Values, kind: str, date_order: str | None) -> Measure:
    if kind == "number":
        return ByRows(_numbers(a), _numbers(b), _gaps)
    if kind == "vector":
        return ByRows(*_one_length(_vectors(a), _vectors(b)), euclid_of_pairs)
    if kind == "point":
        return ByRows(_points(a), _points(b), _kilometres)
    # A name is read as a family name, which keeps Baby and John Doe: only a record shows them to be nobody.
    field = KINDS[kind](kind, role=Role.FAMILY_NAME if kind == "name" else Role.NONE)
    if kind == "phone":  # Their countries say which digits are a prefix.
        cells = [cell for side in (a, b) for cell in _as_table(side, kind)[kind][:2000].to_pylist() if cell]
        field = field.fit(ColumnSample(kind, cells))
    metric = Metric.untrained(Schema([field]))
    left, right = (_cleaned(_as_table(side, kind), metric, side.name, date_order, 1) for side in (a, b))
    if kind in ("name", "text", "code"):
        return Edits(_strings(a.name, left), _strings(b.name, right))

    is_text = field.comparison.weighed

    def levels(a: Records, a_rows: np.ndarray, b: Records, b_rows: np.ndarray) -> np.ndarray:
        found = metric.kernel.levels(a, a_rows, b, b_rows)[:, 0]
        found = np.where(found == int(Level.TRANSPOSED), 2, found)
        return np.where(found == int(Level.MISSING), np.nan, found / (int(Level.TOP) if is_text else 1))

    return ByRows(left, right, levels, whole=not is_text)


def _as_table(values: Values, column: str) -> pa.Table:
    if isinstance(values.items, pa.ChunkedArray):
        return read_table(pa.table({column: as_text(values.items)}), name=values.name)
    return read_table({column: values.as_list()}, name=values.name)


def _cleaned(table: pa.Table, metric: Metric, name: str, date_order: str | None, threads: int) -> Records:
    reading = Reading(date_order=date_order)
    read_options(reading)
    reader = Reader(metric.fields, table.column_names, reading, name)
    records = reader.records(table, threads=threads)
    reader.finish()
    return records


def _strings(name: str, cleaned: Records) -> Values:
    """Several values count as the words of one."""
    values = (cell.partition(MARKS)[0].replace(BETWEEN, b" ") for cell in cleaned.column(0))
    return Values(name, [value.decode() or None for value in values])


def _parsed(values: Values, parse: Callable[[str], Parsed | None], wanted: str) -> list[Parsed | None]:
    parsed = []
    for position, text in enumerate(map(spaced, map(cell_text, values.as_list()))):
        parsed.append(parse(text))
        if parsed[-1] is None and text.strip().lower() not in BLANKS:
            raise InputError(
                f"{values.name}[{position}] is not {wanted}. Mend it, or pass None if it is missing."
            )
    return parsed


def _plain(values: Values, ndim: int) -> np.ndarray | None:
    """The values as floats, if they need no parsing. NaN marks a missing one."""
    try:
        array = np.asarray(values.items if not hasattr(values.items, "mask") else values.as_list())
    except ValueError:  # Rows of several lengths
        return None
    if array.ndim != ndim or array.dtype.kind not in "iuf" or np.isinf(array).any():
        return None
    return np.ascontiguousarray(array, np.float64)


def _numbers(values: Values) -> np.ndarray:
    plain = _plain(values, 1)
    return np.array(_parsed(values, parse_number, "a finite number"), np.float64) if plain is None else plain


def _gaps(a: np.ndarray, a_rows: np.ndarray, b: np.ndarray, b_rows: np.ndarray) -> np.ndarray:
    return np.abs(a[a_rows] - b[b_rows])


def _points(values: Values) -> np.ndarray:
    points = _parsed(values, parse_point, "a latitude and a longitude")
    return np.radians([point or (np.nan, np.nan) for point in points]).reshape(-1, 2)


def _kilometres(a: np.ndarray, a_rows: np.ndarray, b: np.ndarray, b_rows: np.ndarray) -> np.ndarray:
    north, east = np.sin((a[a_rows] - b[b_rows]).T / 2) ** 2
    haversine = north + np.cos(a[a_rows, 0]) * np.cos(b[b_rows, 0]) * east
    return 2e-3 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def _vector(text: str) -> np.ndarray | None:
    """Unlike a field, this takes zeros for a point. NaN stays, and makes the vector count as missing."""
    try:
        vector = np.array(re.findall(r"[^\s,;()[\]{}]+", text), np.float64)
    except ValueError:
        return None
    return None if text.strip().lower() in BLANKS or np.isinf(vector).any() or not len(vector) else vector


def _vectors(values: Values) -> np.ndarray:
    """One row a vector. If all are missing, there are no columns."""
    if (plain := _plain(values, 2)) is not None:
        return plain
    vectors = _parsed(values, _vector, "a vector of finite numbers")
    length = next((len(vector) for vector in vectors if vector is not None), 0)
    rows = np.full((len(vectors), length), np.nan)
    for position, vector in enumerate(vectors):
        if vector is not None:
            if len(vector) != length:
                raise _unequal(f"{values.name}[{position}]", len(vector), length)
            rows[position] = vector
    return rows


def _one_length(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not a.shape[1] or not b.shape[1]:
        return np.full((len(a), 1), np.nan), np.full((len(b), 1), np.nan)
    if a.shape[1] != b.shape[1]:
        raise _unequal("Each vector of b", b.shape[1], a.shape[1])
    return a, b


def _unequal(place: str, found: int, wanted: int) -> InputError:
    return InputError(f"{place} has {found} numbers, not {wanted}. Pass vectors of one length.")
