"""Files as other programs save them."""

import gc
import os
import sys
import unicodedata
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from fastid.errors import InputError
from fastid.events import listen, notice
from fastid.fields import folding as cleaning
from fastid.tables import ReadOptions, read_batches, read_table, write_table


def test_a_pandas_index_that_parquet_keeps_as_a_range_is_a_column(tmp_path):
    frame = pd.DataFrame({"name": ["Ann"] * 70_000}, index=pd.RangeIndex(10, 140_010, 2, name="id"))
    frame.to_parquet(tmp_path / "a.parquet")
    ids = [key for part in read_batches(tmp_path / "a.parquet") for key in part["id"].to_pylist()]
    assert ids == list(map(str, frame.index))
    assert read_table(pa.Table.from_pandas(frame.rename_axis(None))).column_names == ["name"]
    with pytest.raises(InputError, match="reset_index"):
        read_table(pa.Table.from_pandas(frame).slice(5))


def test_sparks_timestamps_do_not_wrap_around(tmp_path):
    table = pa.table({"born": [datetime(9999, 12, 31), datetime(1601, 2, 3)]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(tmp_path / "a.parquet")["born"].to_pylist() == ["9999-12-31", "1601-02-03"]


@pytest.mark.parametrize("kind", [pa.timestamp("ms"), pa.timestamp("ms", "Asia/Tokyo"), pa.date32()])
def test_a_time_beyond_the_calendar_is_missing(kind):
    times = pa.array([2**31 - 1 if kind == pa.date32() else 2**62, 1], kind)
    nested = pa.StructArray.from_arrays([times, pa.array(["a", "b"])], ["at", "by"])
    listed = pa.ListArray.from_arrays([0, 2, 2], times)
    far, near = read_table(pa.table({"at": times, "nested": nested, "listed": listed})).to_pylist()
    assert not far["at"] and near["at"].startswith("1970-01-0")
    assert far["nested"] == '{"at": null, "by": "a"}' and far["listed"].startswith('[null, "1970')


def test_a_whole_parquet_file_that_pyarrow_refuses_is_not_called_cut_short(tmp_path, monkeypatch):
    def refuse(*args, **keywords):
        raise OSError("Unknown encoding type.")

    pq.write_table(pa.table({"name": ["Ann"]}), tmp_path / "a.parquet")
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", refuse)
    with pytest.raises(InputError, match="upgrade pyarrow"):
        read_table(tmp_path / "a.parquet")


def test_a_chart_sheet_is_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=People!$A$2:$A$2"})
        book.add_chartsheet("Chart").set_chart(chart)
        book.add_worksheet("People").write_column(0, 0, ["name", "Ann"])
    assert read_table(tmp_path / "a.xlsx").to_pydict() == {"name": ["Ann"]}
    with pytest.raises(InputError, match=r"is a chart.*'People'"):
        read_table(tmp_path / "a.xlsx", ReadOptions(sheet=1))


def test_a_date_cell_that_holds_no_date_names_its_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("People")
        sheet.write(0, 0, "born")
        sheet.write(1, 0, -1e15, book.add_format({"num_format": "yyyy-mm-dd"}))
    with pytest.raises(InputError, match="Sheet 'People'"):
        read_table(tmp_path / "a.xlsx")


def test_a_cells_address_is_guarded_and_an_exponent_is_not(tmp_path):
    cells = ["-E2", "+E1+E2", "-1+e2", "-(E2)", "-1e5", "+1.E-5", "+44 (20) 7946"]
    with pytest.warns(UserWarning, match="4 cells"):
        write_table(pa.table({"id": cells}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[1:] == ["'" + c for c in cells[:4]] + cells[4:]
    assert read_table(tmp_path / "a.csv")["id"].to_pylist() == cells


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_workbook_on_a_full_disk_gives_the_error_alone(tmp_path, monkeypatch):
    later = []
    monkeypatch.setattr(sys, "unraisablehook", later.append)
    (tmp_path / "a.xlsx").symlink_to("/dev/full")
    with pytest.raises(InputError, match="No space left"):
        write_table(pa.table({"id": [str(n**3) for n in range(3000)]}), tmp_path / "a.xlsx")
    gc.collect()
    assert not later


def test_escape_characters_are_spelled_out_in_notices():
    said = []
    with listen(said.append):
        notice("Fields: na\x1b[2Jme\x9b")
    assert said[0].text == r"Fields: na\x1b[2Jme\x9b"


def test_a_long_run_of_accents_is_folded_as_a_short_one_is():
    name = "Zo" + "e" + "\u0301\u0323" * 20_000
    assert cleaning.fold(name) == cleaning.fold(unicodedata.normalize("NFC", name[:9])) == "Zoe"
