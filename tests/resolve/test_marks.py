"""The marks of a review file: obeyed, never asked again, and learned from."""

import shutil

import numpy as np
import pytest

import fastid
from fastid.index.searching import searcher_for
from fastid.mapping.reader import Reader
from fastid.training.correction import correction_from
from tests.command import rows_of


@pytest.fixture(scope="module")
def marked(sample, index, tmp_path_factory):
    """Marks that go against the model: its surest matches are refused, and strangers are given a record."""
    folder = tmp_path_factory.mktemp("marked")
    results = index.match(sample["queries"], review=folder / "first.csv").to_pylist()
    matched = [row for row in results if row["status"] == "match"][:3]
    strangers = [row for row in results if row["probability"] < 0.001][:3]
    marks = {
        (row["query_id"], row["candidate_id"]): "no" for row in matched + rows_of(folder / "first.csv")[:9]
    }
    marks |= {(row["query_id"], f"r{at}"): "yes" for at, row in enumerate(strangers)}
    table = [
        {"query_id": query, "registry_id": record, "same": same} for (query, record), same in marks.items()
    ]
    labels = [sample["train"], table]
    fastid.Index.build(
        sample["registry"], train=labels, queries=sample["queries"], path=folder / "index", trees=0
    )
    return folder, marks


@pytest.mark.parametrize("one_to_one", [False, True])
def test_marks_are_obeyed_and_never_asked_again(sample, marked, one_to_one):
    folder, marks = marked
    index = fastid.Index.open(folder / "index")
    results = index.match(
        sample["queries"], review=folder / "second.csv", one_to_one=one_to_one, explain=True
    )
    answers = {row["query_id"]: row["registry_id"] for row in results.to_pylist()}
    queries = {row.pop("id"): row for row in sample["queries"].to_pylist()}
    for (query, record), same in marks.items():
        assert (answers[query] == record) == (index.identify(queries[query]).id == record) == (same == "yes")
    again = {(row["query_id"], row["candidate_id"]) for row in rows_of(folder / "second.csv")}
    assert again and not again & set(marks)


def test_a_mark_goes_with_its_record(sample, marked, tmp_path):
    folder, marks = marked
    copy = fastid.Index.open(shutil.copytree(folder / "index", tmp_path / "index"))
    records = sample["registry"].slice(0, 1)
    (query,) = (row for row in sample["queries"].to_pylist() if (row["id"], "r0") in marks)
    assert copy.identify(query).id == "r0"
    copy.remove("r0")
    copy.add(records)
    assert copy.identify(query).id != "r0"


@pytest.mark.parametrize("same", [False, True])
def test_marks_move_the_odds_of_unmarked_queries_their_way(sample, snapshot, same):
    table = sample["queries"]
    queries = Reader(snapshot.learned.fields, table.column_names, {}, "", quiet=True).records(table)
    searcher = searcher_for(snapshot)
    answers = searcher.answer(queries)
    doubtful = np.argsort(np.abs(answers.probabilities - 0.5))[:30]
    marked, others = doubtful[::2], answers.winners[doubtful[1::2]]
    records = answers.candidates.records.take(answers.winners[marked])
    correct = correction_from(searcher.answer(queries.take(marked)), 1.0, records, np.full(len(marked), same))
    shifts = np.log(correct(answers.odds, answers.evidence) / answers.odds)[others]
    assert np.median(shifts) * (1 if same else -1) > 1


@pytest.mark.parametrize("change", ["retrain", "use_model"])
def test_marks_outlast_a_change_of_the_fields(sample, change):
    queries = sample["queries"].rename_columns({"postcode": "zip"})  # Only the queries show how it pairs.
    query = next(row for row in queries.to_pylist() if row["zip"])
    mark = {f"query_{name}": cell for name, cell in query.items()} | {"candidate_id": "r0", "same": "yes"}
    index = fastid.Index.build(sample["registry"], train=[sample["train"], [mark]], queries=queries, trees=0)
    if change == "retrain":
        index.retrain(fields={"middle_name": "ignore"})
    else:
        index.use_model(fastid.train(sample["train"].drop_columns("middle_name"), trees=0))
    assert "middle_name" not in index.model.fields
    assert index.identify(query, mapping={"zip": "postcode"}).id == "r0"
