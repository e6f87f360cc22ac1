"""No output takes the place of a file of another format."""

import gzip
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest

from fastid.errors import InputError
from fastid.report.markup import document, write_page
from fastid.tables import write_table
from tests.command import run

TABLE = pa.table({"id": ["1"], "note": ["a,\nb"]})


def save_database(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE patients (id)")


def save_document(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", "")


def test_each_output_replaces_its_own_format_and_no_other(tmp_path, model):
    def table(path):
        write_table(TABLE, path)

    ours = dict.fromkeys(["csv", "jsonl", "parquet", "xlsx"], table)
    ours |= {"html": lambda path: write_page(document("A"), path), "model": model.save}
    theirs = {"db": save_database, "docx": save_document, "pdf": lambda path: path.write_bytes(b"%PDF-1.7\n")}
    theirs["tgz"] = lambda path: path.write_bytes(gzip.compress(b"a.txt" + bytes(600)))
    for held, make in (ours | theirs).items():
        make(original := tmp_path / f"old.{held}")
        for written, write in ours.items():
            (path := tmp_path / f"out.{written}").write_bytes(original.read_bytes())
            if written == held:
                write(path)
                continue
            with pytest.raises(InputError, match="would be lost"):
                write(path)
            assert path.read_bytes() == original.read_bytes()


def test_text_is_replaced_only_if_it_is_a_table(tmp_path):
    for name in ("dump.sql", "notes.txt", "Makefile"):
        (path := tmp_path / name).write_text("-- Names, and dates\nCREATE TABLE patients (id);\nCOMMIT;\n")
        with pytest.raises(InputError, match="other text"):
            write_table(TABLE, path)
        path.write_text("")
        write_table(TABLE, path)
        write_table(TABLE, path)
    for encoding in ("utf-16", "cp1252"):
        (path := tmp_path / "saved.csv").write_text("Zoé's list\nid;name\n1;Zoé\n", encoding)
        write_table(TABLE, path)


@pytest.mark.parametrize("name", ["clinic.db", "clinic"])
@pytest.mark.parametrize(
    "words",
    [
        "match registry.csv queries.csv -o",
        "match registry.csv queries.csv --review",
        "match registry.csv queries.csv --report",
        "match registry.csv queries.csv --save-model",
        "dedupe registry.csv -o",
        "train train.csv -o",
    ],
)
def test_a_command_refuses_a_database_before_any_work(desk, words, name):
    save_database(name)
    before = Path(name).read_bytes()
    assert run(*words.split(), name, status=1).output.startswith("Error: Cannot write")
    assert Path(name).read_bytes() == before
