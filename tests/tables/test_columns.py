"""Columns find their fields, full names their parts, and ids their rows."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastid.errors import InputError
from fastid.events import listen
from fastid.fields.names.words import NAME_WORDS
from fastid.mapping.pairing import pair_titles
from fastid.tables import check_unique, ids, read_table, row_ids
from fastid.tables.columns import column_key


@pytest.mark.parametrize(
    ("record", "mapping", "expected"),
    [
        ({"Last-Name": "Roe", "First Name": "Ann"}, {}, {"first_name": "Ann", "last_name": "Roe"}),
        ({"PRÉNOM": "Ann", "姓": "林"}, {}, {"姓": "林", "prenom": "Ann"}),
        ({"a b": "1", "a_b": "2"}, {}, {"a_b": "2", "A B": "1"}),
        ({"Surname": "Roe", "Forename": "Ann"}, {}, {"first_name": "Ann", "last_name": "Roe"}),
        ({"ZIP": 4217.0}, {"zip": "postcode", "elsewhere": "city"}, {"postcode": "4217", "city": ""}),
        ({"a": "1", "b": "2"}, {"a": "b", "b": "a"}, {"a": "2", "b": "1"}),
        ({"name": "Roe, Ann Lee"}, {}, {"first_name": "Ann", "middle_name": "Lee", "last_name": "Roe"}),
        ({"Client": "Ann Roe"}, {"Client": "full_name"}, {"first_name": "Ann", "last_name": "Roe"}),
        ({"last": "Null", "middle": "NULL", "first": "Ann"}, {}, {"full_name": "Ann Null"}),
        ({"name": "Ann", "surname": "Roe"}, {}, {"first_name": "Ann", "last_name": "Roe"}),
        ({"name": "Ann", "surname": "Roe"}, {}, {"name": "Ann", "surname": "Roe"}),
        ({"name": "Ann", "surname": "Roe"}, {}, {"name": "Ann Roe"}),
        ({"name": "Ann Roe"}, {}, {"name": "Ann", "surname": "Roe"}),
        ({"name": "Ann Roe"}, {}, {"name": "Ann Roe"}),
        ({"who": "Ann Lee"}, {"who": "name"}, {"name": "Ann Lee", "surname": "Lee"}),
    ],
)
def test_a_record_and_a_table_line_up_alike(record, mapping, expected):
    alignment = pair_titles(list(record), list(expected), mapping=mapping)
    assert alignment.record(record) == list(expected.values())
    assert [column[0].as_py() or "" for column in alignment.table(read_table([record]))] == list(
        expected.values()
    )


def test_marks_that_are_letters_keep_names_apart():
    assert column_key("नाम") != column_key("नीम")
    assert column_key("#") != column_key("%")


def test_columns_without_a_partner_are_announced_with_the_remedy():
    alignment, events = pair_titles(["ID", "zip", "city"], ["city", "postcode"], ignore=["id"]), []
    with listen(events.append):
        alignment.announce()
    assert (alignment.absent, alignment.unused) == (("postcode",), ("zip",))
    assert all(word in events[0].text for word in ("'postcode'", "'zip'", "--map"))


@pytest.mark.parametrize(
    ("mapping", "message"), [({"a": "town"}, "'city'"), ({"a": "city", "b": "city"}, "Both")]
)
def test_a_wrong_mapping_is_refused(mapping, message):
    with pytest.raises(InputError, match=message):
        pair_titles(["a", "b"], ["city"], mapping=mapping)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Ann Roe", "Ann||Roe"),
        ("  Ann  Lee May Roe ", "Ann|Lee May|Roe"),
        ("Roe Diaz, Ann Lee", "Ann|Lee|Roe Diaz"),
        ("Dr. Ann van der Roe", "Ann||van der Roe"),
        ("Van Roe", "Van||Roe"),
        ("Tom Roe Jr.", "Tom||Roe Jr."),
        ("Tom Roe, Jr.", "Tom||Roe Jr."),
        ("Roe, Jr., Tom", "Tom||Roe Jr."),
        ("Mr Roe", "||Roe"),
        ("林美", "美||林"),
        ("Null", "||Null"),
        ("Nan", "||Nan"),
        ("NULL", "||"),
        (" ", "||"),
    ],
)
def test_full_names_split(text, parts):
    assert "|".join(NAME_WORDS.split_name(text)) == parts


def test_ids_come_back_unchanged():
    given_ids = ["007", "7", "9007199254740993", " 7"]
    found = row_ids(read_table({"ID": given_ids}), None)
    check_unique(found)
    assert found.to_pylist() == given_ids


def test_rows_are_numbered_without_an_id_column():
    assert row_ids(pa.table({"x": ["a", "b"]}), None, first_row=10).to_pylist() == ["11", "12"]


def test_faulty_ids_are_errors_that_name_the_rows():
    with pytest.raises(InputError, match="rows 1 and 3") as error:
        check_unique(pa.chunked_array([["P7", "P8"], ["P7"]]))
    assert "P7" not in str(error.value)
    with pytest.raises(InputError, match="empty in rows 2, 3 and 4"):
        row_ids(pa.table({"id": ["1", "", None, " "]}), None)
    with pytest.raises(InputError, match=r"no column 'key'.*--id"):
        row_ids(pa.table({"id": ["1"]}), "key")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.builds(str.__add__, st.sampled_from(["", "x" * 7, "x" * 16]), st.text("aé\0", max_size=2)))
)
def test_repeats_are_found_just_when_a_set_finds_them(values):
    column = pa.array(["sliced off", *values])[1:]
    if len(set(values)) == len(values):
        check_unique(column)
    else:
        with pytest.raises(InputError):
            check_unique(column)


def test_ids_with_one_hash_are_not_repeats(monkeypatch):
    monkeypatch.setattr(ids, "_hashes", lambda column: np.zeros(len(column), np.uint64))
    with pytest.raises(InputError, match="rows 2 and 4 "):
        check_unique(pa.array(["a", "b", "c", "b"]))
