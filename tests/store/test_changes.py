"""An index that changes answers as a fresh one would, and gives back what it was given."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import fastid
from fastid import InputError, StoreError
from fastid.index import building
from fastid.store import changes, merging
from tests.store.kit import build, contents, ids_in, people, queries, shrink_tiers, small_model, unpack_once


@pytest.fixture(params=["memory", "folder"])
def path(request, tmp_path):
    return tmp_path / "people.fastid" if request.param == "folder" else None


def n_segments(index):
    return len(index._now().registry.segments)


class ChangingIndex(RuleBasedStateMachine):
    """Its twin is a dict of records."""

    @initialize(
        on_disk=st.sampled_from([True, True, False]),
        size=st.sampled_from([1, 9, 60]),
        shards=st.sampled_from([1, 1, 3]),
    )
    def start(self, on_disk, size, shards):
        self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.path, self.model = Path(self.scratch.name) if on_disk else None, small_model()
        self.records = {r["id"]: {**r, "entity": f"e{n % 20}"} for n, r in enumerate(people(0, size))}
        self.index, self.shards = build(list(self.records.values()), self.path, shards=shards), shards
        self.onlooker = fastid.Index.open(self.path) if on_disk else self.index

    @rule(
        key=st.integers(0, 90),
        source=st.integers(0, 50),
        size=st.sampled_from([1, 1, 3, 30]),
        replace=st.booleans(),
    )
    def add(self, key, source, size, replace):
        rows = [
            {**record, "id": f"r{key + n}", "entity": f"e{(source + n) % 20}" if (key + n) % 3 else ""}
            for n, record in enumerate(people(source, source + size))
        ]
        if not replace and any(row["id"] in self.records for row in rows):
            with pytest.raises(InputError, match="already in the index"):
                self.index.add(rows)
            return
        assert self.index.add(rows, replace=replace) == size
        for row in rows:
            self.records.pop(row["id"], None)
            self.records[row["id"]] = row

    @rule(first=st.integers(0, 99), size=st.sampled_from([1, 2, 25]), person=st.booleans())
    def remove(self, first, size, person):
        keys = list(self.records)[first % (len(self.records) or 1) :][:size]
        entities = {self.records[key]["entity"] for key in keys if person} - {""}
        gone = [key for key, row in self.records.items() if key in keys or row["entity"] in entities]
        assert self.index.remove(keys, person=person) == len(gone)
        for key in gone:
            del self.records[key]

    @rule()
    def compact(self):
        self.index.compact()

    @rule(without=st.sampled_from([(), ("phone",)]))
    def use_model(self, without):
        self.model = small_model(*without)
        self.index.use_model(self.model)

    @rule()
    def reopen(self):
        if self.path:
            self.index.close()
            self.index = fastid.Index.open(self.path)
        self.index.check()

    @invariant()
    def answers_as_a_fresh_build(self):
        rows = list(self.records.values())
        fresh = fastid.Index.build(rows, model=self.model)
        asked = people(3, 5) + rows[-1:] + queries()[:1]
        expected = [(fresh.neighbors(query, k=6), fresh.identify(query)) for query in asked]
        for index in {self.index, self.onlooker}:
            stored = contents(index)
            assert len(index) == len(rows) and {row["id"]: row for row in stored} == self.records
            assert self.shards > 1 or stored == rows
            assert [(index.neighbors(query, k=6), index.identify(query)) for query in asked] == expected

    def teardown(self):
        if hasattr(self, "scratch"):
            self.scratch.cleanup()


def test_any_sequence_of_changes_equals_a_fresh_build(monkeypatch):
    shrink_tiers(monkeypatch)
    unpack_once(monkeypatch)
    for module in (building, changes, merging):
        monkeypatch.setattr(module, "SEGMENT_ROWS", 45)
    small_model(), small_model("phone")
    options = settings(max_examples=15, stateful_step_count=14, deadline=None, derandomize=True)
    run_state_machine_as_test(ChangingIndex, settings=options)


def test_frequencies_and_thresholds_follow_growth(sample, model, path):
    registry, asked = sample["registry"], sample["queries"]
    index = fastid.Index.build(registry.slice(0, 50), model=model, path=path)
    query = {key: registry[key][0].as_py() for key in ("first_name", "last_name", "birth_date")}
    rates, rare = index.error_rates(), index.identify(query)
    index.add(registry.slice(50))
    fresh = fastid.Index.build(registry, model=model)
    assert rates != index.error_rates() == fresh.error_rates()
    assert index.match(asked).equals(fresh.match(asked))
    assert index.identify(query).distance == rare.distance
    assert index.identify(query).probability != rare.probability


def test_the_records_of_one_person_are_not_rivals(sample, model, path):
    registry = [{**row, "entity": row["id"]} for row in sample["registry"].slice(0, 300).to_pylist()]
    index, person = fastid.Index.build(registry, model=model, path=path), registry[0]
    former = {**person, "id": "former", "last_name": "Plughwort", "street": "1 Old Lane"}
    index.add([former, {**person, "id": "again"}])
    assert index.identify(former).id == "former" and index.identify(person).status == "match"
    assert len(index.neighbors(person, k=999)) == 300
    index.add({**person, "id": "again", "entity": "another"}, replace=True)
    assert index.identify(person).status == "ambiguous"
    assert index.remove("former", person=True) == 2 and index.identify(person).id == "again"


def test_many_single_adds_leave_few_segments(monkeypatch):
    monkeypatch.setattr(merging, "LEAST_ROWS", 4)
    index, most = build(people(0, 200)), 0
    for record in people(200, 300):
        index.add(record)
        most = max(most, n_segments(index))
        assert index.neighbors(record, k=1)[0].id == record["id"]
    assert 1 < most <= 3


def test_export_gives_every_value_as_it_was_given(path):
    odd = [
        "007",
        "7",
        "9007199254740993",
        " padded ",
        "=A1",
        "Zoe\u0301",
        "a\0b",
        "𝒳",
        "NULL",
        "x" * 5000,
        'a\n,"',
    ]
    first = pa.table({"id": odd, "first_name": odd[::-1], "note": ["", None, *odd[2:]]})
    index = build(first, path)
    index.add({"ID": "8", "First Name": " Ann", "ward": "04"})
    expected = [{**row, "ward": None} for row in first.to_pylist()]
    expected.append({"id": "8", "first_name": " Ann", "note": None, "ward": "04"})
    assert contents(index) == expected
    index.compact()
    index.use_model(small_model("phone"))
    assert contents(index) == expected
    assert index.remove(7) == 1 and "007" in ids_in(index)


def test_an_emptied_index_still_works(path):
    index = build(people(0, 3), path)
    assert index.remove(index.export()["id"]) == 3 and index.add([]) == 0 and index.remove([]) == 0
    index.compact()
    assert index.export().column_names == list(people(0, 1)[0]) and len(index) == 0
    assert index.identify(queries()[0]).status == "unknown"
    assert len(index.match(queries(), side_by_side=True)) == len(queries())
    assert index.add(people(0, 2)) == len(index) == 2


def test_an_index_may_start_empty(path):
    index = build([], path)
    index.add(people(0, 2))
    index.use_model(small_model("phone"))
    assert contents(index) == people(0, 2)


def test_a_refused_change_changes_nothing(path):
    index, new = build(people(0, 5), path), people(5, 7)
    for change, message in [
        (lambda: index.add([*new, *people(0, 1)]), "row 3 .* already"),
        (lambda: index.add([*new, new[0]], replace=True), "rows 1 and 3"),
        (lambda: index.add({"first_name": "Ann"}), "no column 'id'"),
        (lambda: index.add(new, entity="person"), "no column 'person'"),
        (lambda: index.add({"id": "x", "colour": "red"}), "No column"),
        (lambda: index.remove(["r1", "r99"]), "number 2 is not"),
        (lambda: index.remove(""), "not in the index"),
        (lambda: index.remove({"id": "r1"}), "one id"),
    ]:
        with pytest.raises(InputError, match=message):
            change()
    assert contents(index) == people(0, 5)


def test_a_model_of_other_fields_is_refused(path):
    index = build([{"id": "1", "phone": "5550102288"}], path)
    with pytest.raises(InputError, match="has none of them"):
        index.use_model(small_model("phone"))
    assert "phone" in index.model.fields


def test_added_tables_may_name_their_keys_otherwise(path):
    index = build([{"first_name": "Ann"}, {"first_name": "Bea"}], path)
    index.add({"mrn": "a", "id": "other", "who": "p", "first_name": "Cy"}, id="mrn", entity="who")
    index.add({"id": "b", "who": "p", "first_name": "Cyrus"})
    assert contents(index)[2] == {"id": "a", "first_name": "Cy", "id_": "other", "who": "p"}
    assert index.remove(["b", "1"], person=True) == 3 and ids_in(index) == ["2"]


def test_each_record_is_read_again_as_its_table_was(path):
    index = build(
        [{"Nr": "1", "Client": "Ann Marwick", "Born": "03/04/1991"}],
        path,
        id="Nr",
        mapping={"Client": "full_name", "Born": "birth_date"},
        date_order="dmy",
    )
    index.add({"Nr": "2", "Client": "Bea Dunford", "Born": "03/04/1991"})
    index.add(
        {"id": "3", "X": "Cy", "birth_date": "03/04/1991"}, mapping={"X": "first_name"}, date_order="mdy"
    )
    index.add([{"id": "4", "Born": "03/04/1991"}, {"id": "5", "Born": "03/25/1991"}])
    plain = [
        {"id": "1", "first_name": "Ann", "last_name": "Marwick", "birth_date": "1991-04-03"},
        {"id": "2", "first_name": "Bea", "last_name": "Dunford", "birth_date": "1991-04-03"},
        {"id": "3", "first_name": "Cy", "birth_date": "1991-03-04"},
        {"id": "4", "birth_date": "1991-03-04"},
        {"id": "5", "birth_date": "1991-03-25"},
    ]
    asked = [{"first_name": "", **record} for record in plain]
    for model in (small_model("birth_date"), small_model("phone"), small_model()):
        index.use_model(model)
        index = fastid.Index.open(path) if path else index
        fresh = fastid.Index.build(plain, model=model)
        assert all(index.neighbors(record) == fresh.neighbors(record) for record in asked)
    assert index.export().column_names == ["Nr", "Client", "Born", "X"]
    assert index.neighbors({"birth_date": "03/04/1991"}) == fresh.neighbors({"birth_date": "1991-04-03"})
    cells = [[cell for cell in index._now().stored_cells(np.array([0, row])) if cell] for row in (0, 2)]
    assert cells == [["Ann", "Marwick", "03/04/1991"], ["Cy", "03/04/1991"]]


def test_dates_that_no_model_has_read_keep_their_order(path):
    records = [{"id": n, "first_name": "Ann", "birth_date": f"03/{n}/1991"} for n in ("04", "25")]
    index = fastid.Index.build(records, model=small_model("birth_date"), path=path)
    index.use_model(small_model())
    assert index.neighbors(records[0]) == index.neighbors({**records[0], "birth_date": "1991-03-04"})
    assert index.neighbors(records[0]) == build(records).neighbors(records[0])


def test_a_closed_index_says_so(path):
    with build(people(0, 3), path) as index:
        assert len(index) == 3
    index.close()
    for use in (index.check, index.compact, index.export, lambda: index.identify(queries()[0])):
        with pytest.raises(StoreError, match="closed"):
            use()
    assert "closed" in repr(index)
