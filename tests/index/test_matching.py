"""What a user can count on from identify, match and their options."""

import math
import pickle
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import fastid
from fastid.evaluation import evaluate
from fastid.index import batch
from fastid_ext import cpu
from tests.variants import on_cpu

COLUMNS = ["query_id", "registry_id", "candidate_id", "probability", "distance", "status"]


@pytest.fixture(scope="module")
def results(index, sample):
    return index.match(sample["queries"])


@pytest.fixture(scope="module")
def member(sample):
    return next(record for record in sample["registry"].to_pylist() if all(record.values()))


def test_there_is_one_row_a_query_and_few_errors(results, sample):
    assert results.column_names == COLUMNS
    assert results["query_id"] == sample["queries"]["id"]
    figures = evaluate(results, sample["truth"]).figures()
    assert figures["f1"] > 0.96 and figures["ece"] < 0.03 and figures["fcr"] < 0.005
    for row in results.to_pylist():
        assert row["registry_id"] == (row["candidate_id"] if row["status"] == "match" else None)
        assert (row["distance"] is None) == (row["candidate_id"] is None)


def test_a_record_gets_the_same_answer_alone_and_in_any_batch(index, sample, results, monkeypatch):
    for query, row in zip(sample["queries"].to_pylist(), results.to_pylist(), strict=True):
        match = index.identify(query)
        alone = [query["id"], match.id, match.candidate_id, match.probability, match.distance, match.status]
        assert alone == list(row.values())
        assert sum(candidate.probability for candidate in match.candidates) <= 1 + 1e-12
    order = np.random.default_rng(0).permutation(len(results))[:150]
    monkeypatch.setattr(batch, "BATCH_ROWS", 64)
    assert index.match(sample["queries"].take(order)) == results.take(order)


@pytest.mark.parametrize("engine", ["auto", "prototypes", "exhaustive"])
def test_engines_threads_and_processors_change_nothing(index, sample, results, engine):
    for threads, variant in enumerate(cpu.available(), 1):
        with on_cpu(variant):
            assert index.match(sample["queries"][:80], engine=engine, threads=threads) == results[:80]


def test_a_cap_on_false_accepts_raises_the_threshold(index, sample, results):
    rates = [index.error_rates(max_far=cap) for cap in (0.2, 0.02, 0.002)]
    assert rates[0].threshold < rates[1].threshold < rates[2].threshold
    assert rates[0].frr < rates[2].frr and rates[2].far <= 0.002
    capped = index.match(sample["queries"], max_far=0.02)
    assert capped["probability"] == results["probability"]
    accepted = capped.filter(pa.compute.is_valid(capped["registry_id"]))
    assert min(accepted["probability"].to_pylist()) >= rates[1].threshold
    assert evaluate(capped, sample["truth"]).figures()["far"] <= 0.03


def test_more_strangers_or_a_larger_registry_make_a_candidate_less_likely(index, sample, model, member):
    partial = {name: member[name] for name in ("first_name", "last_name")}
    few, many = (index.identify(partial, stranger_share=share).probability for share in (0.1, 0.9))
    assert few > many > 0
    small = fastid.Index.build(sample["registry"][:100], model=model)
    assert small.error_rates(max_far=0.01).threshold < index.error_rates(max_far=0.01).threshold


def test_two_people_who_fit_alike_are_ambiguous_unless_they_are_one(sample, model, member):
    others = sample["registry"].to_pylist()[50:]
    pair = [member | {"id": "b"}, member | {"id": "a"}]
    two = [record | {"entity": record["id"]} for record in others + pair]
    match = fastid.Index.build(two, model=model).identify(member)
    assert (match.status, match.id, match.candidate_id) == ("ambiguous", None, "a")
    assert match.probability == pytest.approx(0.5, abs=0.01)
    assert match.explain().startswith("Ambiguous: a is 50.0% likely, and b 50.0%.")
    grouped = [record | {"entity": "one" if record in pair else None} for record in others + pair]
    match = fastid.Index.build(grouped, model=model).identify(member)
    assert (match.id, match.probability > 0.99) == ("a", True)


def test_an_explanation_gives_each_field_its_say(index, member):
    query = member | {"last_name": member["last_name"] + "x", "phone": "", "birth_date": "2021-05-29"}
    match = index.identify(query)
    verdict, _, _, *rows = match.explain().splitlines()
    lines = {row.split()[0]: row for row in rows}
    assert f" {member['id']}" in verdict and list(lines) == list(index.model.fields)
    assert "one slip apart" in lines["last_name"] and lines["last_name"].endswith("for")
    assert member["birth_date"] in lines["birth_date"] and lines["birth_date"].endswith("against")
    assert "missing" in lines["phone"] and lines["phone"].endswith("neutral")
    line = index.match([query], explain=True)["explanation"][0].as_py()
    assert "Against: birth_date (different). Missing: phone." in line and member["last_name"] not in line
    with pytest.raises(fastid.InputError, match="not in the index"):
        match.explain("nobody")
    assert pickle.loads(pickle.dumps(match)) == match


def test_a_rejected_candidate_is_explained_too(index, member):
    match = index.identify(member | {"first_name": "Zebedee", "middle_name": "Quill"})
    assert (match.id, match.candidate_id) == (None, member["id"])
    assert match.explain().startswith("Unknown: the best candidate") and "against" in match.explain()
    assert index.identify({"first_name": ""}).status == "unknown"


def test_swapped_names_and_swapped_day_and_month_are_found(index, sample):
    early = [r for r in sample["registry"].to_pylist() if all(r.values()) and r["birth_date"][8:] < "13"][:30]
    for record in early:
        year, month, day = record["birth_date"].split("-")
        query = record | {"first_name": record["last_name"], "last_name": record["first_name"]}
        assert index.identify(query | {"birth_date": f"{year}-{day}-{month}"}).id == record["id"]


def test_one_to_one_gives_a_person_to_the_better_query(index, sample, member, monkeypatch):
    worse = member | {"id": "worse", "first_name": member["first_name"][0], "birth_date": "", "phone": ""}
    queries = [worse, *sample["queries"].to_pylist(), member | {"id": "better"}]
    assert Counter(index.match(queries)["registry_id"].to_pylist())[member["id"]] >= 2
    monkeypatch.setattr(batch, "BATCH_ROWS", 100)
    assigned = index.match(queries, one_to_one=True, explain=True)
    given = assigned["registry_id"].to_pylist()
    assert (given[0], given[-1]) == (None, member["id"])
    assert max(Counter(filter(None, given)).values()) == 1
    assert evaluate(assigned[1:-1], sample["truth"]).figures()["f1"] > 0.96
    assert len(index.match(sample["queries"][:0], one_to_one=True)) == 0


def test_candidate_pairs_are_those_of_identify_or_of_neighbors(index, sample):
    queries = sample["queries"].to_pylist()[:60]
    rows = [tuple(row.values()) for row in index.candidate_pairs(queries).to_pylist()]
    assert sorted(rows) == sorted(
        (query["id"], *candidate) for query in queries for candidate in index.identify(query).candidates
    )
    found = index.candidate_pairs(queries, k=4, radius=math.inf).drop_columns("probability")
    rows = [tuple(row.values()) for row in found.to_pylist()]
    assert rows == [(query["id"], *near) for query in queries for near in index.neighbors(query, k=4)]


def test_neighbors_beyond_the_kernels_list_are_in_the_same_order(sample, model, member):
    both = pa.concat_tables([sample["registry"], sample["train"].drop_columns("entity")])
    index = fastid.Index.build(both, model=model)
    everyone = index.neighbors(member, k=10**6)
    assert len(everyone) == len(index) and everyone[:2000] == index.neighbors(member, k=2000)


def test_the_approximate_search_is_off_unless_asked_for_and_reports_its_recall(index, sample, results):
    events = []
    with fastid.listen(events.append):
        index.match(sample["queries"])
        assert not any("approximate" in event.text for event in events)
        found = index.match(sample["queries"], approximate=True)
    assert "of" in (said := [e.text for e in events if "approximate" in e.text])[-1] and "queries" in said[-1]
    assert np.mean(np.array(found["registry_id"].to_pylist()) == results["registry_id"].to_pylist()) > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_far": 1.5}, "between 0 and 1"),
        ({"stranger_share": 0}, "between 0 and 1"),
        ({"engine": "fast"}, "Choose from auto"),
        ({"threads": 0}, "1 or more"),
        ({"budget": 100, "approximate": True}, "one of the two"),
    ],
)
def test_bad_options_name_their_remedy(index, sample, options, message):
    with pytest.raises(fastid.InputError, match=message):
        index.match(sample["queries"], **options)
