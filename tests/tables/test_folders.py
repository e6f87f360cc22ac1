"""A folder of files reads as the one table that they make."""

import pyarrow as pa
import pytest

import fastid
from fastid import InputError
from fastid.tables import ReadOptions, read_table, write_table
from fastid.tables.reading import read_typed
from tests.command import run

TABLE = pa.table({"id": ["1", "2", "3", "4"], "name": ["Ines", "Tove", "Ruaridh", "Zoë"]})


def test_parts_of_any_format_and_order_of_columns_stack_by_name(tmp_path):
    write_table(TABLE[3:], tmp_path / "c.jsonl")
    write_table(TABLE[1:3].select(["name", "id"]), tmp_path / "b.snappy.parquet")
    write_table(TABLE[:1], tmp_path / "a.csv.gz")
    for name in ("_SUCCESS", ".a.csv.crc"):
        (tmp_path / name).write_text("x")
    assert read_table(tmp_path) == TABLE


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.csv", "id,town\n5,Leith\n", r"b\.csv and .*a\.csv differ in the columns 'name'.*'town'"),
        ("notes.txt", "id,name\n5,Odo\n", r"notes\.txt in it is no CSV"),
    ],
)
def test_a_file_that_does_not_belong_is_named(tmp_path, name, content, message):
    write_table(TABLE, tmp_path / "a.csv")
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path)


def test_an_empty_folder_is_no_table(tmp_path):
    with pytest.raises(InputError, match="no files"):
        read_table(tmp_path)


def test_numbered_parts_keep_their_order_and_an_empty_one_is_passed_over(tmp_path):
    for row, number in enumerate((0, 2, 10)):
        write_table(TABLE[row : row + 1], tmp_path / f"part.{number}.csv")
    (tmp_path / "part.1.csv").touch()
    (tmp_path / "part.11.json").write_text('{"id": 4, "name": "Zoë"}\n', encoding="utf-8")
    assert read_table(tmp_path) == TABLE


def test_a_parts_titles_may_be_spelled_otherwise(tmp_path):
    write_table(TABLE[:2], tmp_path / "a.csv")
    write_table(TABLE[2:].rename_columns(["ID", "Name"]), tmp_path / "b.csv")
    assert read_table(tmp_path) == TABLE


def test_parts_whose_writer_chose_other_types_keep_a_type_that_suits_all(tmp_path):
    write_table(pa.table({"floor": [1], "note": [None], "zip": [40117]}), tmp_path / "a.parquet")
    write_table(pa.table({"floor": [2.5], "note": ["x"], "zip": ["ZX1"]}), tmp_path / "b.parquet")
    expected = pa.table({"floor": [1, 2.5], "note": [None, "x"], "zip": ["40117", "ZX1"]})
    assert read_typed(tmp_path, ReadOptions(), "") == expected


def test_a_folder_of_parts_is_a_registry_and_gives_its_whole_numbers_back(desk, sample):
    registry = sample["registry"].set_column(0, "id", [list(range(len(sample["registry"])))])
    (desk / "parts").mkdir()
    write_table(registry[:700], "parts/0.parquet")
    write_table(registry[700:], "parts/1.parquet")
    write_table(registry, "whole.parquet")
    parts, whole = (
        run("match", name, "queries.csv", "--model", "model") for name in ("parts", "whole.parquet")
    )
    assert parts.stdout == whole.stdout and parts.stdout.count(",match") > 200
    found = fastid.Index.build("parts", model="model").match(registry[900:901])
    assert found["registry_id"].to_pylist() == [900]
