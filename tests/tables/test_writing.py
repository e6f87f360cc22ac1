"""What is written reads back the same, runs in no spreadsheet, and appears whole or not at all."""

import contextlib
import csv
import errno
import io
import json
import os
import zipfile

import pyarrow as pa
import pytest

from fastid.errors import InputError
from fastid.events import listen
from fastid.tables import ReadOptions, TableWriter, excel_sink, read_table, write_table

SUFFIXES = [".csv", ".tsv", ".csv.gz", ".jsonl", ".parquet", ".xlsx"]
FORMULAS = ["=1+1", "@SUM(A1)", "+A1", "-2+cmd()", "\t=1", " =1"]
TEXTS = [*FORMULAS, "'=1", "''=1", "'t Hart", "-5", "+44 20 5550", "007", "9007199254740993", "<script>"]
TEXTS += ["<r>x</r>", 'a,"b"\nc', "Zoé 𠮷", "_x0041_", "a\tb", "{=1}"]
TABLE = pa.table({"=id": TEXTS, "probability": [0.1 + 0.2] * len(TEXTS)})


@pytest.fixture(autouse=True)
def events():
    heard = []
    with listen(heard.append):
        yield heard


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_ids_and_probabilities_read_back_exactly(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    with TableWriter(path) as writer:
        for part in (TABLE[:0], TABLE[:3], TABLE[3:]):
            writer.write(part)
    assert read_table(path).to_pydict() == {"=id": TEXTS, "probability": ["0.30000000000000004"] * len(TEXTS)}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_an_empty_result_keeps_its_header(tmp_path, suffix):
    write_table(TABLE[:0], tmp_path / f"out{suffix}")
    assert read_table(tmp_path / f"out{suffix}").to_pydict() == {"=id": [], "probability": []}


def test_csv_guards_formulas_and_says_so(tmp_path, events):
    path = tmp_path / "out.csv"
    write_table(pa.table({"id": [*FORMULAS, "-5"]}), path)
    guarded = [*(f"'{text}" for text in FORMULAS), "-5"]
    assert [row["id"] for row in csv.DictReader(io.StringIO(path.read_text()))] == guarded
    assert events[0].kind == "warning" and "6 cells of 'id'" in events[0].text
    assert read_table(path, ReadOptions(verbatim=True))["id"].to_pylist() == guarded
    write_table(pa.table({"id": ["=1"]}), path, verbatim=True)
    assert path.read_text() == "id\n=1\n"


def test_excel_holds_no_formula(tmp_path):
    write_table(TABLE, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet and "</f>" not in sheet


def test_standard_output_gets_csv(capsys):
    table = pa.table({"id": ["Zoé", None], "n": [None, 2]})
    write_table(table, None)
    with contextlib.redirect_stdout(io.StringIO()) as text_only:
        write_table(table, "-")
    assert capsys.readouterr().out == text_only.getvalue() == "id,n\nZoé,\n,2\n"


def test_json_has_no_nan(tmp_path):
    write_table(pa.table({"x": [float("nan"), float("inf"), 1.5]}), tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["x"] for line in lines] == [None, "inf", 1.5]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_write_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_table(pa.table({"old": ["yes"]}), path)
    old = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), TableWriter(path) as writer:
        writer.write(TABLE)
        raise KeyboardInterrupt
    assert path.read_bytes() == old and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_leaves_no_file(tmp_path, monkeypatch, suffix):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="No space"):
        write_table(TABLE, tmp_path / f"out{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "out.csv"
    path.touch(0o600)
    write_table(TABLE, path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.xls", "format"),
        ("out.db", "format"),
        ("out.xlsx.gz", "format"),
        ("absent/out.csv", "does not exist"),
        ("", "a folder"),
    ],
)
def test_an_impossible_target_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(TABLE, tmp_path / name)


def test_what_excel_cannot_hold_is_refused_not_cut(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="'x', row 1"):
        write_table(pa.table({"x": ["x" * 40_000]}), tmp_path / "out.xlsx")
    monkeypatch.setattr(excel_sink, "_MAX_ROWS", len(TEXTS))
    with pytest.raises(InputError, match="rows"):
        write_table(TABLE, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
