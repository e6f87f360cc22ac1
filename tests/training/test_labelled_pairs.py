"""Labels that come as pairs marked same or different."""

import pyarrow as pa
import pytest

import fastid
from fastid import InputError
from fastid.events import listen
from fastid.fields.records import ENTITY, ID
from fastid.mapping.reader import Reader
from fastid.training.pairfile import read_pairs

QUERY_IDS, REGISTRY_IDS = ["q5", "q2", "q5"], ["r9", "r1", "r3"]


@pytest.fixture
def read(index, sample):
    registry, queries = index._now().registry, sample["queries"]

    def all_queries():
        reader = Reader(registry.fields, queries.column_names, {}, "the queries")
        return reader.records(queries, reader.ids(queries))

    def read(columns, *, with_queries=True):
        return read_pairs(
            pa.table(columns), registry, all_queries if with_queries else lambda: None, ({}, {}), "labels"
        )

    return read


def texts(records, column):
    return [cell.decode() for cell in records.column(column)]


@pytest.mark.parametrize(
    "titles",
    [("query_id", "registry_id", "same"), ("Query ID", "Candidate ID", "Is Match"), ("a", "b", "label")],
)
@pytest.mark.parametrize(
    "marks", [("yes", "no"), ("TRUE", " False"), ("1", "0"), ("same", "different"), ("1.0", "-1")]
)
def test_pairs_of_a_query_and_a_record_become_marks(read, titles, marks):
    _, labelled, found = read(dict(zip(titles, (QUERY_IDS, REGISTRY_IDS, [*marks, marks[1]]), strict=True)))
    assert labelled is None and found.same.tolist() == [True, False, False]
    assert (texts(found.queries, ID), texts(found.records, ID)) == (QUERY_IDS, REGISTRY_IDS)


def test_undecided_pairs_are_passed_over(read):
    found = read(
        {"query_id": ["q1", "q2", "gone"], "registry_id": ["r1", "r2", ""], "same": ["?", "y", None]}
    )[2]
    assert texts(found.queries, ID) == ["q2"]


def test_the_candidate_is_judged_and_a_query_shown_needs_no_table(read):
    shown = {"query_id": ["old"], "registry_id": [""], "candidate_id": ["r4"], "query_First Name": ["Zoé"]}
    found = read(shown | {"same": ["yes"]}, with_queries=False)[2]
    assert (texts(found.queries, 0), texts(found.records, ID)) == (["zoe"], ["r4"])


def test_pairs_within_the_registry_become_people(read, index):
    pairs = {"a": ["r1", "r2", "r3", "r5"], "b": ["r2", "r3", "r4", "r5"], "same": ["y", "y", "n", "y"]}
    stored, labelled, marks = read(pairs)
    people = dict(zip(texts(labelled, ID), labelled.column(ENTITY), strict=True))
    assert people["r1"] == people["r2"] == people["r3"] and len(set(people.values())) == 3
    assert marks is None and index._now().registry.without(stored).n_records == len(index) - 5


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": QUERY_IDS, "b": REGISTRY_IDS, "same": ["", "yes", "Zoé"]}, "Row 3 .* column 'same'"),
        ({"a": QUERY_IDS, "b": ["r1", "r2", "Zoé"], "same": ["", "y", "n"]}, "Row 3 .* not found"),
        ({"a": ["q1", "Zoé", "q2"], "b": REGISTRY_IDS, "same": ["y"] * 3}, "Row 2 .* not found"),
        ({"a": REGISTRY_IDS, "b": QUERY_IDS, "same": ["y"] * 3}, "a query's id comes first"),
        ({"a": ["r1", "r2", "Zoé"], "b": REGISTRY_IDS, "same": ["y"] * 3}, "Row 3 .* not found"),
        ({"a": QUERY_IDS, "b": REGISTRY_IDS, "c": ["Zoé"] * 3, "same": ["y"] * 3}, "Call them query_id"),
    ],
)
def test_a_faulty_pair_is_named_without_its_data(read, columns, message):
    with pytest.raises(InputError, match=message) as raised:
        read(columns)
    assert "Zoé" not in str(raised.value)


def test_a_fault_far_down_is_found(read):
    ids = [f"r{n}" for n in range(1500)]
    with pytest.raises(InputError, match="Row 1,501 "):
        read({"a": ["q1"] * 1501, "b": [*ids, "gone"], "same": ["n"] * 1501})


def test_pairs_need_their_records():
    with pytest.raises(InputError, match="--registry"):
        fastid.train({"query_id": ["q1"], "registry_id": ["r1"], "same": ["yes"]})


@pytest.mark.parametrize("n_marked", [0, 80])
def test_marked_pairs_train_a_model(sample, n_marked):
    truth, said = sample["truth"].to_pylist(), []
    pairs = [
        {
            **row,
            "registry_id": row["registry_id"] or "r0",
            "same": bool(row["registry_id"]) if n < n_marked else None,
        }
        for n, row in enumerate(truth[:100])
    ]
    with listen(lambda event: said.append(event.text)):
        index = fastid.Index.build(sample["registry"], train=pairs, queries=sample["queries"], trees=0)
    answers = index.match(sample["queries"])["registry_id"].to_pylist()
    assert f"{n_marked} marked pairs" in " ".join(said)
    assert sum(
        (row["registry_id"] or None) == key for row, key in zip(truth, answers, strict=True)
    ) > 0.9 * len(truth)


def test_pairs_that_show_both_records_train_without_a_registry(sample, index):
    people = {row["id"]: row for row in sample["registry"].to_pylist()}
    pairs = [
        {f"query_{name}": cell for name, cell in query.items()}
        | {f"registry_{name}": cell for name, cell in people[key or "r0"].items()}
        | {"same": bool(key)}
        for query, key in zip(
            sample["queries"].to_pylist(), sample["truth"]["registry_id"].to_pylist(), strict=True
        )
    ]
    model = fastid.train(pairs, trees=0)
    assert model.labelled and model.fields == index.model.fields
