"""A clerk's marks are read in the main languages, and a workbook offers them in a drop-down."""

import re
from zipfile import ZipFile

import pyarrow as pa
import pytest

from fastid import InputError
from fastid.tables import write_table
from fastid.tables.marks import read_marks


def test_marks_in_many_languages():
    yes = ["Ja", " OUI ", "sí", "si", "Sim", "Да", "ΝΑΙ", "是", "はい", "네", "ＹＥＳ", "WAHR", "1,0", "x"]
    no = ["nein", "Non", "NÃO", "nao", "нет", "ΟΧΙ", "HAYIR", "否", "नहीं", "لا", "FAUX", "-1"]
    rows, same = read_marks(pa.table({"Same": ["", None, "?", "Unsure", *yes, *no]}), "marks")
    assert rows.tolist() == list(range(4, 4 + len(yes) + len(no)))
    assert same.tolist() == [True] * len(yes) + [False] * len(no)


@pytest.mark.parametrize("mark", ["yes?", "2", "Ann Lee"])
def test_an_unknown_mark_is_refused_by_row(mark):
    with pytest.raises(InputError, match="Row 2 of marks has an unknown mark in the column 'same'") as error:
        read_marks(pa.table({"same": ["ja", mark]}), "marks")
    assert "Ann" not in str(error.value)


@pytest.mark.parametrize(("title", "ranges"), [("same", ["B2:B4"]), ("other", [])])
def test_a_workbook_has_a_drop_down_under_same(tmp_path, title, ranges):
    write_table(pa.table({"id": list("abc"), title: [""] * 3}), tmp_path / "pairs.xlsx")
    with ZipFile(tmp_path / "pairs.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert re.findall(r'<dataValidation type="list"[^>]* sqref="(.*?)"><formula1>"yes,no', sheet) == ranges


def test_a_review_file_that_cannot_be_written_is_refused_before_the_match(index, sample):
    with pytest.raises(InputError, match="in that format"):
        index.match_batches(sample["queries"], review="review.ods")
