"""Data frames, Parquet, Excel and dicts give the text that a clean CSV would."""

import gzip
import io
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from fastid.errors import InputError
from fastid.events import listen
from fastid.tables import ReadOptions, cell_text, read_table

TYPED = {
    "id": [7, 9007199254740993],
    "name": ["Zoé", None],
    "born": [date(1984, 3, 7), None],
    "postcode": [4217.0, None],
}
TEXT = {
    "id": ["7", "9007199254740993"],
    "name": ["Zoé", ""],
    "born": ["1984-03-07", ""],
    "postcode": ["4217", ""],
}


def cells(source, **options):
    table = read_table(source, ReadOptions(**options))
    assert set(table.schema.types) <= {pa.string()}
    return {title: [cell or "" for cell in column] for title, column in table.to_pydict().items()}


SOURCES = {
    "dict of lists": lambda: TYPED,
    "list of dicts": lambda: pa.table(TYPED).to_pylist(),
    "generator": lambda: iter(pa.table(TYPED).to_pylist()),
    "arrow": lambda: pa.table(TYPED),
    "arrow batch": lambda: pa.record_batch(TYPED),
    "arrow stream": lambda: pa.table(TYPED).to_reader(1),
    "pandas": lambda: pd.DataFrame(TYPED),
    "pandas nullable": lambda: pd.DataFrame(TYPED).convert_dtypes(),
    "pandas objects": lambda: pd.DataFrame(TYPED, dtype=object),
    "pandas categories": lambda: pd.DataFrame(TYPED).astype({"name": "category", "born": "datetime64[ns]"}),
    "pandas index": lambda: pd.DataFrame(TYPED).set_index("id"),
    "pandas pieces": lambda: pd.concat([pd.DataFrame(TYPED)[:1], pd.DataFrame(TYPED)[1:]]),
    "polars": lambda: pl.DataFrame(TYPED),
    "polars lazy": lambda: pl.LazyFrame(TYPED).with_columns(pl.col("name").cast(pl.Categorical)),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_kind_of_table_gives_the_same_text(kind):
    assert cells(SOURCES[kind]()) == TEXT


@pytest.mark.parametrize("make", [dict, pa.table, pd.DataFrame, pl.DataFrame])
def test_a_table_without_rows_keeps_its_columns(make):
    assert cells(make({"id": [], "name": []})) == {"id": [], "name": []}


def test_missing_values_are_alike_and_surnames_stay():
    missing = [
        None,
        float("nan"),
        np.float32("nan"),
        pd.NA,
        pd.NaT,
        np.datetime64("NaT", "s"),
        Decimal("NaN"),
    ]
    values = [*missing, "Nan", "Null", "Na"]
    for source in ({"x": values}, pd.DataFrame({"x": values}, dtype=object)):
        assert cells(source)["x"] == [""] * len(missing) + ["Nan", "Null", "Na"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1.0, 2.5, float("inf"), float("nan")], pa.float64()),
        ([4217.0, -0.0, float("nan")], pa.float32()),
        ([True, False], pa.bool_()),
        ([2**64 - 1], pa.uint64()),
        ([datetime(1961, 3, 9)], pa.timestamp("ns")),
        ([datetime(1961, 3, 9), datetime(1961, 3, 9, 8, 30)], pa.timestamp("s")),
        ([datetime(1961, 3, 8, 23, tzinfo=UTC)], pa.timestamp("ms", "+01:00")),
        ([date(1961, 3, 9)], pa.date64()),
        ([Decimal("4217.00")], pa.decimal128(8, 2)),
        ([[0.5, None, 2.0]], pa.list_(pa.float64())),
        (["Ann", "Bo"], pa.dictionary(pa.int8(), pa.string())),
        (["Ann"], pa.large_string()),
        (["Ann"], pa.string_view()),
        ([b"Ann", b"\xff"], pa.binary()),
    ],
)
def test_whole_columns_convert_as_their_cells_do(values, kind):
    column = pa.array([None, *values], kind)
    assert cells(pa.table({"x": column}))["x"] == [cell_text(value) for value in column.to_pylist()]


def test_integers_beside_floats_keep_their_digits():
    assert cells(pd.DataFrame({"x": [9007199254740993, 0.5]}, dtype=object))["x"] == [
        "9007199254740993",
        "0.5",
    ]


def test_ids_that_a_float_has_rounded_get_a_warning():
    with pytest.warns(UserWarning, match="'id' .* load them as text"):
        read_table(pd.DataFrame({"id": [9007199254740993, None]}))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"name": "Ann"}, r"\[record\]"),
        ({"a": [1], "b": [1, 2]}, "'a' has 1 values and 'b' has 2"),
        ([{"a": 1}, ["Ann"]], "Row 2"),
        ([{}], "no keys"),
        (5, "type int"),
        (io.StringIO("a,b"), "Pass a path"),
    ],
)
def test_what_is_no_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


def test_parquet_is_known_by_its_content(tmp_path, monkeypatch):
    path = tmp_path / "people.dat"
    pq.write_table(pa.Table.from_pandas(pd.DataFrame(TYPED, index=["x", "y"])), path, row_group_size=1)
    assert cells(path) == TEXT
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(path.read_bytes()))))
    assert cells("-") == TEXT


def test_parquet_with_damaged_text_is_refused(tmp_path):
    path = tmp_path / "people.parquet"
    pq.write_table(pa.table({"name": ["Ingrid"]}), path, compression="none")
    path.write_bytes(path.read_bytes().replace(b"Ingrid", b"Ing\xffid"))
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


@pytest.fixture
def workbook(tmp_path):
    path = tmp_path / "people.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write_column("A1", ["Members", "Printed in May"])
        sheet = book.add_worksheet("People")
        sheet.write("B1", "Members")
        sheet.write_row("B3", ["id", "name", "born", "postcode"])
        sheet.write_row("B4", ["007", "Zoé", date(1961, 3, 9), 4217])
        sheet.write_row("B6", [7, "Null"])
        book.add_worksheet("Other").write_column("A1", ["city", "Oakbury"])
    return path


def test_excel_skips_a_repeated_header_and_warns_of_a_footer(tmp_path):
    header, events = ["id", "name", "fee"], []
    with xlsxwriter.Workbook(tmp_path / "people.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([header, [1, "Ann", 5], header, [2, "Bea", 6], [], ["Total", "", 11]]):
            sheet.write_row(number, 0, row)
    with listen(events.append):
        assert cells(tmp_path / "people.xlsx")["id"] == ["1", "2", "Total"]
    assert [event.kind for event in events] == ["notice", "warning"] and "Row 3 " in events[1].text


def test_excel_gives_the_first_table_below_its_title(workbook):
    events = []
    with listen(events.append):
        table = cells(workbook)
    assert table == {
        "id": ["007", "7"],
        "name": ["Zoé", "Null"],
        "born": ["1961-03-09", ""],
        "postcode": ["4217", ""],
    }
    assert "'People'" in events[0].text and "line 3" in events[1].text


@pytest.mark.parametrize("sheet", ["Other", "other", 3, "3"])
def test_a_sheet_is_chosen_by_name_or_number(workbook, sheet):
    assert cells(workbook, sheet=sheet) == {"city": ["Oakbury"]}


def test_excel_faults_are_explained(workbook, monkeypatch):
    with pytest.raises(InputError, match="'Cover', 'People', 'Other'"):
        cells(workbook, sheet="Absent")
    workbook.write_bytes(workbook.read_bytes()[:300])
    with pytest.raises(InputError, match="as a workbook"):
        cells(workbook)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(InputError, match="extra 'excel'"):
        cells(workbook)


@pytest.mark.parametrize("epoch", [datetime(1899, 12, 30), datetime(1904, 1, 1)])
def test_excel_dates_before_1900_are_read(tmp_path, epoch):
    book, days = openpyxl.Workbook(), [date(1887, 3, 4), datetime(1850, 1, 2, 6, 30), date(1950, 1, 1)]
    book.epoch = epoch
    for row in [("balance", "born", "opens"), *((-7, day, datetime.min.time()) for day in days)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    born = ["1887-03-04", "1850-01-02T06:30:00", "1950-01-01"]
    assert cells(tmp_path / "a.xlsx") == {"balance": ["-7"] * 3, "born": born, "opens": ["00:00:00"] * 3}


def test_a_stray_cell_far_from_the_table_is_refused_but_a_stray_format_is_not(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        for title, content in (("tidy", None), ("stray", "x")):
            sheet = book.add_worksheet(title)
            sheet.write_row(0, 0, ["id", "name", "town"])
            sheet.write_row(1, 0, [1, "Roe", "Yarby"])
            sheet.write("Z1048576", content, book.add_format({"bold": True}))
    with listen(lambda _: None):
        assert cells(path)["name"] == ["Roe"]
    with pytest.raises(InputError, match="only 7 cells, but reaches as far as Z1048576"):
        cells(path, sheet="stray")
