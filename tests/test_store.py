"""An index that changes answers as a fresh one would, and gives back what it was given."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from store_kit import build, contents, ids_in, people, queries, shrink_tiers, small_model

import fastid
from fastid import InputError, StoreError
from fastid.index import building, loading
from fastid.search.segment import Segment
from fastid.store import changes, merging

FIXTURES = sorted(Path(__file__).parent.glob("fixtures/index*"))


@pytest.fixture(params=["memory", "folder"])
def path(request, tmp_path):
    return tmp_path / "people.fastid" if request.param == "folder" else None


def n_segments(index):
    return len(index._now().registry.segments)


class ChangingIndex(RuleBasedStateMachine):
    """Its twin is a dict of records."""

    @initialize(on_disk=st.sampled_from([True, True, False]), size=st.sampled_from([1, 9, 60]))
    def start(self, on_disk, size):
        self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.path, self.model = Path(self.scratch.name) if on_disk else None, small_model()
        self.records = {r["id"]: {**r, "entity": f"e{n % 20}"} for n, r in enumerate(people(0, size))}
        self.index = build(list(self.records.values()), self.path)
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
        for index in (self.index, self.onlooker):
            assert len(index) == len(rows) and contents(index) == rows
            for query in people(3, 5) + rows[-1:] + queries()[:1]:
                assert index.neighbors(query, k=6) == fresh.neighbors(query, k=6)
                assert index.identify(query) == fresh.identify(query)

    def teardown(self):
        if hasattr(self, "scratch"):
            self.scratch.cleanup()


def test_any_sequence_of_changes_equals_a_fresh_build(monkeypatch):
    shrink_tiers(monkeypatch)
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


def readable_bytes(path):
    """Every file, with every compressed block and the model unpacked beside it."""
    found = [file.read_bytes() for file in path.iterdir()]
    index = fastid.Index.open(path)
    for segment in index._now().registry.segments:
        block, offsets = segment.arrays["given.data"], segment.arrays["given.offsets"]
        for start in offsets[:-1]:
            for column in pa.ipc.open_stream(block[start:].tobytes()).read_next_batch().columns:
                found += [buffer.to_pybytes() for buffer in column.buffers() if buffer]
    index.model.save(path.parent / "copy.model")
    with zipfile.ZipFile(path.parent / "copy.model") as archive:
        found += map(archive.read, archive.namelist())
    return b"".join(found).lower()


@pytest.mark.filterwarnings("ignore:With fewer than")
@pytest.mark.parametrize("place", ["in a file", "in the database", "replaced", "trained on"])
def test_compaction_makes_a_removal_final(sample, tmp_path, place):
    secret = {"id": "zqidzq", "first_name": "Xyzzyqua", "last_name": "Plughwort", "phone": "5559182736"}
    secret = dict.fromkeys(people(0, 1)[0], "") | secret
    path, registry = tmp_path / "index", sample["registry"].to_pylist()
    if place == "trained on":
        index = fastid.Index.build([secret, *people(0, 150)], path=path, trees=1)
    else:
        index = build([*registry, secret] if place == "in a file" else registry, path)
    if place in ("in the database", "replaced"):
        index.add(secret)
    for n, record in enumerate(people(0, 3)):
        index.add({**record, "id": f"later{n}"})
    traces = [value.lower().encode() for value in secret.values() if value]
    assert all(trace in readable_bytes(path) for trace in traces)
    stale, batches = fastid.Index.open(path), index.export_batches()
    if place == "replaced":
        index.add({"id": "zqidzq", "first_name": "Ann"}, replace=True)
        del traces[0]
    else:
        index.remove("zqidzq")
    if sys.platform == "win32":
        stale = batches = None
    index.compact()
    left = readable_bytes(path)
    assert not [trace for trace in traces if trace in left]
    if stale is not None:
        assert secret in pa.concat_tables(batches).to_pylist()  # begun before
        assert contents(stale) == contents(index)


def test_build_never_replaces_what_is_there(tmp_path):
    def unread():
        pytest.fail("the registry was read")
        yield

    build(people(0, 3), tmp_path / "index")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "beacon").write_text("mine")
    for name, overwrite in [("index", False), ("other", True), ("other/beacon", True), ("no/parent", False)]:
        with pytest.raises(StoreError, match=r"already an index|not a fastid index|Cannot create"):
            fastid.Index.build(unread(), path=tmp_path / name, overwrite=overwrite)
    assert (tmp_path / "other" / "beacon").read_text() == "mine"
    assert len(fastid.Index.open(tmp_path / "index")) == 3


def test_overwriting_reaches_open_readers_and_spares_other_files(tmp_path):
    reader = build(people(0, 3), tmp_path)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError):
        build(people(0, 3) * 2, tmp_path, overwrite=True)
    assert len(reader) == 3
    build(people(3, 8), tmp_path, overwrite=True)
    assert contents(reader) == people(3, 8) and (tmp_path / "notes.txt").exists()


def test_a_reader_follows_a_folder_that_is_built_anew(tmp_path):
    reader = build(people(0, 3), tmp_path / "index")
    shutil.rmtree(tmp_path / "index")
    with pytest.raises(StoreError, match="no fastid index"):
        len(reader)
    build(people(3, 8), tmp_path / "index")
    assert contents(reader) == people(3, 8)


def test_a_failed_build_leaves_nothing(tmp_path, monkeypatch):
    shrink_tiers(monkeypatch)
    monkeypatch.setattr(building, "SEGMENT_ROWS", 50)
    with pytest.raises(InputError, match="rows 1 and 101"):
        build(people(0, 100) + people(0, 1), tmp_path / "index")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
def test_only_the_owner_can_read_the_files(tmp_path, monkeypatch):
    shrink_tiers(monkeypatch)
    umask = os.umask(0)
    try:
        index = build(people(0, 50), tmp_path / "index")
        index.add(people(50, 100))
        index.compact()
    finally:
        os.umask(umask)
    assert (tmp_path / "index").stat().st_mode & 0o777 == 0o700
    assert [file.stat().st_mode & 0o777 for file in (tmp_path / "index").iterdir()] == [0o600] * 3


def test_a_closed_index_says_so(path):
    with build(people(0, 3), path) as index:
        assert len(index) == 3
    index.close()
    for use in (index.check, index.compact, index.export, lambda: index.identify(queries()[0])):
        with pytest.raises(StoreError, match="closed"):
            use()
    assert "closed" in repr(index)


@pytest.mark.parametrize("size", [3, 400])
def test_extra_arrays_are_stored_and_aligned(tmp_path, monkeypatch, size):
    shrink_tiers(monkeypatch)
    extra, plain = (
        {"odd": np.arange(3, dtype=np.int8), "none": np.zeros((0, 4)), "grid": np.eye(3)},
        Segment.build,
    )
    monkeypatch.setattr(loading.Segment, "build", lambda *given: Segment({**plain(*given).arrays, **extra}))
    build(people(0, size), tmp_path)
    arrays = fastid.Index.open(tmp_path)._now().registry.segments[0].arrays
    assert all(np.array_equal(arrays[name], array) for name, array in extra.items())
    assert not any(array.ctypes.data % 64 for array in arrays.values() if array.size)


def test_a_new_process_answers_alike_without_the_heavy_imports(sample, model, tmp_path):
    options = {"max_far": 0.003, "stranger_share": 0.8, "date_order": "mdy"}
    index = fastid.Index.build(sample["registry"], model=model, **options)
    fastid.Index.build(sample["registry"], model=model, path=tmp_path, **options)
    query = {"last_name": sample["registry"]["last_name"][0].as_py(), "birth_date": "06/07/1976"}
    code = (
        "import fastid, json, sys; index = fastid.Index.open(sys.argv[1]);"
        "print(index.identify(json.loads(sys.argv[2])).candidates, index.error_rates());"
        "assert not {'pyarrow', 'scipy', 'pandas'} & set(sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", code, tmp_path, json.dumps(query)], text=True)
    assert said.strip() == f"{index.identify(query).candidates} {index.error_rates()}"


def test_there_is_a_fixture_of_the_present_formats():
    assert f"index{fastid.store.faults.FORMAT}_model{fastid.model.FORMAT}" in [f.name for f in FIXTURES]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_saved_files_keep_their_answers(fixture, tmp_path):
    expected = json.loads((fixture / "expected.json").read_text())
    index = fastid.Index.open(shutil.copytree(fixture / "tiny.fastid", tmp_path / "index"))
    for change in (index.check, index.compact, lambda: index.use_model(fixture / "tiny.model")):
        change()
        assert contents(index) == expected["records"]
        for query, answer in zip(expected["queries"], expected["answers"], strict=True):
            match = index.identify(query)
            assert (match.id, match.candidate_id) == (answer["id"], answer["candidate_id"])
            assert match.probability == pytest.approx(answer["probability"], abs=1e-4)
            assert (match.distance or 0) == pytest.approx(answer["distance"] or 0, abs=1e-4)
