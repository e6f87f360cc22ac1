"""Databases give the text that a clean CSV would. FASTID_TEST_POSTGRES is the address of a server to try."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import pytest

from fastid.errors import InputError
from fastid.tables import ReadOptions, name_of, read_table
from tests.command import rows_of, run

SERVER = os.environ.get("FASTID_TEST_POSTGRES", "")
needs_server = pytest.mark.skipif(not SERVER, reason="FASTID_TEST_POSTGRES names no server")


def cells(source, sql=None):
    columns = read_table(source, ReadOptions(sql=sql)).to_pydict()
    return {title: [cell or "" for cell in column] for title, column in columns.items()}


def save(path, **tables):
    with closing(sqlite3.connect(path)) as database, database:
        for name, rows in tables.items():
            database.execute(f'CREATE TABLE "{name}" ({", ".join(rows[0])})')
            slots = ", ".join("?" * len(rows[0]))
            database.executemany(f'INSERT INTO "{name}" VALUES ({slots})', [[*r.values()] for r in rows])
    return path


def test_a_duckdb_relation_and_its_cursor_are_tables():
    query = "SELECT 7 AS id, 'Zoé' AS type, DATE '1984-03-07' AS born, NULL AS dtype"
    expected = {"id": ["7"], "type": ["Zoé"], "born": ["1984-03-07"], "dtype": [""]}
    with duckdb.connect() as database:
        assert cells(database.sql(query)) == cells(database.execute(query)) == expected


@pytest.mark.parametrize("factory", [None, sqlite3.Row, lambda _, row: dict(zip("ab", row, strict=True))])
def test_a_cursor_is_read_to_its_end(tmp_path, factory):
    path = save(tmp_path / "a.db", people=[{"id": n, "zip": 4217.0} for n in range(5000)])
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = factory
        read = cells(database.execute("SELECT * FROM people"))
        assert read == {"id": list(map(str, range(5000))), "zip": ["4217"] * 5000}
        assert cells(database.execute("SELECT * FROM people WHERE 0")) == {"id": [], "zip": []}
        with pytest.raises(InputError, match="SELECT"):
            cells(database.cursor())


def test_a_sqlite_column_may_change_its_type_late(tmp_path):
    rows = [{"zip": 4217, "note": None}] * 3000 + [{"zip": "SW1A", "note": "moved"}]
    read = cells(save(tmp_path / "a b?#.db", people=rows))
    assert read == {"zip": ["4217"] * 3000 + ["SW1A"], "note": [""] * 3000 + ["moved"]}


def test_a_sqlite_file_gives_the_table_or_query_asked_for_and_stays_as_it_is(tmp_path, monkeypatch):
    path = save(tmp_path / "a.db", **{"Old people": [{"id": 1}], "visits": [{"id": 2}, {"id": 3}]})
    before = path.read_bytes()
    assert cells(path, "old people") == {"id": ["1"]}
    assert cells(path, "select id from visits where id > 2;") == {"id": ["3"]}
    for sql, said in [
        (None, "'Old people', 'visits'"),
        ("vists", "no table 'vists'"),
        ("select nothing_here from visits", "no such column"),
        ("delete from visits returning id", "Cannot read"),
    ]:
        with pytest.raises(InputError, match=said):
            cells(path, sql)
    assert path.read_bytes() == before
    monkeypatch.setitem(sys.modules, "adbc_driver_sqlite.dbapi", None)
    with pytest.raises(InputError, match=r"\.\[sql\]"):
        cells(path, "visits")


def test_the_command_matches_two_tables_of_one_file(desk, sample):
    save("a.db", people=sample["registry"].to_pylist(), visits=sample["queries"].to_pylist())
    query = "select * from visits where id != 'a:b'"
    run(
        "match", "a.db", "a.db", "--sql", query, "--sql", "registry:people", "--model", "model", "-o", "a.csv"
    )
    run("match", "registry.csv", "queries.csv", "--model", "model", "-o", "b.csv")
    assert rows_of("a.csv") == rows_of("b.csv")


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://clerk:Hunter2@/clinic?host={folder}",
        "postgresql://clerk:Hunter2%zz@/clinic?host={folder}",
        "postgresql:///clinic?host={folder}&password=Hunter2%",
        "mysql://clerk:Hunter2@/clinic",
    ],
)
@pytest.mark.parametrize("words", [["match", "registry.csv"], ["build", "-o", "new"], ["dedupe"]])
def test_no_message_shows_a_password(desk, address, words):
    said = run(*words, address.format(folder=desk), status=1).output
    assert "Cannot read" in said and "Hunter2" not in said


def test_an_address_is_called_by_its_server_and_database():
    for middle in ("clerk:a@b/c?d@db:5432/clinic", "db:5432/clinic?user=clerk&password=a@b"):
        assert name_of(f"postgresql://{middle}", "") == "postgresql://db:5432/clinic"


@needs_server
def test_postgresql_gives_its_types_as_plain_text():
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    query = (
        f"SELECT '{key}'::uuid AS id, 'Zoé'::varchar(9) AS name, DATE '1984-03-07' AS born, "
        "12.5::numeric AS height, NULL::text AS note, ARRAY['1', '2'] AS phones, 'infinity'::date AS until"
    )
    assert [*cells(SERVER, query).values()] == [
        [cell] for cell in (key, "Zoé", "1984-03-07", "12.5", "", '["1", "2" ]', "")
    ]
    with pytest.raises(InputError, match="read-only"):
        cells(SERVER, "CREATE TABLE fastid_never (id int)")


@needs_server
def test_the_command_matches_against_postgresql(desk, sample):
    from adbc_driver_postgresql.dbapi import connect

    with connect(SERVER, autocommit=True) as database, database.cursor() as cursor:
        cursor.adbc_ingest("Fastid People", sample["registry"], mode="replace")
        try:
            words = ["queries.csv", "--model", "model", "--sql", "fastid people", "--report", "a.html"]
            said = run("match", SERVER, *words, "-o", "a.csv").output + Path("a.html").read_text("utf-8")
        finally:
            cursor.execute('DROP TABLE "Fastid People"')
    run("match", "registry.csv", "queries.csv", "--model", "model", "-o", "b.csv")
    assert rows_of("a.csv") == rows_of("b.csv")
    assert (urlsplit(SERVER).password or "@") not in said
