"""What stands for no name goes, and real names that resemble it stay."""

import random
from functools import partial

import pyarrow as pa
import pytest

from fastid.fields.kinds import KINDS
from fastid.fields.names.completion import real_columns, real_parts
from fastid.fields.names.marks import newborn_mark
from fastid.fields.names.standins import StandIns
from fastid.fields.roles import PART_ROLES
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import clean_plain

STAND_INS = StandIns()
girl = partial(newborn_mark, is_girl=True, is_boy=False)


@pytest.mark.parametrize(
    ("given", "family", "left"),
    [
        *(
            (*pair.split(","), ("", "", ""))
            for pair in ("john,doe", "doe,jane", "no name,no name", "no,name")
        ),
        *((*pair.split(","), ("", "", "")) for pair in ("fnu,lnu", "max,mustermann", "n,n", "unknown,male")),
        ("fulano", "de tal", ("", "", "")),
        ("fnu", "rahimi", ("", "rahimi", "")),
        ("imogen nmn", "roe", ("imogen", "roe", "")),
        *((baby, "roe", ("", "roe", "")) for baby in ("baby", "newborn")),
        *((baby, "roe", ("", "roe", girl(0))) for baby in ("baby girl", "female infant")),
        ("infant of mary", "roe", ("", "roe", "")),
        ("recien nacida", "vega", ("", "vega", "")),
        *((baby, "roe", ("", "roe", "1")) for baby in ("twin 1", "twin1")),
        ("baby boy a", "roe", ("", "roe", newborn_mark(1, is_girl=False, is_boy=True))),
        ("girl a", "roe", ("", "roe", girl(1))),
        ("baby b girl", "roe", ("", "roe", girl(2))),
        ("imogen twin ii", "roe", ("imogen", "roe", "2")),
    ],
)
def test_a_placeholder_goes_whether_the_name_is_in_parts_or_whole(given, family, left):
    assert STAND_INS.real_name(given, family) == left
    assert STAND_INS.real_full_name(f"{given} {family}") == (" ".join(filter(None, left[:2])), left[2])
    assert STAND_INS.may_be_placeholder(given) or STAND_INS.may_be_placeholder(family)


@pytest.mark.parametrize(
    "name", ["mary doe", "john null", "anu baby", "li nan", "ann newborn", "boy roe", "ida test", "al male"]
)
def test_a_real_name_stays(name):
    assert STAND_INS.real_name(*name.split()) == (*name.split(), "")
    assert STAND_INS.real_full_name(name) == (name, "")
    surname = name.split()[1]
    assert STAND_INS.real_name("", surname).family == STAND_INS.real_full_name(surname)[0] == surname


@pytest.mark.parametrize("kind", KINDS)
def test_a_spreadsheets_error_is_no_value(kind):
    field, errors = KINDS[kind]("column"), ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NV", "#WERT!"]
    assert not any(map(field.clean, errors))
    assert not any(field.clean_column(pa.chunked_array([errors])).column(0))


def test_the_quick_tests_of_a_name_miss_no_placeholder():
    rng, words = random.Random(0), [b"", *b"a n x mr monsieur ann roe john doe twin no name".split()]
    names = [
        [b" ".join(filter(None, rng.choices(words, k=rng.choice((1, 1, 2))))) for _ in range(3)]
        for _ in range(4000)
    ]
    cleaned = real_columns(
        STAND_INS, [Records.from_cells(list(column), 1) for column in zip(*names, strict=True)]
    )
    assert list(map(list, zip(*(column.column(0) for column in cleaned), strict=True))) == list(
        map(partial(real_parts, STAND_INS), names)
    )
    plain = tuple(KINDS["name"]("f", role=role).plain_cells() for role in PART_ROLES)
    passed = [name for name in names if clean_plain(plain, list(map(bytes.decode, name)))[1]]
    assert len(passed) > 20 and list(map(partial(real_parts, STAND_INS), passed)) == passed
