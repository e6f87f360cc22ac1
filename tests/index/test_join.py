"""`join` gives the user's own table back, with the answers beside it."""

from datetime import date, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from fastid import InputError
from fastid.index import batch
from tests.command import rows_of, run


@pytest.fixture(scope="module")
def answers(index, sample):
    return index.match(sample["queries"], side_by_side=True)


@pytest.fixture
def frame(sample):
    frame = sample["queries"].to_pandas().assign(id=range(100, 100 + len(sample["queries"])), status=1.5)
    frame["sex"] = frame["sex"].astype("category")
    return frame


def test_a_pandas_frame_keeps_its_index_order_and_types(index, frame, answers, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_ROWS", 150)
    frame = frame.set_index("id").iloc[::-1]
    joined = index.match(frame, join=True)
    pd.testing.assert_frame_equal(joined[frame.columns], frame)
    added = list(joined.columns[len(frame.columns) :])
    assert added[:4] == ["match_status", "registry_id", "probability", "registry_first_name"]
    assert joined["match_status"].tolist()[::-1] == answers["status"].to_pylist()
    matched = joined["match_status"] == "match"
    assert joined["registry_last_name"].notna().equals(matched) and not matched.all()
    names = pd.Series(answers["registry_last_name"].to_pylist()[::-1], joined.index)
    assert joined["registry_last_name"][matched].tolist() == names[matched].tolist()


@pytest.mark.parametrize("form", [pl.from_pandas, pa.Table.from_pandas, lambda f: iter(f.to_dict("records"))])
def test_other_tables_keep_their_types(index, frame, answers, form):
    joined = index.match(form(frame), join=True)
    assert isinstance(joined, pl.DataFrame if form is pl.from_pandas else pa.Table)
    joined = pa.table(joined)
    assert joined["id"].to_pylist() == frame["id"].tolist() and joined["status"].type == pa.float64()
    assert joined["registry_id"].to_pylist() == answers["registry_id"].to_pylist()


def test_side_by_side_says_whose_record_it_shows(index, sample, answers):
    rows = {(r["status"], r["shown"]) for r in answers.to_pylist() if r["candidate_id"]}
    assert {("match", "matched record"), ("unknown", "rejected candidate")} <= rows
    with pytest.raises(InputError, match="Pass one"):
        index.match(sample["queries"], join=True, side_by_side=True)


def test_a_sheet_comes_back_cell_for_cell(desk, sample, answers):
    titles = [*sample["queries"].column_names, "Paid"]
    paid = [12, 2.5, "waived", True, datetime(2026, 1, 2, 9, 30), "007", ""]
    rows = []
    for at, row in enumerate(sample["queries"].slice(0, 40).to_pylist()):
        born = pd.to_datetime(row["birth_date"], errors="coerce")
        row |= {"id": at, "birth_date": row["birth_date"] if pd.isna(born) else born.date()}
        rows.append([*row.values(), paid[at % len(paid)]])
    with xlsxwriter.Workbook("in.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["Visitors"], titles, *rows[:20], titles, [], *rows[20:]]):
            sheet.write_row(at, 0, row)
    words = ["match", "registry.csv", "in.xlsx", "--model", "model", "--join", "-o"]
    run(*words, "out.xlsx", "--review", "review.csv")
    header, *written = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0).to_python()
    assert header[: len(titles) + 2] == [*titles, "status", "registry_id"] and "explanation" not in header
    assert [row[: len(titles)] for row in written] == rows
    assert [row[len(titles) + 1] or None for row in written] == answers["registry_id"].to_pylist()[:40]
    assert date in {type(row[header.index("registry_birth_date")]) for row in written}
    run(*words, "out.parquet")
    assert pq.read_table("out.parquet")["id"].to_pylist() == list(range(40))
    assert [row["Paid"] for row in rows_of("out.parquet")[:4]] == ["12", "2.5", "waived", "true"]
