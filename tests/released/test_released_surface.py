"""Whatever a user could call or type in a release still works. More may be added."""

import json
import re
from pathlib import Path

import pytest

import fastid
from tests.released.surface import PERSON, describe

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODEL = FIXTURES / "index1_model1" / "tiny.model"
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(autouse=True)
def quiet():
    with fastid.listen(lambda event: None):
        yield


@pytest.fixture(scope="module")
def now():
    with fastid.listen(lambda event: None):
        return describe(MODEL)


@pytest.fixture(params=sorted(path.parent.name for path in FIXTURES.glob("*/surface.json")))
def released(request):
    return json.loads((FIXTURES / request.param / "surface.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("section", ["names", "attributes", "errors"])
def test_no_name_is_gone(now, released, section):
    assert [name for name in released[section] if name not in now[section]] == []


def test_every_parameter_keeps_its_kind_position_and_default(now, released):
    for call, old in released["calls"].items():
        new = now["calls"][call]
        positional = [parameter for parameter in old if parameter[1] in POSITIONAL]
        kept = [[*now[:2], was[2] and now[2]] for now, was in zip(new, positional, strict=False)]
        assert kept == positional, call  # One that had no default may gain one.
        # What `**reading` takes is tried below, so it may be renamed or spelled out.
        assert [p for p in old if p not in new + kept and p[:2] != ["reading", "VAR_KEYWORD"]] == [], call
        needed = [p for p in new if p not in old and p[2] is None and not p[1].startswith("VAR")]
        assert needed == [], call


def test_results_unpack_as_they_did(now, released):
    assert {name: now["tuples"].get(name) for name in released["tuples"]} == released["tuples"]
    for name, fields in released["positions"].items():
        assert now["positions"][name][: len(fields)] == fields
    assert now["columns"] == released["columns"]


def test_every_command_line_is_still_accepted(now, released):
    def accepts(new, old):
        return new["required"] <= old["required"] and new["many"] >= old["many"]

    for command, old in released["commands"].items():
        new = now["commands"][command]
        count = len(old["arguments"])
        assert len(new["arguments"]) >= count and all(map(accepts, new["arguments"], old["arguments"])), (
            command
        )
        for flag, was in old["flags"].items():
            assert flag in new["flags"], (command, flag)
            facts = new["flags"][flag]
            assert accepts(facts, was) and facts["takes_value"] == was["takes_value"], (command, flag)
            if facts["choices"]:
                assert was["choices"] and set(was["choices"]) <= set(facts["choices"]), (command, flag)
        added = new["arguments"][count:] + [f for flag, f in new["flags"].items() if flag not in old["flags"]]
        assert not any(facts["required"] for facts in added), command


def test_the_cython_interface_only_grows(now, released):
    def unversioned(declarations):
        return [re.sub(r"API_VERSION = \d+", "API_VERSION", declaration) for declaration in declarations]

    present = unversioned(now["declarations"])
    assert [old for old in unversioned(released["declarations"]) if old not in present] == []


@pytest.fixture(params=["text", "workbook"])
def awkward(request, tmp_path):
    """A file of one person, and the keywords without which it would be misread."""
    rows = [["a", "b", "c", "d", "e"], ["key", "who", "Called", "last_name", "birth_date"]]
    rows.append(["'=1", "e1", "Инес", "Quarrel", "04/07/1990"])
    reading = {"id": "key", "entity": "who", "mapping": {"Called": "first_name"}, "date_order": "mdy"}
    reading |= {"header_row": 2, "verbatim": True}
    if request.param == "text":
        (tmp_path / "a.csv").write_text("".join("~".join(row) + "\n" for row in rows), encoding="cp1251")
        return tmp_path / "a.csv", reading | {"separator": "~", "encoding": "cp1251"}
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Other").write_row(0, 0, rows[0])
        sheet = book.add_worksheet("People")
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    return tmp_path / "a.xlsx", reading | {"sheet": "People"}


def test_every_call_that_reads_a_table_takes_the_reading_keywords(awkward):
    path, reading = awkward
    person = PERSON | {"birth_date": "1990-04-07"}
    plain = fastid.Index.build([person], model=MODEL)
    distance = pytest.approx(plain.neighbors(person)[0].distance, abs=1e-6)
    batch = next(plain.match_batches(path, **reading))
    for results in (plain.match(path, **reading), batch, plain.candidate_pairs(path, **reading)):
        assert results["query_id"].to_pylist() == ["'=1"] and results["distance"][0].as_py() == distance
    assert fastid.prepare(plain, path, **reading).size == 1
    assert fastid.dedupe(path, model=MODEL, **reading)["id"].to_pylist() == ["'=1"]
    assert fastid.Index.build(path, model=MODEL, **reading).neighbors(person) == [("'=1", distance)]
    assert plain.add(path, **reading) == 1 and dict(plain.neighbors(person))["'=1"] == distance
    assert "last_name" in fastid.train(path, registry=[person | {"key": "k"}], trees=0, **reading).fields
