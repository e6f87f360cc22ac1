"""An index that keeps people, as a user calls it."""

import hashlib
import pickle
from functools import partial

import pytest

import fastid
from fastid import InputError
from fastid.index.labels import own_labels
from fastid.index.queue import waiting
from fastid.model.population import survey
from fastid.sample import make_sample
from fastid.tables import read_table, write_table
from tests.command import rows_of, run
from tests.resolve.kit import ANN, BOB, foreign, pairwise_f1, persons, queue
from tests.store.kit import forks_with_threads, in_child, needs_fork

HOME = {"street": "88 Alder Close", "city": "Eastby", "postcode": "77031", "phone": "5550196604"}
FATHER = {"first_name": "Tomas", "last_name": "Brandvold", "birth_date": "1958-03-12"}
OLD = FATHER | {"id": "old", "street": "14 Quarry Lane", "city": "Dunmere", "postcode": "40117"}
VAGUE = HOME | {"id": "vague", "first_name": "Tomas"}
BRIDGE = FATHER | HOME | {"id": "bridge"}


@pytest.fixture
def empty(model):
    return fastid.Index.build([], model=model)


@pytest.fixture
def merged(empty):
    """`bridge` has shown `old` and `vague` to be one. With the ids that those two had."""
    ids = [empty.resolve(record, threshold=0.5)["person_id"][0].as_py() for record in (OLD, VAGUE, BRIDGE)]
    assert ids[0] == ids[2] != ids[1] and set(persons(empty).values()) == {ids[0]}
    return empty, *ids[:2]


def statuses(result):
    return result["status"].to_pylist()


def event_of(index, record, action):
    return next(row["event"] for row in index.history(record).to_pylist() if row["action"] == action)


def test_parts_in_any_order_agree_with_one_dedupe(model):
    truth = make_sample(people=0, queries=0, train=1200, seed=5)["train"]
    table = truth.drop_columns("entity")
    parts, ids = [table.take(list(range(at, len(table), 3))) for at in range(3)], table["id"].to_pylist()
    found = []
    for order in (parts, parts[::-1]):
        index = fastid.Index.build([], model=model)
        first, *_ = map(index.resolve, order)
        now = persons(index)
        found.append([now[key] for key in ids])
        assert sum(now[row["id"]] == row["person_id"] for row in first.to_pylist()) > 0.97 * len(first)
    assert pairwise_f1(*found) > 0.98
    assert pairwise_f1(found[0], fastid.dedupe(table, model=model)["cluster_id"].to_pylist()) > 0.98
    assert pairwise_f1(found[0], truth["entity"].to_pylist()) > 0.97


def test_a_persons_own_records_do_not_make_their_values_look_common(sample, model):
    rows = sample["registry"].slice(0, 600).to_pylist()
    thrice = [row | {"id": f"{row['id']}.{n}", "entity": row["id"]} for row in rows for n in range(3)]
    plain, grouped = (survey(fastid.Index.build(t, model=model)._now().registry)[0] for t in (rows, thrice))
    assert grouped == pytest.approx(plain, rel=0.3, abs=2e-4)


def test_records_that_arrive_together_join_and_may_be_sent_again(empty):
    batch = [ANN | {"id": 1}, BOB | {"id": 2}, ANN | {"id": 3, "first_name": "Anika"}]
    result = empty.resolve(batch, "ward")
    assert result.column_names == ["id", "person_id", "status", "probability"]
    assert statuses(result) == ["new", "new", "joined"] and result["id"][2].as_py() == "ward:3"
    history = empty.history("ward:1")
    assert empty.resolve(batch, "ward") == result and empty.history("ward:1") == history
    assert empty.resolve(BOB | {"id": 1}, "lab")["person_id"][0] == result["person_id"][1]
    assert empty.match([ANN])["person_id"][0] == result["person_id"][0]
    assert "person_id" not in empty.match([ANN], person_id=False).column_names


def test_a_record_that_fits_two_people_waits_until_a_clerk_decides(empty):
    empty.resolve([ANN | {"id": "a", "entity": "E1"}, ANN | {"id": "b", "entity": "E2"}])
    assert statuses(empty.resolve(ANN | {"id": "c"})) == ["review"] and len(empty.people()) == 3

    def pairs():
        return sorted(map(sorted, queue(empty)))

    assert pairs() == [["a", "b"], ["a", "c"], ["b", "c"]] and len(queue(empty, 1)) == 1
    empty.unlink("a", "b")
    event = empty.link("c", "b")
    assert pairs() == [] and empty.person("c").id == "E2"
    empty.undo(event)
    assert pairs() == [["a", "c"], ["b", "c"]]


def test_a_record_that_fitted_two_people_joins_the_one_that_stays(empty):
    empty.resolve([ANN | {"id": "a", "entity": "E1"}, ANN | {"id": "b", "entity": "E2"}, ANN | {"id": "c"}])
    empty.remove("a")
    assert persons(empty) == {"b": "E2", "c": "E2"} and not queue(empty)


def test_a_merged_id_leads_on_and_comes_back_with_an_undo(merged):
    index, older, newer = merged
    assert index.person(person_id=newer).id == older
    undoing = index.undo(merge := event_of(index, "old", "merged"), by="Ott")
    assert persons(index) == {"old": older, "bridge": older, "vague": newer}
    index.resolve(BRIDGE | {"id": "again"})
    assert index.person("vague").id != index.person("old").id
    with pytest.raises(InputError, match=f"undone already, by event {undoing}"):
        index.undo(merge)
    index.undo(undoing)
    assert index.person("vague").id == older


@pytest.mark.parametrize(
    "change", [lambda i: i.remove("bridge"), lambda i: i.resolve(BOB | {"id": "bridge"}, replace=True)]
)
def test_a_person_parts_when_the_record_that_joined_it_goes_or_changes(merged, change):
    index, older, newer = merged
    change(index)
    now = persons(index)
    assert (now["old"], now["vague"]) == (older, newer) and now.get("bridge") not in (older, newer)
    assert index.history("vague")["action"][-1].as_py() == "parted"


def test_the_id_of_a_removed_person_is_not_used_again(empty):
    first = empty.resolve(ANN | {"id": "a"})["person_id"][0].as_py()
    empty.remove("a")
    with pytest.raises(InputError, match="removal is final"):
        empty.undo(event_of(empty, "a", "removed"))
    empty.compact()
    assert empty.resolve(ANN | {"id": "a"})["person_id"][0].as_py() != first
    with pytest.raises(InputError, match="No person"):
        empty.person(person_id=first)


def test_a_copy_does_not_follow_the_others_to_a_person_it_is_marked_apart_from(empty):
    empty.resolve([ANN | {"id": "a"}, {"id": "third", "city": "Harwick"}])
    empty.unlink("a", "third")
    empty.resolve([ANN | {"id": key} for key in ("first", "second", "third")])
    assert empty.person("a").id != empty.person("third").id


def test_a_built_index_has_ids_that_resolve_keeps(model):
    index = fastid.Index.build([ANN | {"id": "a"}, BOB | {"id": "b"}, BOB | {"id": "b2"}], model=model)
    before = persons(index)
    assert "person_id" not in index.match([ANN]).column_names
    assert index.match([ANN], person_id=True)["person_id"].to_pylist() == [before["a"]]
    assert index.person(person_id=before["b"]).record_ids == ("b",)
    assert index.resolve(ANN | {"id": "c"})["person_id"].to_pylist() == [before["a"]]
    index.resolve(BOB | {"id": "b2"})
    assert persons(index) == before | {"c": before["a"], "b2": before["b"]}
    assert persons(pickle.loads(pickle.dumps(index))) == persons(index)
    assert pickle.loads(pickle.dumps(index)).history("a") == index.history("a")


def test_contradictions_are_refused_with_their_cause(empty):
    empty.resolve([ANN | {"id": "a", "entity": "x"}, BOB | {"id": "b", "entity": "x"}, OLD, VAGUE])
    with pytest.raises(InputError, match="the entity that they were given"):
        empty.unlink("a", "b")
    linked, parted = empty.link("old", "a"), empty.unlink("vague", "b")
    assert empty.link("a", "old") == linked
    with pytest.raises(InputError, match=f"link of event {linked}"):
        empty.unlink("old", "b")
    with pytest.raises(InputError, match=f"event {parted} marked as different"):
        empty.link("old", "vague")
    for wrong in (lambda: empty.link("a", "a"), lambda: empty.link("a", "z"), lambda: empty.undo(99)):
        with pytest.raises(InputError):
            wrong()


@pytest.mark.parametrize(
    ("rule", "first", "second"),
    [
        ({"must_agree": "Tax number"}, {"tax_number": "A 1"}, {"tax_number": "a 2"}),
        ({"one_per": "deaths"}, {}, {}),
        ({"in_order": "birth_date,died"}, {"died": "5/1/1970", "birth_date": ""}, {}),
    ],
)
def test_rules_part_people_are_kept_and_bind_clerks(tmp_path, model, rule, first, second):
    batch = [ANN | HOME | first | {"id": 1}, ANN | HOME | second | {"id": 2}]
    index = fastid.Index.build([], model=model, path=tmp_path / "index")
    assert statuses(index.resolve(batch, "deaths")) == ["new", "joined"]
    index.resolve([], **rule)
    index = fastid.Index.open(tmp_path / "index")
    assert len(index.people()) == 2 and not queue(index)
    with pytest.raises(InputError, match="break the rule"):
        index.link("deaths:1", "deaths:2")
    assert len(set(fastid.dedupe({"deaths": batch}, model=model, **rule)["cluster_id"])) == 2
    index.resolve([], **dict.fromkeys(rule, ()))
    index.link("deaths:1", "deaths:2")
    with pytest.raises(InputError, match="names 'nothing'"):
        index.resolve([], must_agree="nothing")


def test_the_history_says_who_and_why_and_is_scrubbed(tmp_path, model):
    records = [ANN | {"id": "kept"}, ANN | {"id": "secret77"}, BOB | {"id": "b"}]
    index = fastid.Index.build([], model=model, path=tmp_path / "index")
    index.resolve(records)
    index.unlink("kept", "secret77", by="Ott", note="her hidden twin")
    index.unlink("kept", "b", note="not like secret77")
    index.model.save(tmp_path / "model")
    joined, parted = index.history("secret77").to_pylist()
    assert (joined["action"], joined["other_id"], parted["by"]) == ("joined", "kept", "Ott")
    assert joined["probability"] > 0.9 and parted["former_person_id"] == joined["person_id"]
    assert hashlib.sha256((tmp_path / "model").read_bytes()).hexdigest().startswith(joined["model"])
    assert "Vellacourt" not in str(index.history("kept").to_pylist())
    index.remove("secret77")
    index.compact()
    for file in (tmp_path / "index").iterdir():
        assert b"secret77" not in file.read_bytes() and b"hidden twin" not in file.read_bytes()
    assert index.history("kept")["action"].to_pylist() == ["new", "unlink", "unlink"]


def test_the_best_value_is_the_latest_that_says_something(empty):
    names = {"1": "Ann", "2": "Annika", "3": "ANN", "4": "Annika-Marie"}
    extra = {
        "1": {"city": "Dun"},
        "2": {"cohort": "n/a"},
        "3": {"city": ""},
        "4": {"city": "", "cohort": "B"},
    }
    empty.resolve([ANN | {"id": key, "entity": "x", "first_name": names[key]} | extra[key] for key in names])
    person, (row,) = empty.person("4"), empty.people().to_pylist()
    wanted = {"first_name": ("Annika-Marie", "4"), "city": ("Dunmere", "2"), "cohort": ("B", "4")}
    for name, (value, source) in wanted.items():
        assert (
            (person.values[name], person.sources[name])
            == (row[name], row[f"{name}_source"])
            == (value, source)
        )
    assert (row["person_id"], row["n_records"], person.records["3"]["first_name"]) == ("x", 4, "ANN")


def test_a_fields_value_may_come_from_a_source_with_other_columns(empty):
    assert len(empty.people()) == 0
    empty.resolve(BOB | {"id": "b", "sex": "M"})
    empty.resolve({"id": "a", "Name": "Annika Vellacourt", "Sex": "2"}, mapping={"Sex:2": "F"})
    wanted = {"first_name": "Annika", "last_name": "Vellacourt", "sex": "F", "city": None}
    assert empty.person("a").values.items() >= wanted.items() <= empty.people().to_pylist()[0].items()
    assert empty.person("a").records["a"]["sex"] == "2" and empty.person("b").values["Name"] is None


def test_a_rule_that_binds_nobody_is_pointed_out_and_can_be_dropped(desk):
    write_table(read_table([ANN | {"id": 1}]), "ann.csv")
    words = "resolve", "index", "ann.csv", "--source", "lab", "--model", "model"
    said = run(*words, "--one-per", "labs", "--one-per", "lab", "--in-order", "birth_date,city").stderr
    assert (
        "of 'labs'. It applies to no" in said and "of 'lab'.\n" in said and "'city'. It applies to no" in said
    )
    run(*words, "--one-per", "", "--in-order", "")
    assert not any(fastid.Index.open("index")._now().head.rules)


def test_an_export_carries_people_and_decisions_through_a_file(merged, desk):
    index, _, newer = merged
    index.resolve([ANN | {"id": "a"}, ANN | {"id": "b"}], must_agree="sex")
    index.unlink("a", "b", by="Ott", note='twins, "really"')
    fastid.Index.build(index.export(people=True), model="model", path="one")
    run("export", "one", "--people", "-o", "all.csv")
    run("build", "all.csv", "-o", "two", "--model", "model", "--shards", 2)
    rebuilt = fastid.Index.open("two")
    assert persons(rebuilt) == persons(index) and rebuilt.export().column_names == index.export().column_names
    assert rebuilt.person(person_id=newer).record_ids == ("bridge", "old", "vague")
    assert rebuilt.history("a")["note"].to_pylist() == ['twins, "really"']
    assert rebuilt._now().head.rules.must_agree == ("sex",)
    with pytest.raises(InputError, match="marked as different"):
        rebuilt.link("a", "b")
    altered = [row | {"person_id": "same"} for row in rows_of("all.csv")]
    with pytest.raises(InputError, match="contradicts the person ids"):
        fastid.Index.build(altered, model="model")


def test_only_given_entities_and_decisions_are_labels(merged):
    index, *_ = merged
    index.resolve(
        [ANN | {"id": "a", "entity": "x"}, ANN | {"id": "a2", "entity": "x"}, ANN | {"id": "joined"}]
    )
    index.resolve([BOB | {"id": "b"}, BOB | {"id": "b2"}, BOB | {"id": "b3"}])
    index.link("b", "b2")
    index.unlink("old", "b")
    labelled, places, marks = own_labels(index._store, index._now(), 0)
    groups = dict(zip(labelled.column(-2), labelled.column(-1), strict=True))
    assert sorted(groups) == [b"a", b"a2", b"b", b"b2"] and len(places) == 6
    assert groups[b"a"] == groups[b"a2"] != groups[b"b"] == groups[b"b2"]
    assert (marks.queries.column(-2), marks.records.column(-2), list(marks.same)) == (
        [b"old"],
        [b"b"],
        [False],
    )


@pytest.mark.parametrize("method", ["resolve", "add"])
def test_a_sources_columns_and_codes_pair_themselves_for_good(sample, model, method):
    ours = sample["registry"].slice(0, 300)
    theirs = foreign(ours.slice(0, 100))
    plain, index = (fastid.Index.build(ours, model=model) for _ in range(2))
    getattr(plain, method)([row | {"id": f"x{row['id']}"} for row in ours.slice(0, 100).to_pylist()])
    getattr(index, method)([row | {"id": f"x{row['id']}"} for row in theirs.to_pylist()])
    for _ in range(2):
        for record in ours.slice(0, 20).to_pylist():
            assert index.neighbors(record, k=2) == plain.neighbors(record, k=2)
        assert set(index.export()["sex"].to_pylist()) >= {"1", "2", "F", "M"}
        index.use_model(model)


def test_a_lone_record_is_stored_even_if_it_identifies_nobody(sample, model):
    index = fastid.Index.build(sample["registry"][:100], model=model)
    assert statuses(index.resolve({"id": "b", "sex": "F", "ward": "Emergency"})) == ["new"]
    with pytest.raises(InputError, match="can identify nobody"):
        index.resolve([{"id": key, "sex": "F", "Wer": "Roe"} for key in range(20)])


@pytest.mark.parametrize(
    ("record", "mapping"),
    [(ANN, {"city": "ignore"}), ({"Client": "Vellacourt Annika"}, {"Client": "family_name_first"})],
)
def test_a_mapping_that_names_no_field_holds_under_another_model(empty, model, record, mapping):
    empty.add(record | {"id": "a"}, mapping=mapping)
    before = empty.neighbors(ANN)
    empty.use_model(model)
    assert empty.neighbors(ANN) == before


def test_rows_are_numbered_only_where_that_replaces_nobody(empty):
    assert empty.resolve([ANN], "a")["id"].to_pylist() == ["a:1"]
    with pytest.raises(InputError, match="numbers are taken"):
        empty.resolve([BOB], "a")
    with pytest.raises(InputError, match="no column 'id'"):
        empty.resolve([BOB])
    with pytest.raises(InputError, match="no colon"):
        empty.resolve([BOB], "a:b")


@needs_fork
@forks_with_threads
def test_processes_that_make_the_index_and_enrol_one_person_at_once_make_one(desk):
    for key in "abcd":
        write_table(read_table([ANN | {"id": key}]), f"{key}.csv")
    children = [
        in_child(partial(run, "resolve", "index", f"{key}.csv", "--model", "model")) for key in "abcd"
    ]
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 4
    assert fastid.Index.open("index").people()["n_records"].to_pylist() == [4]


def test_an_index_is_made_without_labels(tmp_path):
    truth = make_sample(people=0, queries=0, train=900, seed=6)["train"]
    write_table(truth.drop_columns("entity"), tmp_path / "table.csv")
    run("resolve", tmp_path / "index", tmp_path / "table.csv", "-o", tmp_path / "out.csv")
    assert (
        pairwise_f1([row["person_id"] for row in rows_of(tmp_path / "out.csv")], truth["entity"].to_pylist())
        > 0.94
    )
    assert not fastid.Index.open(tmp_path / "index").model.labelled


def test_a_marked_review_file_is_obeyed_and_not_asked_again(desk):
    twins = [ANN | {"id": key, "entity": key} for key in "abc"]
    fastid.Index.build([], model="model", path="index").resolve(twins)
    run("review", "index", "-o", "pairs.csv")
    pairs = rows_of("pairs.csv")
    assert len(pairs) == 3 and pairs[0]["first_name_1"] == "Annika" and "For: " in pairs[0]["explanation"]
    marks = [pair | {"same": mark} for pair, mark in zip(pairs, ["ja", "nein", "yes"], strict=True)]
    write_table(read_table(marks), "pairs.csv")
    said = run("review", "index", "pairs.csv", "--by", "Ott").stderr
    assert "Took in 2 marks" in said and "row 3 of pairs.csv was not taken in" in said
    assert "would be lost" in run("review", "index", "-o", "pairs.csv", status=1).stderr
    assert "No pair waits" in run("review", "index").stderr
    a, b = pairs[0]["query_id"], pairs[0]["candidate_id"]
    assert "were marked the same" in run("history", "index", a).stdout
    assert "Event 5: both" in run("link", "index", a, b).stderr
    assert "link of event 5" in run("unlink", "index", a, b, status=1).stderr


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_stored_records_are_explained_where_the_whole_name_is_a_field(sample):
    columns = ["first_name", "last_name", "birth_date"]
    registry = sample["registry"].select(["id", *columns]).slice(0, 400)
    index = fastid.Index.build(registry, train=sample["train"].select(["entity", *columns])[:600], trees=0)
    index.resolve([ANN | {"id": key, "entity": key} for key in "ab"])
    (found,) = waiting(index._store, 9).reasons
    assert found[-1].field == "whole name" and found[-1].finding.startswith("the same")
