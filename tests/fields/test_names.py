"""Names as people write them: their parts, their scripts, and the placeholders that stand in for them."""

import random

import pyarrow as pa
import pytest

from fastid.fields.kinds import KINDS
from fastid.fields.names.kind import FullNameField
from fastid.fields.names.marks import MARKS
from fastid.fields.names.scripts import romanised
from fastid.fields.names.words import NAME_WORDS
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.mapping.reader import Reader
from fastid.profiles.fillers import with_fillers
from fastid.profiles.person import with_roles

PARTS = Schema(with_roles([KINDS["name"](f"{part}_name") for part in ("first", "middle", "last")]))
WHOLE = FullNameField("name", columns=("name",))


def cleaned(fields, rows):
    """The cells of each row, which a table and a lone record must give alike."""
    titles = [field.name for field in fields if not field.derived]
    table = pa.table(dict(zip(titles, zip(*rows, strict=True), strict=True)))
    reader = Reader(fields, titles, {}, "the table", quiet=True)
    records = reader.records(table)
    together = [records.row(row)[:-2] for row in range(len(rows))]
    assert together == [reader.one(reader.cells(row)).row(0)[:-2] for row in table.to_pylist()]
    return together


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Ann Lee Roe", "Ann|Lee|Roe"),
        ("Roe, Ann Lee", "Ann|Lee|Roe"),
        ("ROE Ann", "Ann||ROE"),
        ("Prof. Dr. Ann van der Roe, PhD", "Ann||van der Roe"),
        ("Tom Roe, Jr.", "Tom||Roe Jr."),
        ("Roe, Tom, III", "Tom||Roe III"),
        ("Ann Roe, RN", "Ann||Roe"),
        ("Van Roe, Ma", "Ma||Van Roe"),
        ('Margit "Gitta" Roe', "Margit|Gitta|Roe"),
        ("Junior Roe", "Junior||Roe"),
        ("Don Roe", "Don||Roe"),
        ("Лескина Дарья Олеговна", "Дарья|Олеговна|Лескина"),
        ("林小雨", "小雨||林"),
        ("アン・ロウ", "アン||ロウ"),
        ("Roe", "||Roe"),
    ],
)
def test_a_full_name_is_split(text, parts):
    assert "|".join(NAME_WORDS.split_name(text)) == parts


@pytest.mark.parametrize(
    ("text", "latin"), [("Дарья", "dar'ya"), ("Ντίνα", "dina"), ("シャロン", "sharon"), ("Zoé", "zoe")]
)
def test_a_name_is_romanised_as_it_sounds(text, latin):
    assert romanised(text)[0].lower() == latin


def test_characters_of_one_sound_stay_apart():
    one, other = (PARTS[2].clean(name) for name in "张章")
    assert one != other
    assert one.partition(MARKS)[0] == other.partition(MARKS)[0] == b"zhang"


def test_titles_go_and_a_generation_becomes_a_mark():
    plain, titled, junior, senior = cleaned(
        PARTS, [("Tom", "", "Roe"), ("Mr Tom", "", "Roe MD"), ("Tom", "", "Roe Jr."), ("Tom", "", "Roe, Sr")]
    )
    assert plain == titled == [b"tom", b"", b"roe", b"tom roe"]
    assert junior != senior
    assert [cell.partition(MARKS)[0] for cell in junior] == plain
    assert junior[3] == WHOLE.clean("Roe, Tom II")


def test_a_placeholder_is_judged_by_the_whole_name():
    rows = cleaned(
        PARTS, [("John", "", "Doe"), ("Mary", "", "Doe"), ("No", "", "Name"), ("Baby Boy", "", "Roe")]
    )
    assert [row[3].partition(MARKS)[0] for row in rows] == [b"", b"mary doe", b"", b"roe"]


def test_the_whole_name_is_a_field_only_where_names_do_most_of_the_work():
    assert PARTS[-1].role == Role.FULL_NAME
    more = [KINDS[kind](kind) for kind in ("date", "phone", "address")]
    assert Schema(with_roles([*PARTS[:3], *more])).derived is None


def test_a_registry_shows_its_own_placeholders():
    rng = random.Random(0)
    firsts, lasts = ([f"{word}{letter}" for letter in "bcdfghklmn"] for word in ("Ana", "Roe"))
    days = [f"19{rng.randrange(30, 99)}-0{rng.randint(1, 9)}-1{rng.randrange(9)}" for _ in range(1500)]
    rows = [(rng.choice(firsts), rng.choice(lasts), day, str(rng.randrange(10**8, 10**9))) for day in days]
    rows[:20] = [("Intake", "Wardnine", day, "740051862") for day in days[:20]]
    rows[20:50] = [("Imogen", "Quillfeather", days[20], "861230947")] * 30  # one person, many times
    rows[50] = "Anab", "Wardnine", days[50], "740051863"
    kinds = {"first_name": "name", "last_name": "name", "birth_date": "date", "ssn": "identifier"}
    fields = Schema(with_roles([KINDS[kind](title) for title, kind in kinds.items()]))
    fields = with_fillers(fields, dict(zip(kinds, zip(*rows, strict=True), strict=True)))
    lacking = [[at for at, cell in enumerate(row) if not cell] for row in cleaned(fields, rows)]
    assert lacking == [[0, 1, 4]] * 20 + [[]] * 1480
    assert "740051862" not in str([field.as_data() for field in fields])  # It is somebody's.
