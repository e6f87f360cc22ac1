"""A date of birth, its parts, its year and an age stand in for each other."""

import datetime

import pyarrow as pa
import pytest

from fastid.fields.kinds import KINDS
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.mapping.pairing import align
from fastid.mapping.planning import plan_fields
from fastid.store.origins import Origin
from tests.invented import schema_of

DATE, YEAR, AGE = (
    KINDS[kind](name, last_year=2020)
    for kind, name in (("date", "birth_date"), ("number", "birth_year"), ("number", "age"))
)


def read(field, record, mapping=None):
    (text,) = align(Schema([field]), list(record), mapping, "the record", year=2020).record(record)
    return [value.rpartition(b":")[2].decode() for value in field.clean(text).split(b"\x1f") if value]


@pytest.mark.parametrize(
    ("field", "record", "values"),
    [
        (DATE, {"birth_year": 1984, "birth_month": 3, "birth_day": 7}, ["19840307"]),
        (DATE, {"Geburtstag": "7", "Geburtsmonat": "März", "Geburtsjahr": "84"}, ["19840307"]),
        (DATE, {"yob": "1984", "mob": "03", "dob": ""}, ["198403??"]),
        (DATE, {"dob_yyyy": "", "dob_mm": "3", "dob_dd": "7"}, ["????0307"]),
        (DATE, {"birth_year": "0", "birth_month": "0", "birth_day": "0"}, []),
        (DATE, {"visit_year": 1984, "visit_month": 3, "visit_day": 7}, []),
        (DATE, {"Date of Birth": "1984-03-07", "age": 3}, ["19840307"]),
        (DATE, {"year_of_birth": "1984"}, ["1984????"]),
        (DATE, {"age": 36}, ["1984????", "1983????"]),
        (DATE, {"Edad": "18 months"}, ["2019????", "2018????"]),
        (DATE, {"age": 999}, []),
        (DATE, {"birth_date": "1983-1984"}, ["1983????", "1984????"]),
        (YEAR, {"dob": "07/03/1984"}, ["1984"]),
        (YEAR, {"age": "36 y"}, ["1984", "1983"]),
        *((YEAR, {"birth_year": year}, ["1984"]) for year in ("1984", "abt 1984", "2527")),
        (YEAR, {"birth_year": 0}, []),
        (AGE, {"age": 0}, ["0"]),
        (AGE, {"birth_date": "1984-03-07"}, ["36", "35"]),
    ],
)
def test_one_gives_the_other(field, record, values):
    assert read(field, record) == values


def test_an_age_is_of_the_year_in_which_it_is_read_however_old_the_model():
    this_year = datetime.date.today().year
    assert align(Schema([YEAR]), ["age"], None, "").record({"age": "36"}) == [
        f"{this_year - 36}; {this_year - 37}"
    ]
    assert align(Schema([AGE]), ["age"], None, "").record({"age": "36"}) == [str(36 - (this_year - 2020))]


def test_an_age_beside_a_date_may_be_of_that_day():
    assert read(YEAR, {"age": 36, "visit_date": "2011-05-02"}) == ["1975", "1974", "1984", "1983"]
    assert read(YEAR, {"age": 36, "visit_date": ""}) == ["1984", "1983"]


def test_an_age_may_be_mapped():
    assert read(DATE, {"n": 36}, {"n": "age"}) == read(DATE, {"age": 36}, {"age": "birth_date"}) != []


def test_a_column_does_not_count_twice():
    assert align(Schema([DATE, AGE]), ["age"], None, "").absent == ("birth_date",)


def test_a_stored_age_stays_that_of_the_year_in_which_it_was_read():
    origin = Origin(("age",), (), year=2015)
    assert DATE.clean(*origin.alignment(Schema([DATE])).record({"age": "36"})) == b"1979????\x1f1978????"
    assert origin.alignment(Schema([AGE])).record({"age": "36"}) == ["41"]


def test_three_columns_of_a_registry_are_one_field():
    table = pa.table({"birth_day": ["7"], "birth_month": ["3"], "birth_year": ["1984"]})
    (field,) = plan_fields(table, {})
    assert read(field, table.to_pylist()[0]) == read(field, {"DOB": "1984-03-07"}) == ["19840307"]


def test_only_a_birth_has_the_role():
    titles = ["DOB", "Geburtsdatum", "date_naissance", "death_date", "visit", "mother_dob"]
    fields = schema_of([*map(KINDS["date"], titles), YEAR, KINDS["number"]("death_year"), AGE])
    assert [field.name for field in fields if field.role == Role.BIRTH] == [*titles[:3], "birth_year"]
