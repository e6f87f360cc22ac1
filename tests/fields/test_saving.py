"""A saved field cleans with its own tables, whatever today's are."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from fastid.errors import NewerFormatError
from fastid.fields.kinds import KINDS
from fastid.fields.names.standins import StandIns
from fastid.fields.names.words import NameWords
from fastid.fields.placeholders import Placeholders
from fastid.fields.roles import Role
from fastid.fields.saving import loaded_fields, saved_fields
from fastid.fields.schema import CLEANING_REVISION, Schema


def through_json(fields):
    return loaded_fields(json.loads(json.dumps(saved_fields(fields))))


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"vector"}))
def test_every_setting_comes_back(kind):
    fields = Schema([KINDS[kind]("f", role=Role.HOUSEHOLD, columns=("a", "b"))], postponed=["notes"])
    loaded = through_json(fields)
    assert loaded[0].settings() == fields[0].settings()
    assert (loaded.postponed, loaded.fingerprint) == (("notes",), fields.fingerprint)


@pytest.mark.parametrize(
    ("kind", "tables", "cell", "cleaned"),
    [
        ("text", {"short_forms": (("wharf", "whf"),)}, "Oak Wharf Road", b"oak whf road"),
        ("text", {"placeholders": Placeholders(("nowhere",))}, "Nowhere", b""),
        ("text", {"placeholders": Placeholders(in_other_scripts=frozenset(["где"]))}, "Где", b""),
        ("category", {"short_forms": (("dame", "f"),)}, "Dame", b"f"),
        ("code", {"placeholders": Placeholders()}, "123456789", b"123456789"),
        ("address", {"flats": ("cabin",)}, "Cabin 3 12 Oak Rd", b"12 oak rd 3"),
        ("date", {"never_real": ("19500505",)}, "1950-05-05", b""),
        ("name", {"words": NameWords(titles=frozenset(["bosun"]))}, "Bosun Ann", b"ann"),
        ("name", {"stand_ins": StandIns(no_name_words=frozenset(["nemo"]))}, "Nemo", b""),
    ],
)
def test_a_field_cleans_with_the_tables_that_it_was_saved_with(kind, tables, cell, cleaned):
    today = KINDS[kind]("f")
    loaded = through_json(Schema([replace(today, **tables)]))
    assert loaded[0].clean(cell) == cleaned != today.clean(cell)
    assert loaded[0].clean_column(pa.chunked_array([[cell]])).column(0) == [cleaned]
    assert loaded.fingerprint != Schema([today]).fingerprint


def test_a_vector_keeps_its_projection():
    (loaded,) = loaded_fields(saved_fields(Schema([KINDS["vector"]("f", np.array([2.0, 3.0]))])))
    assert loaded.clean("1 1") == np.array([2, 3], "<f4").tobytes()


def test_a_setting_that_came_or_went_since_does_no_harm():
    saved = saved_fields(Schema([KINDS["text"]("f")]))
    saved["fields"][0]["bygone"] = saved["fields"][0].pop("short_forms")
    assert loaded_fields(saved)[0].clean("Oak Road") == b"oak rd"


@pytest.mark.parametrize(
    "edit",
    [
        lambda saved: saved["fields"][0].update(kind="fingerprint"),
        lambda saved: saved["fields"][0].update(role="pet"),
        lambda saved: saved.update(revision=CLEANING_REVISION + 1),
    ],
    ids=["kind", "role", "cleaning"],
)
def test_fields_from_a_later_fastid_ask_for_an_upgrade(edit):
    edit(saved := saved_fields(Schema([KINDS["text"]("f")])))
    with pytest.raises(NewerFormatError):
        loaded_fields(saved)
