"""The files of an index: what they hold, who may read them, and that they stay readable."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import fastid
from bench.drills import readable_bytes
from fastid import InputError, StoreError
from fastid.index import building
from fastid.model import modelfile
from fastid.store import faults, loading
from fastid.store.segment import Segment
from tests.store.kit import build, contents, people, shrink_tiers

FIXTURES = sorted(Path(__file__).parents[1].glob("fixtures/index*"))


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
    assert [file.stat().st_mode & 0o777 for file in (tmp_path / "index").iterdir()] == [0o600] * 5


@pytest.mark.parametrize("size", [3, 400])
def test_extra_arrays_are_stored_and_aligned(tmp_path, monkeypatch, size):
    shrink_tiers(monkeypatch)
    extra = {"odd": np.arange(3, dtype=np.int8), "none": np.zeros((0, 4)), "grid": np.eye(3)}
    plain = Segment.build
    monkeypatch.setattr(loading.Segment, "build", lambda *args: Segment({**plain(*args).arrays, **extra}))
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


def test_there_is_a_fixture_of_every_format():
    for number in range(1, faults.FORMAT + 1):
        assert any(fixture.name.startswith(f"index{number}_") for fixture in FIXTURES)
    for number in range(1, modelfile.FORMAT + 1):
        assert any(fixture.name.endswith(f"_model{number}") for fixture in FIXTURES)


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_saved_files_keep_their_answers(fixture, tmp_path):
    expected = json.loads((fixture / "expected.json").read_text())
    index = fastid.Index.open(shutil.copytree(fixture / "tiny.fastid", tmp_path / "index"))
    for change in (index.check, index.compact, lambda: index.use_model(fixture / "tiny.model")):
        change()
        assert contents(index) == expected["records"]
        for record in expected.get("people", ()):
            assert index.person(record["id"]).id == record["person_id"]
            assert (
                json.loads(json.dumps(index.history(record["id"]).to_pylist(), default=str))
                == record["history"]
            )
        for query, answer in zip(expected["queries"], expected["answers"], strict=True):
            match, sexes = index.identify(query), {row["id"]: row["sex"] for row in expected["records"]}
            if "people" in expected and {query["sex"], sexes.get(answer["candidate_id"])} == {"F", "M"}:
                assert match.candidate_id != answer["candidate_id"]  # The index's rule binds its answers.
                continue
            assert (match.id, match.candidate_id) == (answer["id"], answer["candidate_id"])
            assert match.probability == pytest.approx(answer["probability"], abs=1e-4)
            assert (match.distance or 0) == pytest.approx(answer["distance"] or 0, abs=1e-4)
