"""Indexes and models that a release wrote open whole, take changes, and answer as that release did.

Whether a candidate who is less likely than not is accepted is left free, and so is all wording. A model of
format 1 is converted to today's kinds, so it must name the same people, but not with the same probabilities.
One of format 2 answers exactly as it did, but for values that are read otherwise today, such as stand-in
names, initials and stock dates. These tables hold many, and there it must still give no other record.
"""

import csv
import io
import json
import math
import shutil
import tarfile
from pathlib import Path

import pytest

import fastid
from fastid.model import searcher
from fastid.tables.cells import cell_text
from fastid.tables.lists import spaced
from tests.command import run
from tests.released.answers import answer, change, observe, rebuilt

ARCHIVES = sorted(Path(__file__).parents[1].glob("fixtures/format*/*.tar.xz"))


@pytest.fixture(autouse=True)
def quiet():
    with fastid.listen(lambda event: None):
        yield


@pytest.fixture(autouse=True)
def copies_as_rivals(folder, monkeypatch):
    """So they were up to format 2, and these registries hold some."""
    if folder.name.startswith(("format1", "format2")):
        monkeypatch.setattr(searcher, "_DUPLICATED", (0, 0))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: f"{path.parent.name}-{path.name[:-7]}")
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(f"{request.param.parent.name}-")
    with tarfile.open(request.param) as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def expected(folder):
    recorded = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    return recorded | {"converted": folder.name.startswith("format1")}


@pytest.fixture
def path(folder, tmp_path):
    return shutil.copytree(folder / "index", tmp_path / "index")


def same_distance(new, old):
    return new == old or (None not in (new, old) and abs(new - old) <= 1e-6)


def same_probability(new, old):
    """Most lie within 1e-6 of 0 or 1, where only the odds would show that a feature had changed."""
    tails = [max(min(probability, 1 - probability), 1e-9) for probability in (new, old)]
    return abs(new - old) <= 1e-6 and math.isclose(*tails, rel_tol=0.01)


def same_answer(new, old):
    (id, candidate_id, probability, distance, status) = new
    # The second release let a sparse query match with a rival close behind. That is ambiguous for any query.
    close_call = old[2] < 0.75 and status == "ambiguous"
    return (
        candidate_id == old[1]
        and same_probability(probability, old[2])
        and same_distance(distance, old[3])
        and (old[2] < 0.5 or close_call or (id, status) == (old[0], old[4]))
    )


def same_identity(new, old):
    """Rivals who are as likely as each other may be listed in either order."""
    return (
        same_answer(new[0], old[0])
        and same_neighbors(sorted(new[1]), sorted(old[1]))
        and all(same_probability(a[2], b[2]) for a, b in zip(sorted(new[1]), sorted(old[1]), strict=True))
    )


def same_neighbors(new, old):
    return len(new) == len(old) and all(
        a[0] == b[0] and same_distance(a[1], b[1]) for a, b in zip(new, old, strict=True)
    )


def assert_same_people(seen, released):
    """Nearly every ordinary query has its old answer, and no sure match of any table goes to someone else."""
    for title, answers in released.items():
        pairs = list(zip(seen[title]["match"], answers["match"], strict=True))
        assert [
            (new, old) for new, old in pairs if old[0] and old[2] > 0.99 and new[0] not in (None, old[0])
        ] == []
        assert title != "noisy" or share_alike(pairs) >= 0.97


def share_alike(pairs):
    return sum(new[0] == old[0] for new, old in pairs) / len(pairs)


def in_one_order(columns):
    """The first release exported shard by shard."""
    rows = list(zip(*columns.values(), strict=True))
    rows.sort(key=lambda row: [spaced(cell_text(cell)) for cell in row])
    return dict(zip(columns, zip(*rows, strict=True), strict=True))


def assert_as_released(index, expected, stage, engine="auto"):
    seen, released = observe(index, expected["tables"], engine), expected[stage]
    if expected["converted"]:  # A whole name is now of the kind "text".
        assert list(seen["model"]["fields"]) == list(released["model"]["fields"])
        seen["model"]["fields"] = released["model"]["fields"]
    assert (seen["model"], seen["size"]) == (released["model"], released["size"])
    assert list(seen["records"]) == list(released["records"])
    records = in_one_order(seen["records"])
    for column, cells in in_one_order(released["records"]).items():
        exported = records[column]
        if expected["converted"]:  # The first release exported a list as its items with spaces between them.
            exported, cells = ([spaced(cell_text(cell)) for cell in side] for side in (exported, cells))
        assert [pair for pair in zip(exported, cells, strict=True) if pair[0] != pair[1]] == []
    if expected["converted"]:
        assert_same_people(seen["answers"], released["answers"])
        return
    differences = [
        f"{call} of {title!r}: {record}\n  gives {new}\n  not   {old}"
        for title, (records, _) in expected["tables"].items()
        for call, same in (("identify", same_identity), ("match", same_answer), ("neighbors", same_neighbors))
        for record, new, old in zip(
            records, seen["answers"][title][call], released["answers"][title][call], strict=True
        )
        if not same(new, old)
    ]
    n_answers = 3 * sum(len(records) for records, _ in expected["tables"].values())
    assert len(differences) <= 0.055 * n_answers, "\n".join(differences[:5])
    given = [
        (new[0], old[0])
        for title, answers in released["answers"].items()
        if "maiden_name" not in title  # The second release did not read that column as a surname.
        for new, old in zip(seen["answers"][title]["match"], answers["match"], strict=True)
        if old[2] >= 0.75 and new[0] != old[0]
    ]
    # Under the other model one match rests on the stand-in name Baby Girl, or on the stock date 1901-01-01.
    assert len(given) <= (stage == "remodelled") and not any(new for new, _ in given)


def test_the_first_format_has_all_its_fixtures():
    assert len([path for path in ARCHIVES if path.parent.name == "format1"]) == 5


@pytest.mark.parametrize("engine", ["auto", "prototypes", "exhaustive"])
def test_an_index_opens_whole_and_answers_as_it_did(path, expected, engine):
    index = fastid.Index.open(path)
    index.check()
    assert_as_released(index, expected, "opened", engine)


def test_a_model_answers_as_it_did_on_the_exported_records(folder, path, expected):
    index = rebuilt(fastid.Index.open(path), folder / "model", expected["reading"])
    assert_as_released(index, expected, "rebuilt")


def test_a_model_answers_as_it_did_when_saved_again_and_stored_in_a_new_index(path, expected, tmp_path):
    old = fastid.Index.open(path)
    old.model.save(tmp_path / "model")
    rebuilt(old, fastid.Model.load(tmp_path / "model"), expected["reading"], tmp_path / "new").close()
    assert_as_released(fastid.Index.open(tmp_path / "new"), expected, "rebuilt")


def test_an_index_takes_changes_as_it_did(folder, path, expected):
    def reopened():
        index = fastid.Index.open(path)
        index.check()
        return index

    writer = fastid.Index.open(path)
    assert change(writer, expected["changes"]) == expected["counts"]
    assert_as_released(reopened(), expected, "changed")
    writer.compact()
    assert_as_released(reopened(), expected, "compacted")
    writer.use_model(folder / "other.model")
    assert_as_released(reopened(), expected, "remodelled")


def test_the_command_answers_as_the_release_did(path, expected):
    queries = "".join(json.dumps(record) + "\n" for record in expected["tables"]["noisy"][0])
    printed = run("match", path, "-", stdin=queries).stdout
    pairs = []
    rows = csv.DictReader(io.StringIO(printed))
    for row, old in zip(rows, expected["opened"]["answers"]["noisy"]["match"], strict=True):
        ids = row["registry_id"] or None, row["candidate_id"] or None
        distance = float(row["distance"]) if row["distance"] else None
        pairs.append((answer(*ids, float(row["probability"]), distance, row["status"]), old))
    assert share_alike(pairs) >= 0.97
    assert expected["converted"] or sum(not same_answer(*pair) for pair in pairs) <= 0.02 * len(pairs)


def test_codes_are_not_paired_for_weights_that_were_learned_without_that(folder, path, expected):
    index = fastid.Index.open(path)
    if index.model.fields.get("sex") != "category":
        pytest.skip("This model has no codes.")
    records, options = expected["tables"]["noisy"]
    recoded, events = [row | {"sex": {"M": "homme", "F": "femme"}.get(row["sex"], "")} for row in records], []
    with fastid.listen(events.append):
        index.match(recoded, **options)
    assert any("sex:homme=m" in event.text for event in events) != expected["converted"]
