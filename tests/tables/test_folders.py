"""A folder of files reads as the one table that they make."""

import pyarrow as pa
import pytest

from fastid import InputError
from fastid.tables import read_table, write_table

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
