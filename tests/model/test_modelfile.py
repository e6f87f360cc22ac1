"""A saved model outlives new outcomes and new rules, and says when it is too new itself."""

import io
import json
import zipfile

import numpy as np
import pytest

import fastid
from fastid.fields.roles import Role
from fastid_ext.compare import Outcome


@pytest.fixture
def edited(model, tmp_path):
    """Loads the model after `edit` has changed its header and its arrays."""

    def load(edit):
        model.save(path := tmp_path / "model")
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        header = json.loads(members.pop("model.json"))
        arrays = {name.removesuffix(".npy"): np.load(io.BytesIO(data)) for name, data in members.items()}
        edit(header, arrays)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("model.json", json.dumps(header))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array)
        return fastid.Model.load(path)

    return load


def test_a_model_saved_before_an_outcome_was_added_still_loads(model, edited):
    def drop_an_outcome(header, arrays):
        del header["features"]["outcomes"][Outcome.SLIP]
        for name in ("scorer.weights.levels", "scorer.weights.slopes"):
            arrays[name] = np.delete(arrays[name], Outcome.SLIP, axis=1)

    old, new = (each._learned.scorer.weights for each in (edited(drop_an_outcome), model))
    for padded, whole in ((old.levels, new.levels), (old.slopes, new.slopes)):
        assert whole[:, Outcome.SLIP].any() and not padded[:, Outcome.SLIP].any()
        assert np.array_equal(*(np.delete(array, Outcome.SLIP, axis=1) for array in (padded, whole)))


def test_a_forest_reads_its_inputs_by_name(sample, model, edited):
    def reverse_the_inputs(header, arrays):
        header["features"]["inputs"].reverse()
        arrays["scorer.forest.feature"] = (
            len(header["features"]["inputs"]) - 1 - arrays["scorer.forest.feature"]
        )

    old, new = (fastid.Index.build(sample["registry"], model=m) for m in (edited(reverse_the_inputs), model))
    assert old.match(sample["queries"]) == new.match(sample["queries"])


@pytest.mark.parametrize(
    "edit",
    [
        lambda header, _: header["schema"]["fields"][0].update(kind="fingerprint"),
        lambda header, _: header["schema"]["fields"][0].update(role="heir"),
        lambda header, _: header["schema"].update(profile="ship"),
        lambda header, _: header["schema"].update(revision=99),
        lambda header, _: header.update(format=99),
        lambda header, _: header["features"]["outcomes"].append("RHYMES"),
    ],
    ids=["kind", "role", "profile", "revision", "format", "feature"],
)
def test_a_model_from_a_later_fastid_asks_for_an_upgrade(edited, edit):
    with pytest.raises(fastid.StoreError, match="Upgrade fastid"):
        edited(edit)


def test_roles_come_from_the_file_and_not_from_titles(model, edited):
    def roles(model):
        return [field.role for field in model._learned.fields]

    def retitle(header, _):
        for at, field in enumerate(header["schema"]["fields"]):
            field["name"] = f"column{at}"

    def strip(header, _):
        for field in header["schema"]["fields"]:
            field["role"] = Role.NONE

    assert {Role.GIVEN_NAME, Role.FAMILY_NAME, Role.HOUSEHOLD} <= set(roles(model))
    assert roles(edited(retitle)) == roles(model)
    stripped = edited(strip)
    assert set(roles(stripped)) == {Role.NONE} and stripped._learned.fields.swappable is None
