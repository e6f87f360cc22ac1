"""An index remembers its sources' layouts and its labels, carries them along, and erases from them."""

import pytest

import fastid
from bench import drills
from fastid import InputError
from fastid.index.kept_labels import kept_labels
from fastid.tables import read_table, write_table
from tests.command import run
from tests.resolve.kit import ANN, BOB, foreign, persons

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def american(record):
    year, month, day = (record["birth_date"] or "--").split("-")
    return record | {"birth_date": year and f"{month}/{day}/{year}"}


def whole_name(record):
    rest = {key: cell for key, cell in record.items() if not key.endswith("_name")}
    return rest | {"Name": f"{record['first_name']} {record['last_name']}"}


@pytest.fixture
def fed(desk, sample):
    """Each of three sources has sent other people."""
    rows = sample["registry"].to_pylist()
    index = fastid.Index.build(rows[:200], model="model", path="index", date_order="dmy", shards=2)
    theirs = foreign(read_table(list(map(american, rows[100:300])))).rename_columns({"id": "MRN"})
    write_table(theirs, "lab.csv")
    run("resolve", "index", "lab.csv", "--source", "lab", "--id", "MRN")
    index.resolve(list(map(whole_name, rows[300:400])), "ward")
    return index


def test_a_lone_record_is_read_as_its_source_was(fed):
    lone = {"MRN": "x", "first_name": "Annika", "c1": "Vellacourt", "c2": "03/04/1989", "c0": "2"}
    fastid.Index.open("index").resolve(lone, "lab")
    meant = {"first_name": "Annika", "last_name": "Vellacourt", "birth_date": "1989-03-04", "sex": "F"}
    fed.add(meant | {"id": "plain"})
    first, second = fed.neighbors(meant, k=2)
    assert {first.id, second.id} == {"lab:x", "plain"} and first.distance == second.distance
    with pytest.raises(InputError, match="cannot tell relatives apart"):
        fed.resolve({"id": "y", "c0": "Annika", "last_name": "Vellacourt", "c2": "03/04/1989"}, "another")


def test_a_table_that_shows_another_order_is_believed(fed, sample):
    rows = sample["registry"].to_pylist()[400:440]
    fed.resolve([row | {"birth_date": f"25/04/19{n + 10}"} for n, row in enumerate(rows)], "lab")
    assert fed._now().layouts["lab"]["date_order"] == "dmy"
    fed.resolve(BOB | {"id": "typo", "birth_date": "04/25/1950"}, "lab")
    assert fed._now().layouts["lab"]["date_order"] == "dmy"


def test_the_options_of_a_sources_file_are_remembered(desk):
    for key, name in enumerate(("Юлия", "Фёдор")):
        (desk / "day.csv").write_bytes(f"id,first_name,last_name\n{key},{name},Roe\n".encode("cp1251"))
        run(
            "resolve",
            "index",
            "day.csv",
            "--source",
            "w",
            "--model",
            "model",
            *["--encoding", "cp1251"] * (not key),
        )
    assert fastid.Index.open("index").export()["first_name"].to_pylist() == ["Юлия", "Фёдор"]


def test_an_index_that_is_exported_and_built_gives_the_same_answers(fed, sample):
    last = fed.link("lab:r100", "ward:r300")
    run("export", "index", "--people", "-o", "all.csv")
    run("build", "all.csv", "-o", "moved", "--model", "model")
    moved, asked = fastid.Index.open("moved"), sample["registry"].slice(0, 450)
    assert moved.match(asked) == fed.match(asked) and persons(moved) == persons(fed)
    assert moved._now().layouts == fed._now().layouts and not len(moved.changes(last))
    assert moved.person("lab:r100").values == fed.person("lab:r100").values
    with pytest.raises(InputError, match="first record of the export"):
        fastid.Index.build(read_table("all.csv")[1:], model="model")


def test_retrain_needs_no_labels_again(sample, tmp_path):
    index = fastid.Index.build(
        sample["registry"][:300],
        train=foreign(sample["train"]),
        trees=0,
        path=tmp_path,
        mapping={"c1": "last_name", "c2": "birth_date", "c3": "postcode", "c0": "sex"},
    )
    fields = index.model.fields
    index.resolve(ANN | {"id": "a"})
    assert "Judged everyone again" in run("retrain", tmp_path).stderr
    assert index.model.labelled and index.model.fields == fields


def test_no_value_stays_that_only_removed_people_had(tmp_path):
    counts = drills.erase(tmp_path, 6)
    assert counts["values"] > 30 and counts["other_labels_lost"] <= counts["their_labels"]


def test_a_twin_who_stays_keeps_her_labels(sample):
    home = {"street": "418 Quillon Road", "postcode": "40317", "phone": "5024417726", "sex": "F"}
    ann, twin = ANN | home, ANN | home | {"first_name": "Beatrix"}
    rows = {"ann": [ann, ann | {"first_name": "Anika"}], "twin": [twin]}
    theirs = [row | {"entity": entity} for entity in rows for row in rows[entity]]
    labels = sample["train"].drop_columns("id").to_pylist()
    index = fastid.Index.build([ann | {"id": "a"}, twin | {"id": "b"}], train=labels + theirs, trees=0)
    for key, left in (("a", {"twin"}), ("b", set())):
        index.remove(key)
        (kept,) = kept_labels(index._now())
        assert set(kept.whole()["entity"].to_pylist()) & set(rows) == left


def test_a_person_is_removed_by_any_id_that_leads_to_them(model):
    index = fastid.Index.build([], model=model)
    ids = index.resolve([ANN | {"id": "a"}, BOB | {"id": "b"}, {"id": "c", "last_name": "Roe"}])["person_id"]
    index.link("a", "b")
    with pytest.raises(InputError, match="not in the index"):
        index.remove(ids[1].as_py())
    assert index.remove(ids[1].as_py(), person=True) == 2 and list(persons(index)) == ["c"]


def test_a_reader_who_is_behind_an_erasure_is_told_of_that_person_alone(model):
    index = fastid.Index.build([], model=model)
    hers = index.resolve([ANN | {"id": "a"}, ANN | {"id": "b"}, BOB | {"id": "c"}])["person_id"][0].as_py()
    index.remove("a")
    index.compact()
    assert [tuple(row.values()) for row in index.changes(3).to_pylist()] == [
        (4, None, None, hers),
        (4, "b", hers, None),
    ]
    assert not len(index.changes(4))
