"""A saved model outlives new outcomes and new rules, and says when it is too new itself."""

import io
import json
import zipfile

import numpy as np
import pytest

import fastid
from fastid.fields.roles import Role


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
    def drop_the_last_outcome(header, arrays):
        for name in ("weights.levels", "weights.slopes"):
            arrays[name] = arrays[name][:, :-1]

    old, new = (each._learned.scorer.weights for each in (edited(drop_the_last_outcome), model))
    for padded, whole in ((old.levels, new.levels), (old.slopes, new.slopes)):
        assert padded.shape == whole.shape and not padded[:, -1].any()
        assert np.array_equal(padded[:, :-1], whole[:, :-1])


@pytest.mark.parametrize(
    "edit",
    [
        lambda header, _: header["fields"][0].update(kind="fingerprint"),
        lambda header, _: header["fields"][0].update(version=99),
        lambda header, _: header.update(version=99),
        lambda header, _: header.update(format=99),
    ],
    ids=["kind", "kind version", "schema version", "format"],
)
def test_a_model_from_a_later_fastid_asks_for_an_upgrade(edited, edit):
    with pytest.raises(fastid.StoreError, match="Upgrade fastid"):
        edited(edit)


def test_roles_come_from_the_file_and_not_from_titles(model, edited):
    def roles(model):
        return [field.role for field in model._learned.fields]

    def retitle(header, _):
        for at, field in enumerate(header["fields"]):
            field["name"] = f"column{at}"

    def strip(header, _):
        for field in header["fields"]:
            field["role"] = Role.NONE

    assert {Role.GIVEN_NAME, Role.FAMILY_NAME, Role.HOUSEHOLD} <= set(roles(model))
    assert roles(edited(retitle)) == roles(model)
    stripped = edited(strip)
    assert set(roles(stripped)) == {Role.NONE} and stripped._learned.fields.swappable is None
