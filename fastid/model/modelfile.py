"""The file that holds a model: JSON and arrays in a zip archive, never a pickle."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from fastid.estimators.forest import Forest
from fastid.fields.saving import loaded_fields, saved_fields
from fastid.model.bands import Bands
from fastid.model.calibration import Calibration, HeldOut
from fastid.model.learned import Learned
from fastid.model.profile import Profile
from fastid.model.scorer import Scorer
from fastid.model.sparse import SparseScorer
from fastid.model.weights import Weights
from fastid.search.metric import Limits, Metric
from fastid_ext.score.scoring import n_forest_features

FORMAT = 3

_HEADER = "model.json"


def pack_model(learned: Learned) -> bytes:
    """The same model always gives the same bytes."""
    scorer = learned.scorer
    return _archived(
        _attributes(learned)
        | {
            "format": FORMAT,
            "schema": saved_fields(learned.fields),
            "metric": {"tables": learned.metric.tables, "matrix": learned.metric.matrix},
            "limits": learned.limits._asdict(),
            "scorer": _attributes(scorer) | {"forest": scorer.forest and scorer.forest.arrays()},
        }
    )


def model_from(saved: dict[str, Any]) -> Learned:
    fields, scorer = loaded_fields(saved["schema"]), saved["scorer"]
    weights, bands, sparse = Weights(**scorer["weights"]), saved["bands"], saved["sparse"]
    n_inputs = n_forest_features(len(fields), len(weights.extras))
    return Learned(
        Metric(fields, **saved["metric"]),
        Limits(**saved["limits"]),
        saved["nicknames"],
        Scorer(weights, scorer["forest"] and Forest.from_arrays(scorer["forest"], n_inputs), scorer["blend"]),
        Calibration(**saved["calibration"] | {"held_out": HeldOut(**saved["calibration"]["held_out"])}),
        saved["labelled"],
        saved["stranger_share"],
        saved["max_far"],
        sparse and SparseScorer(**sparse | {"kinds": tuple(Weights(**kind) for kind in sparse["kinds"])}),
        bands and Bands(**bands | {"masked": HeldOut(**bands["masked"])}),
        saved["profile"] and Profile(**saved["profile"]),
        saved["letters"],
    )


def _attributes(instance: Any) -> dict[str, Any]:
    return {name: getattr(instance, name) for name in instance.__dataclass_fields__}


def _archived(saved: dict[str, Any]) -> bytes:
    """Each array is a member of the archive, and the header names it where it belongs."""
    arrays: dict[str, np.ndarray] = {}

    def as_json(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path[1:]] = value
            return {"array": path[1:]}
        if hasattr(value, "__dataclass_fields__"):
            value = _attributes(value)
        if isinstance(value, dict):
            return {key: as_json(item, f"{path}.{key}") for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [as_json(item, f"{path}.{at}") for at, item in enumerate(value)]
        return value

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(as_json(saved, ""), indent=1, default=float))
        for name, array in arrays.items():
            member = io.BytesIO()
            np.save(member, np.ascontiguousarray(array), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def read_archive(packed: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header, with the arrays that it names in their places, and all the arrays by name."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        arrays = {
            member.removesuffix(".npy"): np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
            for member in archive.namelist()
            if member.endswith(".npy")
        }
        header = archive.read(_HEADER)

    def placed(item: dict[str, Any]) -> Any:
        return arrays[item["array"]] if item.keys() == {"array"} else item

    return json.loads(header, object_hook=placed), arrays
