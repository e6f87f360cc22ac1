"""Databases give the text that a clean CSV would."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import pyarrow as pa
import pytest
from adbc_driver_postgresql.dbapi import connect

from fastid.errors import InputError
from fastid.tables import ReadOptions, name_of, read_table, write_table
from tests.command import rows_of, run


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


def test_a_sqlite_number_beside_text_keeps_its_digits(tmp_path):
    path = save(tmp_path / "a.db", people=[{"phone REAL": 5554623323}, {"phone REAL": ""}])
    assert cells(path) == {"phone": ["5554623323", ""]}


def test_a_sqlite_file_gives_the_table_or_query_asked_for_and_stays_as_it_is(tmp_path):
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
        "postgresql+psycopg://clerk:Hunter2@/clinic",
        "jdbc:postgresql:///clinic?user=clerk&password=Hunter2",
        "host={folder} password='so Hunter2' dbname=clinic",
        "password = Hunter2",
        "Server=.;Uid=clerk;Pwd=Hunter2;",
    ],
)
def test_no_message_shows_a_password(desk, address):
    address = address.format(folder=desk)
    for words in (["match", "registry.csv"], ["build", "-o", "new"], ["dedupe"]):
        said = run(*words, address, status=1).output
        assert "Cannot read" in said and "Hunter2" not in said
    places = ["dedupe registry.csv -o", "dedupe registry.csv --model", "build registry.csv --model model -o"]
    for words in [*(f"{place} @" for place in places), "check @", "dedupe old=@", "dedupe registry.csv -o@"]:
        assert "Hunter2" not in run(*(word.replace("@", address) for word in words.split()), status=1).output
    assert "Hunter2" not in run("check", ".", address, status=2).output
    for call in (read_table, lambda target: write_table(pa.table({}), target)):
        for source in (address, Path(address)):
            with pytest.raises(InputError) as raised:
                call(source)
            assert "Hunter2" not in str(raised.value)


def test_an_address_is_called_by_its_server_and_database():
    for middle in ("clerk:a@b/c?d@db:5432/clinic", "db:5432/clinic?user=clerk&password=a@b"):
        assert name_of(f"postgresql://{middle}", "") == "postgresql://db:5432/clinic"


def test_postgresql_gives_its_types_as_plain_text(postgres):
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    address = postgres("types", "", "CREATE EXTENSION hstore", "CREATE DOMAIN moment AS timestamptz")
    texts = {
        f"'{key}'::uuid": key,
        "'Zoé'::varchar(9)": "Zoé",
        "'A17'::char(8)": "A17",
        "DATE '1984-03-07'": "1984-03-07",
        "'1984-03-07'::moment": "1984-03-07",
        "'infinity'::date": "",
        "12.5::numeric": "12.5",
        "4217::float8": "4217",
        "NULL": "",
        "point(1, 2)": "(1,2)",
        "'192.0.2.0/24'::inet": "192.0.2.0/24",
        "'07:30+01'::timetz": "07:30:00+01",
        "'a=>1'::hstore": '"a"=>"1"',
        "daterange('2020-01-01', '2021-01-01')": "[2020-01-01,2021-01-01)",
        "12.5::money": "$12.50",
        """'{"a": 1}'::json""": '{"a": 1}',
        "ARRAY['1', '2']": '["1", "2" ]',
        f"ARRAY['{key}'::uuid]": f'["{key}" ]',
        "ARRAY[5554623323, 12.5]::numeric[]": '["5554623323", "12.5" ]',
        "ARRAY[0.5, 0.25]::float4[]": "0.5 0.25",
    }
    assert [*cells(address, f"SELECT {', '.join(texts)}").values()] == [[text] for text in texts.values()]
    with pytest.raises(InputError, match="read-only"):
        cells(address, "SELECT * FROM pg_class FOR UPDATE")


@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252"])
def test_postgresql_is_read_in_its_own_zone_and_encoding(postgres, encoding):
    address = postgres(
        name := encoding.lower(),
        f"ENCODING {encoding} TEMPLATE template0",
        f"ALTER DATABASE {name} SET timezone TO 'Europe/Berlin'",
        """CREATE TABLE "Gäste" AS SELECT 'Zoé' AS "Prénom", '1984-03-07 00:00+01'::timestamptz AS born""",
    )
    assert cells(address) == {"Prénom": ["Zoé"], "born": ["1984-03-07"]}


def test_a_query_may_end_in_a_comment(postgres, tmp_path):
    for source in (postgres("comments"), save(tmp_path / "a.db", people=[{"id": 1}])):
        for ending in ("", " -- it's all", "; -- all\n", ";\n/* all; */;"):
            assert cells(source, f"SELECT '; -- a' AS note{ending}") == {"note": ["; -- a"]}


def test_the_command_matches_against_postgresql(postgres, desk, sample):
    address = postgres("clinic")
    with connect(address, autocommit=True) as database, database.cursor() as cursor:
        cursor.adbc_ingest("Fastid People", sample["registry"])
    words = ["queries.csv", "--model", "model", "--sql", "fastid people", "--report", "a.html"]
    said = run("match", address, *words, "-o", "a.csv").output + Path("a.html").read_text("utf-8")
    run("match", "registry.csv", "queries.csv", "--model", "model", "-o", "b.csv")
    assert rows_of("a.csv") == rows_of("b.csv")
    assert urlsplit(address).password not in said


def test_postgresql_names_the_extra_that_it_needs(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    with pytest.raises(InputError, match=r"\.\[sql\]"):
        cells(f"postgresql:///clinic?host={tmp_path}")
