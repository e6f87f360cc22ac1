"""`score`, `candidate_pairs` and `explain` for pairs that the caller chooses, and rules that bind a match."""

import math

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastid
from fastid.tables.marks import read_marks
from fastid.training.pairfile import id_columns
from tests.command import rows_of, run
from tests.resolve.kit import ANN, BOB


@pytest.fixture(scope="module")
def stored(sample):
    return {row["id"]: row for row in sample["registry"].to_pylist()}


@pytest.mark.parametrize("lacking", [(), ("birth_date", "street", "phone", "postcode")])
def test_score_gives_every_candidate_the_odds_and_weights_of_the_match(index, sample, stored, lacking):
    n_candidates = 0
    for query in sample["queries"].drop_columns(list(lacking)).to_pylist()[:80]:
        match = index.identify(query)
        rights = [stored[each.id] for each in match.candidates]
        scores = index.score([query] * len(rights), rights).to_pylist() if rights else []
        for candidate, scored in zip(match.candidates, scores, strict=True):
            weights = {f"weight_{line.field}": line.weight for line, *_ in match._reasons[candidate.id]}
            assert {name: scored[name] for name in weights} == pytest.approx(weights)
            lead = math.log(candidate.probability / match.probability)
            assert scored["log_odds"] - scores[0]["log_odds"] == pytest.approx(lead, abs=1e-6)
        if len(scores) == 1:
            assert scores[0]["probability"] == pytest.approx(match.probability)
        n_candidates += len(scores)
    assert n_candidates > 60


def test_score_takes_dicts_and_frames_of_people_who_are_not_stored(index):
    frame = pd.DataFrame([ANN, ANN])
    alike, unlike = index.score(frame, pl.DataFrame([ANN | {"first_name": "Anika"}, BOB]))[
        "probability"
    ].to_pylist()
    assert alike > 0.9 and unlike < 0.001
    assert index.score(ANN, BOB)["probability"].to_pylist() == [unlike]
    assert len(index.score(frame[:0], frame[:0])) == 0
    assert (
        index.score(ANN, ANN, stranger_share=0.99)["log_odds"][0].as_py()
        < index.score(ANN, ANN)["log_odds"][0].as_py() - 4
    )


def test_sides_that_cannot_be_paired_are_refused(index):
    with pytest.raises(fastid.InputError, match="2 records in left and 1 in right"):
        index.score([ANN, BOB], [ANN])
    with pytest.raises(fastid.InputError, match="no field in common"):
        index.score({"first_name": "Ann"}, {"city": "Dunmere"})


def test_candidate_pairs_have_probabilities_and_k_of_them(index, sample):
    queries = sample["queries"][:20]
    found = index.candidate_pairs(queries).to_pylist()
    for query in queries.to_pylist():
        own = {row["registry_id"]: row["probability"] for row in found if row["query_id"] == query["id"]}
        assert own == pytest.approx({each.id: each.probability for each in index.identify(query).candidates})
    assert len(index.candidate_pairs(queries, k=5)) == 100


def test_any_record_is_explained(index, stored):
    match = index.identify(stored["r1"])
    assert "r7" not in [each.id for each in match.candidates]
    assert match.explain("r7").startswith("r7 is no candidate. It would be under 0.1% likely")
    assert "Vellacourt" in match.explain(ANN)
    with pytest.raises(fastid.InputError):
        match.explain("nobody")


@pytest.fixture
def ruled(model):
    return fastid.Index.build(
        [ANN | {"id": "a", "state": "KY", "died": "2001-01-01"}, BOB | {"id": "b"}], model=model
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_rules_bind_a_match_and_a_lookup(ruled):
    queries = [
        ANN | {"state": state, "seen": seen} for state, seen in (("ky", "1999"), ("OH", "1999"), ("", "2005"))
    ]
    ruled.add(BOB | {"id": "c", "first_name": "Xavier", "seen": "2000"})
    for rules, expected in [
        ({}, ["a", "a", "a"]),
        ({"must_agree": ["State"]}, ["a", None, "a"]),
        ({"in_order": "seen,died"}, ["a", "a", None]),
    ]:
        assert ruled.match(queries, **rules)["registry_id"].to_pylist() == expected
        assert [ruled.identify(query, **rules).id for query in queries] == expected


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_indexs_own_rules_bind_its_answers_through_all_of_a_persons_records(ruled):
    assert ruled.resolve(ANN | {"id": "a2", "sex": "F"}, must_agree="state")["status"].to_pylist() == [
        "joined"
    ]
    assert ruled.identify(ANN | {"sex": "F", "state": "OH"}).id is None
    assert ruled.match([ANN | {"sex": "F", "state": state} for state in ("OH", "KY")])[
        "status"
    ].to_pylist() == ["unknown", "match"]


@pytest.mark.parametrize(
    "frame", [pa.table, pd.DataFrame, pl.DataFrame, lambda columns: duckdb.from_arrow(pa.table(columns))]
)
def test_whole_numbers_stay_ids(frame, model, tmp_path):
    def table(ids):
        return frame({"id": ids} | {name: [ANN[name], BOB[name]] for name in ANN})

    fastid.Index.build(table([2**60, 7]), model=model, path=tmp_path / "index").remove(7)
    index = fastid.Index.open(tmp_path / "index")
    found = index.match(table([1, 2])).select(["query_id", "registry_id"])
    assert found.to_pydict() == {"query_id": [1, 2], "registry_id": [2**60, None]}
    assert index.candidate_pairs(table([1, 2]))["registry_id"].to_pylist() == [2**60]
    assert fastid.dedupe(table([5, 6]), model=index)["cluster_id"].to_pylist() == [5, 6]
    index.add(BOB | {"id": "007"})
    assert index.match(table([1, 2]))["registry_id"].to_pylist() == [str(2**60), "007"]


def test_a_frame_comes_back_with_its_clusters_and_exact_ids(model):
    frame = pd.DataFrame([ANN | {"id": 2**60 + 1}, BOB | {"id": 2}, ANN | {"id": 3}], index=[9, 8, 7])
    joined = fastid.dedupe(frame, model=model, join=True)
    assert joined[frame.columns].equals(frame) and joined["cluster_id"].tolist() == [2**60 + 1, 2, 2**60 + 1]
    matched = fastid.Index.build(frame[:1], model=model).match(frame, join=True)
    assert matched["registry_id"].tolist() == [2**60 + 1, pd.NA, 2**60 + 1]


def test_blank_ids_can_be_passed_over(model):
    rows = [ANN | {"id": ""}, ANN | {"id": "x"}]
    with pytest.raises(fastid.InputError, match="--id '#'"):
        fastid.dedupe(rows, model=model)
    assert fastid.dedupe(rows, model=model, id="#")["cluster_id"].to_pylist() == ["1", "1"]
    assert fastid.Index.build(rows, model=model, id="#").identify(ANN).id == "1"


def test_dedupe_takes_an_index_as_its_model_and_its_clusters_are_measured(desk):
    run("build", "registry.csv", "--model", "model", "-o", "index")
    run(*"dedupe queries.csv --model index --join --save-model kept -o joined.csv --report r.html".split())
    assert list(rows_of("joined.csv")[0])[-3:] == ["phone", "cluster_id", "probability"]
    assert fastid.Model.load("kept").labelled and "If different" in (desk / "r.html").read_text()
    (desk / "found.csv").write_text("id,cluster_id\na,a\nb,a\nc,a\nd,d\ne,e\n")
    (desk / "true.csv").write_text("id,entity\na,1\nb,1\nc,2\nd,2\ne,\n")
    figures = fastid.evaluate("found.csv", "true.csv")
    assert [
        figures[name] for name in ("pair_precision", "pair_recall", "bcubed_precision", "bcubed_recall")
    ] == (pytest.approx([1 / 3, 1 / 2, (2 / 3 + 2 / 3 + 1 / 3 + 2) / 5, 4 / 5]))
    assert [(row["cluster_id"], row["wrong_pairs"], row["missed_pairs"]) for row in figures["worst"]] == [
        ("a", 2, 1),
        ("d", 0, 1),
    ]
    assert "a, b, c" in run("evaluate", "found.csv", "true.csv", "--report", "e.html").stdout
    with pytest.raises(fastid.InputError, match=r"1 ids of found\.csv are not in"):
        fastid.evaluate("found.csv", rows_of("true.csv")[:4])


def test_splinks_labels_are_read():
    scores = ["1.0", "0.5", "0"]
    labels = pa.table(
        {
            "source_dataset_l": scores,
            "unique_id_l": scores,
            "unique_id_r": scores,
            "clerical_match_score": scores,
        }
    )
    assert id_columns(labels.column_names, "") == ["unique_id_l", "unique_id_r"]
    assert [each.tolist() for each in read_marks(labels, "")] == [[0, 2], [True, False]]
