"""fastid.dedupe, as a user calls it."""

import random
from pathlib import Path

import pyarrow as pa
import pytest

import fastid
from fastid.sample import make_sample
from fastid.tables import read_table, write_table
from tests.command import rows_of, run
from tests.resolve import kit
from tests.resolve.kit import ANN, BOB


def pairwise_f1(result, entities):
    return kit.pairwise_f1(result["cluster_id"].to_pylist(), entities.to_pylist())


def clusters_of(table, **options):
    return fastid.dedupe(table, **options)["cluster_id"].to_pylist()


@pytest.fixture(scope="module")
def truth():
    return make_sample(people=0, queries=0, train=1200, seed=5)["train"]


@pytest.fixture(scope="module")
def table(truth):
    return truth.drop_columns("entity")


@pytest.fixture(scope="module")
def result(table):
    return fastid.dedupe(table, threads=1)


def test_each_row_gets_the_first_id_of_its_cluster_and_a_probability(table, result):
    assert result.column_names == ["id", "cluster_id", "probability"]
    assert result["id"].to_pylist() == table["id"].to_pylist()
    firsts = {}
    for row in result.to_pylist():
        assert firsts.setdefault(row["cluster_id"], row["id"]) == row["cluster_id"]
        assert 0 < row["probability"] <= 1


def test_people_are_found_without_labels(truth, result):
    assert pairwise_f1(result, truth["entity"]) > 0.95


def test_threads_do_not_change_the_answer(table, result):
    assert fastid.dedupe(table, threads=3).equals(result)


def test_people_are_found_with_a_model(truth, table, model):
    assert pairwise_f1(fastid.dedupe(table, model=model), truth["entity"]) > 0.97


@pytest.mark.parametrize(("n_labelled", "floor"), [(1500, 0.97), (200, 0.95)])
def test_people_are_found_with_many_labels_or_few(truth, table, sample, n_labelled, floor):
    found = fastid.dedupe(table, train=sample["train"].slice(0, n_labelled))
    assert pairwise_f1(found, truth["entity"]) > floor


def test_marked_pairs_are_obeyed(table, result):
    ids, clusters = table["id"].to_pylist(), result["cluster_id"].to_pylist()
    mate = next(row for row in range(len(ids)) if clusters[row] != ids[row])
    first, second = [row for row in range(len(ids)) if clusters[row] == ids[row] != clusters[mate]][:2]
    marks = [
        {"left": clusters[mate], "right": ids[mate], "same": "no"},
        {"left": ids[first], "right": ids[second], "same": "yes"},
    ]
    found = dict(zip(ids, clusters_of(table, train=marks), strict=True))
    assert found[clusters[mate]] != found[ids[mate]]
    assert found[ids[first]] == found[ids[second]]


def test_records_that_share_an_entity_stay_together():
    found = fastid.dedupe([ANN | {"entity": "x"}, BOB | {"entity": "x"}, BOB | {"entity": ""}]).to_pylist()
    assert [(row["cluster_id"], row["probability"]) for row in found[:2]] == [("1", 1.0)] * 2


@pytest.mark.parametrize("with_model", [False, True])
def test_vague_records_do_not_fuse_a_family(table, model, with_model):
    home = table.drop_null().to_pylist()[0] | {"last_name": "Vellacourt", "phone": "5550143377"}
    home = {column: home[column] for column in home if column not in ("id", "middle_name", "sex")}
    family = [("Marguerite", "1961-03-14"), ("Desmond", "1958-10-02"), ("Imogen", "1990-07-23")]
    rows = [
        home | {"id": f"{name}{copy}", "first_name": name + "e" * copy, "birth_date": born}
        for name, born in family
        for copy in range(2)
    ]
    vague = [("", ""), ("M", ""), ("D", ""), ("Desmond", "1961-03-14"), ("Imogen", "1958-10-02")]
    rows += [home | {"id": f"v{at}", "first_name": a, "birth_date": b} for at, (a, b) in enumerate(vague)]
    found = clusters_of(rows + table.to_pylist(), model=model if with_model else None)
    assert found[0:6:2] == found[1:6:2]
    assert len(set(found[:6])) == 3


def test_columns_that_repeat_the_town_do_not_fuse_its_people(truth):
    towns = [int(entity[1:]) % 40 for entity in truth["entity"].to_pylist()]
    table = truth.select(["id", "first_name", "last_name", "birth_date"])
    for column, factor in (("postcode", 7919), ("ward_code", 104_729), ("clinic_code", 1_299_709)):
        table = table.append_column(column, [[f"{(town + 1) * factor % 99_991:05}" for town in towns]])
    assert pairwise_f1(fastid.dedupe(table), truth["entity"]) > 0.9


def test_a_table_without_duplicates_is_left_nearly_alone(sample):
    assert len(set(clusters_of(sample["registry"]))) > 0.99 * len(sample["registry"])


def test_tiny_tables(table):
    for empty in ([], table.slice(0, 0)):
        assert fastid.dedupe(empty).schema.types == [pa.string(), pa.string(), pa.float64()]
        assert clusters_of(empty) == []
    assert fastid.dedupe([ANN]).to_pylist() == [{"id": "1", "cluster_id": "1", "probability": 1.0}]
    assert clusters_of([ANN, BOB, ANN | {"first_name": "Anika"}]) == ["1", "2", "1"]


def test_identical_records_are_one_person_and_are_searched_as_two():
    events = []
    with fastid.listen(events.append):
        assert set(clusters_of(pa.table({key: [cell] * 50_000 for key, cell in ANN.items()}))) == {"1"}
    assert max(event.total for event in events if event.text == "Searching for duplicates") == 2


@pytest.mark.parametrize("supervision", ["model", "labels", "none"])
def test_the_order_of_the_rows_changes_nothing(table, sample, model, supervision):
    """Some rows are exact copies, and some fit several people alike, so there are ties to break."""
    options = {"model": {"model": model}, "labels": {"train": sample["train"]}, "none": {}}[supervision]
    for seed in range(6 if supervision == "model" else 1):
        rng = random.Random(seed)
        rows = rng.sample(table.to_pylist(), 500)
        rows += [row | {"id": f"copy{at}"} for at, row in enumerate(rng.choices(rows[:40], k=60))]
        rows += [
            {"id": f"vague{at}", "last_name": row["last_name"], "street": row["street"]}
            for at, row in enumerate(rows[:60])
        ]
        results = [
            fastid.dedupe(order, **options).to_pydict() for order in (rows, rng.sample(rows, len(rows)))
        ]
        first, second = (
            (
                kit.groups(dict(zip(each["id"], each["cluster_id"], strict=True))),
                dict(zip(each["id"], each["probability"], strict=True)),
            )
            for each in results
        )
        assert first == second and len(first[0]) < 540


@pytest.mark.filterwarnings("ignore:These fields cannot")
def test_a_higher_threshold_joins_fewer(table, model):
    rows = table.select(["id", "first_name", "last_name", "city"])
    sizes = [len(set(clusters_of(rows, model=model, threshold=share))) for share in (0.2, 0.5, 0.99)]
    assert sizes[0] < sizes[1] < sizes[2]
    with pytest.raises(fastid.InputError, match="between 0 and 1"):
        fastid.dedupe(rows, model=model, threshold=90)


def test_records_that_say_nothing_are_not_one_person(table, model):
    blanks = [{"id": f"b{row}"} for row in range(30)]
    for options in ({}, {"model": model}):
        assert clusters_of(table.to_pylist()[:400] + blanks, **options)[400:] == [b["id"] for b in blanks]


def test_many_variants_of_one_person_make_one_cluster(table, model):
    own = table.to_pylist()[0]
    variants = [own | {"id": f"v{row}", "phone": f"555{row // 8:04}{row % 8}00"} for row in range(200)]
    assert len(set(clusters_of(variants + table.to_pylist()[1:], model=model)[:200])) == 1


def test_bad_input_is_refused(table, model):
    with pytest.raises(fastid.InputError, match="rows 1 and 2"):
        fastid.dedupe([ANN | {"id": "a"}, BOB | {"id": "a"}])
    with pytest.raises(fastid.InputError, match="not both"):
        fastid.dedupe(table, model=model, train=table)
    with pytest.raises(fastid.InputError, match="no column 'entity'"):
        fastid.dedupe(table, train=table)
    with pytest.raises(fastid.InputError, match=r"Row 1 .* not found"):
        fastid.dedupe(table, train=[{"left": "t0", "right": "nobody", "same": "yes"}])


def test_a_mark_against_an_entity_is_reported():
    rows = [ANN | {"id": "a", "entity": "x"}, BOB | {"id": "b", "entity": "x"}]
    with pytest.warns(UserWarning) as warned:
        assert clusters_of(rows, train=[{"left": "a", "right": "b", "same": "no"}]) == ["a", "a"]
    assert any("rows 1 and 2 are marked as different" in str(each.message) for each in warned)


@pytest.mark.parametrize("with_model", [False, True])
def test_sources_keep_their_ids_apart_and_pair_their_columns(table, truth, model, with_model):
    first, second = (table.take(list(range(at, len(table), 2))).drop_columns("id") for at in (0, 1))
    events, sources = [], {"a": first.drop_columns("phone"), "b": kit.foreign(second)}
    with fastid.listen(events.append):
        found = fastid.dedupe(sources, model=model if with_model else None)
    assert any("c2=birth_date" in event.text and "c0:1=" in event.text for event in events)
    assert found["id"][0].as_py() == "a:1" and found["id"][len(first)].as_py() == "b:1"
    entities = truth["entity"].to_pylist()
    assert kit.pairwise_f1(found["cluster_id"].to_pylist(), entities[::2] + entities[1::2]) > 0.93
    with pytest.raises(fastid.InputError, match="the sources are 'a', 'b'"):
        fastid.dedupe({"a": [ANN], "b": [BOB]}, model=model, one_per="c")


def test_the_command_explains_reports_and_never_asks_a_marked_pair_again(desk, table):
    write_table(table.select(["id", "first_name", "last_name", "city"]).slice(0, 600), "one.csv")
    write_table(read_table([{"id": "t0", "first_name": "<b>Ann", "last_name": "Voss"}]), "two.csv")
    words = "dedupe", "one.csv", "late=two.csv", "-o", "out.csv", "--review"
    run(*words, "first.csv", "--explain", "--report", "page.html")
    found = {row["id"]: row for row in rows_of("out.csv")}
    linked = [row for row in found.values() if row["linked_id"]]
    assert "late:t0" in found and "one:t0" in found and len(linked) > 100
    assert all(found[row["linked_id"]]["cluster_id"] == row["cluster_id"] for row in linked)
    assert (
        all("For: " in row["explanation"] for row in linked)
        and "Close calls" in Path("page.html").read_text()
    )
    asked = rows_of("first.csv")[:12]
    marks = [row | {"same": "no" if row["status"] == "joined" else ""} for row in asked]
    write_table(read_table(marks), "first.csv")
    run(*words, "second.csv", "--train", "first.csv")
    clusters = {row["id"]: row["cluster_id"] for row in rows_of("out.csv")}
    marked = [(row["query_id"], row["candidate_id"]) for row in marks if row["same"]]
    again = [{row["query_id"], row["candidate_id"]} for row in rows_of("second.csv")]
    assert marked and all(clusters[a] != clusters[b] and {a, b} not in again for a, b in marked)
