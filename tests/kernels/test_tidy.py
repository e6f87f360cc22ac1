"""The cleaning kernel, for one value and for a column, equals a plain twin."""

import random
import re
import string

import pyarrow as pa
import pytest

from fastid.fields.folding import symbol_table
from fastid.fields.kinds import KINDS
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import Tidier

PIECES = [
    *"Street street st north n a ab ac b unknown not given NULL null 0 00 12 12.0 .0 1.00 x0".split(),
    *" \t\n\0\x7f-.'`+é",
    "  ",
]
CONTROLS = bytes(range(33))


def tidy(value, symbols, *, words=(), absent=(), absent_as_given=(), numerals=False, unpadded=False):
    value = value.strip(CONTROLS)
    if value.decode() in absent_as_given:
        return b""
    if numerals and re.fullmatch(rb"\d+\.0", value):
        value = value[:-2]
    text = value.translate(symbols).replace(b"\0", b"").decode()
    if unpadded:
        text = text.lstrip("0 ")
    text = " ".join(filter(None, (dict(words).get(word, word) for word in text.split())))
    return b"" if text in absent else text.encode()


def texts(rng, count):
    return ["".join(rng.choices(PIECES, k=rng.choice([0, 1, 1, 2, 3, 8]))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(24))
def test_one_value_and_a_column_equal_the_plain_twin(seed):
    rng = random.Random(seed)
    symbols = symbol_table(
        dropped=rng.choice(["", "'`", string.punctuation + " "]), kept=rng.choice(["", "+-."])
    )
    rules = {
        "words": rng.sample([("street", "st"), ("north", "n"), ("st", "s"), ("ab", "x"), ("ac", "y")], 4),
        "absent": rng.sample(["unknown", "not given", "null", "n", "ab", "ac", "12"], 4),
        "absent_as_given": rng.sample(["NULL", "null", "-", "0"], 2),
        "numerals": seed % 2 == 0,
        "unpadded": seed % 3 == 0,
    }
    tidier, values = Tidier(symbols, **rules), [text.encode() for text in ["not given", *texts(rng, 400)]]
    expected = [tidy(value, symbols, **rules) for value in values]
    assert [tidier.one(value) for value in values] == expected
    column = Records.from_cells(values, 1)
    for rows in slice(None), slice(7, 90), slice(5, 5):
        assert tidier.column(column.span(rows)).column(0) == expected[rows]


@pytest.mark.parametrize("kind", ["name", "text", "code", "category", "number"])
def test_a_field_cleans_a_column_as_it_cleans_each_cell(kind):
    field, cells = KINDS[kind](kind), [None, "李明", "Ｚoë", *texts(random.Random(0), 500)]
    column = pa.chunked_array([pa.array(cells)[:100], pa.array(cells)[100:]])
    assert field.clean_column(column).column(0) == [field.clean(cell or "") for cell in cells]


def test_rules_that_could_overflow_the_output_are_refused():
    with pytest.raises(ValueError, match="must not be longer"):
        Tidier(symbol_table(), words=[("st", "street")])
    with pytest.raises(ValueError, match="every byte"):
        Tidier(b"abc")
