"""fastid.distances for each kind of field, for records under a model, and for the Mahalanobis combination."""

import datetime
import math
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastid.distances import _pairs, cdist, distance, mahalanobis, paired
from fastid.errors import InputError
from fastid.fields.kinds import KINDS
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from tests import reference

FAR = 2**31 - 1
WORDS = [
    "O'Neil",
    "ONEIL",
    "Zoë",
    "zoe",
    "12 High Street",
    "12 high st.",
    "007-12",
    "712",
    "Male",
    "m",
    "unknown",
]
DATES = ["1984-03-07", "1984-07-03", "7 March 1984", "1948-03-17", "1984", "2001-12-30"]


def after_cleaning(kind, measure):
    fields = Schema([KINDS[kind](kind, role=Role.FAMILY_NAME if kind == "name" else Role.NONE)])

    def clean(text):
        fields.complete(cells := [fields[0].clean(text)])
        return cells[0]

    return lambda a, b: measure(clean(a), clean(b)) if clean(a) and clean(b) else math.inf


def least_edits(a, b):
    a, b = (cell.partition(b"\x1e")[0] for cell in (a, b))
    return min(14, *(reference.edit_distance(x, y) for x in a.split(b"\x1f") for y in b.split(b"\x1f")))


def great_circle_km(*places):
    radians = [map(math.radians, place) for place in places]
    axes = [(math.cos(n) * math.cos(e), math.cos(n) * math.sin(e), math.sin(n)) for n, e in radians]
    return 2 * 6371 * math.asin(math.dist(*axes) / 2)


CONTACTS = ["+1 502 441 7726", "5024417762; 8593302184", "ann@example.org", "Anne@Example.org", "Oak Rd 4"]
IN_FLOATS = ("number", "vector", "point")
CASES = {
    **{kind: (WORDS, after_cleaning(kind, reference.edit_distance)) for kind in ("name", "text", "code")},
    **{
        kind: (CONTACTS, after_cleaning(kind, least_edits))
        for kind in ("phone", "email", "identifier", "address")
    },
    "category": (WORDS, after_cleaning("category", lambda a, b: a != b)),
    "date": (DATES, after_cleaning("date", reference.date_distance)),
    "number": ([1.5, -2.0, 3.5, 1e6, 0.0], lambda a, b: abs(a - b)),
    "vector": ([[0.0, 0.0], [3.0, 4.0], [2.0, 0.0], [-1.5, 100.25]], math.dist),
    "point": ([[48.2, 16.4], [48.21, 16.4], [-16.8, 179.9], [-16.8, -179.9]], great_circle_km),
}
CONTAINERS = {
    "list": list,
    "numpy": lambda values: np.fromiter(values, object),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([pa.array(values)[:2], pa.array(values)[2:]]),
    "pandas": pd.Series,
    "polars": pl.Series,
}


def expected(kind, a, b, cutoff):
    found = math.inf if a is None or b is None else CASES[kind][1](a, b)
    if found < math.inf and (cutoff is None or found <= cutoff):
        return found
    return math.inf if kind in IN_FLOATS else FAR if cutoff is None else cutoff + 1


def test_every_kind_of_field_has_a_distance():
    assert set(CASES) | {"words", "organisation"} == set(KINDS)


def test_texts_are_as_far_as_their_words():
    asked = ["Globex Corporation", "corp. GLOBEX", "Globex Marine Corp", "Initech Corp", "unknown"]
    same, moved, longer, other, missing = cdist(["Globex Corp"], asked, kind="organisation")[0]
    assert same == 0 == moved < longer < 0.5 < other <= 1 < missing
    assert distance("steel kettle", "Kettle, steel", kind="words") == 0


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("kind", CASES)
def test_every_call_equals_the_definition(kind, container, monkeypatch):
    monkeypatch.setattr(_pairs, "PAIRS_A_CHUNK", 4)
    a, rtol = [*CASES[kind][0], None], 1e-9 if kind == "point" else 1e-15
    b = random.Random(0).sample(a, len(a))
    for cutoff, threads in (None, 1), (2, 3), (0, 2):
        table = [[expected(kind, x, y, cutoff) for y in b] for x in a]
        options = {"kind": kind, "cutoff": cutoff}
        found = cdist(container(a), container(b)[1:], threads=threads, **options)
        assert found.dtype == (np.float64 if kind in IN_FLOATS else np.int32)
        np.testing.assert_allclose(found, np.array(table, float)[:, 1:], rtol=rtol)
        found = paired(container(a), container(b), threads=threads, **options)
        if isinstance(found, pa.Array):
            assert found.is_null().to_pylist() == [None in pair for pair in zip(a, b, strict=True)]
            found = found.fill_null(expected(kind, None, None, cutoff)).to_numpy()
        np.testing.assert_allclose(found, np.diag(table), rtol=rtol)
        assert distance(a[0], b[0], **options) == found[0]


@pytest.mark.parametrize("kind", CASES)
def test_sides_that_are_empty_or_wholly_missing(kind):
    values = CASES[kind][0][:2]
    assert cdist([], values, kind=kind).shape == (0, 2)
    assert cdist(values, [], kind=kind).shape == (2, 0)
    assert paired([], [], kind=kind).shape == (0,)
    assert (paired([None, math.nan], values, kind=kind) >= FAR).all()


def test_values_are_read_as_people_write_them():
    assert distance("O'Neil", "ONEIL", kind="name") == distance("007-12", 712, kind="code") == 0
    assert paired(["John Doe", "Male"], ["Jon Doe", "Mole"], kind="name").tolist() == [1, 1]
    assert distance(datetime.date(1984, 3, 7), "03/07/1984", kind="date", date_order="mdy") == 0
    assert distance(np.datetime64("1984-03-07"), "03/07/1984", kind="date", date_order="dmy") == 1
    assert paired(["1,5", "1,000", "n/a"], np.array([1, 1, 1]), kind="number").tolist() == [
        0.5,
        999,
        math.inf,
    ]
    assert cdist(np.zeros((1, 2), np.float32), ["3 4", "[6, 8]"], kind="vector").tolist() == [[5, 10]]
    assert paired(np.ma.array([1, 2], mask=[0, 1]), [3, 3], kind="number").tolist() == [2, math.inf]


def test_a_model_gives_the_distances_of_its_search(index, sample):
    queries, registry = sample["queries"][:5], sample["registry"]
    table, ids = cdist(queries, registry, model=index.model, threads=2), registry["id"].to_pylist()
    for query, row in zip(queries.to_pylist(), table, strict=True):
        assert index.neighbors(query, k=5) == [(key, d) for d, key in sorted(zip(row, ids, strict=True))[:5]]
    some = registry[:5]
    assert (
        paired(queries.to_pandas(), some.to_pylist(), model=index.model).tolist() == np.diag(table).tolist()
    )
    assert distance(queries.to_pylist()[0], some.to_pylist()[1], model=index.model) == table[0, 1]
    cutoff = np.sort(table, axis=None)[7]
    cut = cdist(queries, registry, model=index.model, cutoff=cutoff)
    assert np.array_equal(cut, np.where(table <= cutoff, table, np.inf))


@pytest.mark.parametrize("threads", [1, 3])
def test_mahalanobis_equals_the_definition(threads, monkeypatch):
    monkeypatch.setattr(_pairs, "PAIRS_A_CHUNK", 7)
    rng = np.random.default_rng(0)
    parts, factor = rng.integers(0, 4, (60, 3)), rng.normal(size=(3, 3))
    matrix = factor @ factor.T
    plain = [reference.mahalanobis(row, matrix.tolist()) for row in parts.tolist()]
    for given in parts, parts.tolist(), pa.array(parts.tolist()), pa.table(list(parts.T), list("xyz")):
        assert mahalanobis(given, matrix, threads=threads).tolist() == plain
    cut = mahalanobis(parts.reshape(6, 10, 3), matrix, cutoff=plain[0], threads=threads)
    assert cut.shape == (6, 10)
    assert cut.ravel().tolist() == [d if d <= plain[0] else math.inf for d in plain]
    assert mahalanobis([3, 4], np.eye(2)) == 5
    assert mahalanobis([[math.nan, 0], [math.inf, 1], [None, 1]], np.eye(2)).tolist() == [math.inf] * 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paired([1, "Secret"], [1, 2], kind="number"), r"a\[1\] is not a finite number"),
        (lambda: paired([1.0], np.array([np.inf]), kind="number"), r"b\[0\] is not a finite number"),
        (lambda: cdist([[1, 2], [1, 2, 3]], [], kind="vector"), r"a\[1\] has 3 numbers, not 2"),
        (lambda: cdist([[1, 2]], np.ones((1, 3)), kind="vector"), "b has 3 numbers, not 2"),
        (lambda: cdist([[1, 2]], ["Secret"], kind="vector"), r"b\[0\] is not a vector"),
        (lambda: distance("1984-03-07", "03/07/1984", kind="date"), "of b.*date_order"),
        (lambda: distance("1984", "1984", kind="date", date_order="ymd"), "date_order is 'ymd'"),
        (lambda: paired(["Secret"], [], kind="category"), "a has 1 values and b has 0"),
        (lambda: cdist([], [], model="people.model"), "model is of type str"),
        (lambda: cdist([], [], kind="date", model=object()), "not both"),
        (lambda: mahalanobis([[1, 2]], np.eye(3)), r"shape \(1, 2\).*square"),
        (lambda: mahalanobis([["Secret"]], [[1]]), "distance_vectors is not a block of numbers"),
        (lambda: mahalanobis([[1, 2]], [[1, 2], [2, 1]]), "not positive semi-definite"),
        (lambda: mahalanobis([[1]], [[1]], cutoff=-1), "cutoff is -1"),
    ],
)
def test_bad_input_is_named_without_its_data(call, message):
    with pytest.raises(InputError, match=message) as raised:
        call()
    assert "Secret" not in str(raised.value)


@pytest.mark.parametrize("width", [1, 128, 129, 600])
def test_mahalanobis_takes_more_distances_than_a_model_has_fields(width):
    rng = np.random.default_rng(width)
    parts, root = rng.random((3, width)), rng.normal(size=(width, width))
    assert mahalanobis(parts, root @ root.T) == pytest.approx(np.linalg.norm(parts @ root, axis=1))
