"""A cell may hold several values, which are found one by one and given back as they came."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastid
from fastid.fields.kinds import KINDS
from fastid.fields.schema import Schema
from fastid.mapping.reader import Reader
from fastid.sample import make_sample
from fastid.tables import cell_text, read_table, write_table

PHONES = "8593302184", "5024417726"


def cleaned(fields, record):
    """Alone and in a table, which must agree."""
    reader = Reader(fields, list(record), {}, "the table", quiet=True)
    alone = reader.one(reader.cells(record)).row(0)[:-2]
    assert reader.records(read_table([record])).row(0)[:-2] == alone
    return alone


@pytest.mark.parametrize(
    ("kind", "values", "separators"),
    [
        ("phone", ["(859) 330-2184", "+1 502 441 7726"], [";", ", ", "/", "|", " or ", "\n", " "]),
        ("phone", PHONES, [",", " / ", " ", " x12, "]),
        ("email", ["ann@example.org", "Bo.Roe@gmail.com"], [";", ", ", "/", "|", " or ", "\n", " "]),
        ("identifier", ["417-26-3958", "830-51-4627"], [";", ", ", "/", " OR "]),
        ("code", ["40317", "71902"], [";", ",", "/", "\n"]),
        ("address", ["4 Oak St, Apt 3", "19 Fen Lane"], ["; ", "|"]),
        ("date", ["1984-03-07", "1985-03-17"], [";", ", ", " or ", "/"]),
        ("date", ["27/03/1984", "17/03/1985"], [";", ", ", " or "]),
        ("name", ["Roe", "van der Lee"], [";", "|"]),
        ("text", ["Marlow, Upper", "Fen"], [";", " | "]),
        ("category", ["A+", "O-"], [";", "|"]),
        ("number", ["1,5", "180"], [";", " or "]),
        ("point", ["52.5, 13.4", "48.1 11.6"], ["|"]),
    ],
)
def test_every_way_to_give_two_values_gives_both(kind, values, separators):
    fields, values = Schema([KINDS[kind]("f")]), list(values)
    both = b"\x1f".join(fields[0].clean(value).partition(b"\x1e")[0] for value in values)
    lists = [values, (*values, None, values[0]), np.array(values), json.dumps(values), repr(values)]
    for cell in [*lists, *(mark.join(values) for mark in separators)]:
        assert cleaned(fields, {"f": cell}) == [both], cell
    assert cleaned(fields, {"f": [None, float("nan"), ""]}) == [b""]


def test_only_the_first_eight_values_are_kept():
    phones = [5024417700 + n for n in range(12)]
    assert KINDS["phone"]("f").clean(cell_text(phones)).split(b"\x1f") == [b"%d" % n for n in phones[:8]]


@pytest.mark.parametrize("values", [[0.5, 2, 3], [1, 2, 3], list(range(9))])
def test_a_vector_is_one_value(values):
    fields = Schema([KINDS["vector"]("f", np.ones(len(values)))])
    assert cleaned(fields, {"f": values}) == [np.array(values, "<f4").tobytes()]


def test_several_full_names_give_several_parts_and_the_reverse():
    parts = Schema([KINDS["name"]("first_name"), KINDS["name"]("last_name")])
    assert cleaned(parts, {"full_name": ["Ann Roe", "Lee, Ann"]}) == [b"ann", b"roe\x1flee"]
    whole = Schema([KINDS["name"]("full_name")])
    assert cleaned(whole, {"first_name": "Ann", "last_name": ["Roe", "Lee"]}) == [b"ann roe\x1fann lee"]


@pytest.fixture(scope="module")
def index():
    tables = make_sample(people=300)
    index = fastid.Index.build(tables["registry"], trees=0)
    ann = {"first_name": "Ann", "last_name": "Quillon"}
    index.add([ann | {"id": "list", "phone": list(PHONES)}, {"id": "lone", "phone": "555 010 2288"}])
    return index


@pytest.mark.parametrize("name", ["out.parquet", "out.jsonl", "out.csv"])
def test_a_list_comes_back_as_a_list_and_is_found_again(index, tmp_path, name):
    exported = index.export()
    assert exported["phone"].to_pylist()[-2:] == [list(PHONES), ["555 010 2288"]]
    assert exported["last_name"].type == pa.string()
    write_table(exported, path := tmp_path / name)
    if name == "out.parquet":
        assert pq.read_table(path)["phone"][-2].as_py() == list(PHONES)
    elif name == "out.jsonl":
        assert json.loads(path.read_text().splitlines()[-2])["phone"] == list(PHONES)
    else:
        assert read_table(path)["phone"][-1].as_py() == "555 010 2288"
    again = fastid.Index.build(path, model=index.model)
    assert again.export()["phone"] == exported["phone"]
    for phone in PHONES:
        assert again.neighbors({"phone": phone}, k=1)[0].id == "list"
