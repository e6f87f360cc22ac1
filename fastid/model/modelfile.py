"""The file that holds a model: JSON and arrays in a zip archive, never a pickle."""

import io
import json
import zipfile
from dataclasses import replace
from typing import Any

import numpy as np

from fastid.errors import NewerFormatError
from fastid.estimators.forest import Forest
from fastid.fields.saving import loaded_fields, saved_fields
from fastid.fields.schema import Schema
from fastid.model.bands import Bands, n_traits
from fastid.model.calibration import Calibration, HeldOut
from fastid.model.evidence import extras_of
from fastid.model.learned import Learned
from fastid.model.population import Population
from fastid.model.reach import Reach
from fastid.model.scorer import Scorer
from fastid.model.weights import SLOPED, Weights
from fastid.search.metric import Limits, Metric
from fastid_ext.compare import Outcome
from fastid_ext.score.scoring import MEASURES, forest_inputs

FORMAT = 3

_HEADER = "model.json"


def pack_model(learned: Learned) -> bytes:
    """The same model always gives the same bytes."""
    return _archived(
        {"format": FORMAT, "schema": saved_fields(learned.fields)}
        | _attributes(learned)
        | {
            "metric": {"tables": learned.metric.tables, "matrix": learned.metric.matrix},
            "limits": learned.limits._asdict(),
            "scorer": learned.scorer.saved(),
            "features": _features(learned.fields, len(learned.scorer.weights.extras)),
        }
    )


def _features(fields: Schema, n_extras: int | None) -> dict[str, list[str]]:
    """The names of what the weights and the forest read, in the order of today's kernels."""
    extras = list(extras_of(fields))[:n_extras]
    return {
        "outcomes": [outcome.name for outcome in Outcome],
        "measures": [MEASURES[measure] for measure in SLOPED],
        "extras": extras,
        "inputs": forest_inputs(len(fields), extras),
    }


def model_from(saved: dict[str, Any]) -> Learned:
    """Raises LookupError, TypeError or ValueError if the parts do not fit each other."""
    fields, calibration, bands = loaded_fields(saved["schema"]), saved["calibration"], saved["bands"]
    learned = Learned(
        Metric(fields, **saved["metric"]),
        Limits(**saved["limits"]),
        Reach(**saved["reach"]),
        saved["nicknames"],
        _scorer_from(saved["scorer"], saved["features"], fields),
        Calibration(**calibration | {"held_out": HeldOut(**calibration["held_out"])}),
        Bands(**bands | {"masked": HeldOut(**bands["masked"])}),
        saved["labelled"],
        saved["stranger_share"],
        saved["max_far"],
        saved["population"] and Population(**saved["population"]),
        saved["letters"],
        saved.get("link_radius"),
    )
    _check(learned)
    return learned


def _scorer_from(saved: dict[str, Any], features: dict[str, list[str]], fields: Schema) -> Scorer:
    weights, forest = weights_from(saved["weights"], features, fields), None
    if trees := saved["forest"]:
        inputs = _features(fields, len(weights.extras))["inputs"]
        Forest.from_arrays(trees, len(features["inputs"]))  # It checks them.
        read = _places(features["inputs"], inputs)[trees["feature"]]
        forest = Forest.from_arrays(trees | {"feature": read}, len(inputs))
    return replace(Scorer.of(weights, fields), forest=forest, blend=saved["blend"], few=saved.get("few"))


def weights_from(saved: dict[str, np.ndarray], features: dict[str, list[str]], fields: Schema) -> Weights:
    """Each weight goes to the feature of its name. A feature that came later weighs nothing."""
    today = _features(fields, None if features["extras"] else 0)

    def placed(array: np.ndarray, *axes: str) -> np.ndarray:
        places = [_places(features[axis], today[axis]) for axis in axes]
        whole = np.zeros(array.shape[: -len(axes)] + tuple(len(today[axis]) for axis in axes))
        if array.shape[-len(axes) :] != tuple(map(len, places)):
            raise ValueError("the weights are not those named")
        where: Any = ..., *np.ix_(*places)
        whole[where] = array
        return whole

    return Weights(
        placed(saved["levels"], "outcomes"),
        placed(saved["slopes"], "outcomes", "measures"),
        saved["couples"],
        saved["constants"],
        placed(saved["extras"], "extras"),
        placed(saved["usual_extras"], "extras"),
    )


def _places(names: list[str], today: list[str]) -> np.ndarray:
    if unknown := [name for name in names if name not in today]:
        raise NewerFormatError(f"the feature {unknown[0]!r}, which this fastid does not know")
    return np.array([today.index(name) for name in names], np.int32)


def _check(learned: Learned) -> None:
    n_fields, bands, weights = len(learned.fields), learned.bands, learned.scorer.weights
    n_bands, population = len(bands.sizes), learned.population
    shapes: list[tuple[np.ndarray, tuple[int, ...]]] = [
        (learned.reach.surprises, (n_fields,)),
        (learned.scorer.blend, (4,)),
        (bands.edges, (n_bands - 1,)),
        (bands.sizes, (n_bands, 2)),
        (bands.households, (n_bands,)),
        (bands.unseen, (n_traits(n_fields),)),
    ]
    shapes += [(array, array.shape) for array in _attributes(weights).values()]
    if population:
        arrays = population.agreeing, population.stored, population.asked, population.novel
        shapes += [(array, (n_fields,)) for array in arrays]
    for held_out in (learned.calibration.held_out, bands.masked):
        size = held_out.truths.shape
        shapes += [(held_out.log_odds, (3, *size)), (held_out.distances, size), (held_out.bands, size)]
        if held_out.bands.max(initial=0) >= n_bands:
            raise ValueError("a held-out query is in no band")
    if any(array.shape != shape or not np.isfinite(array).all() for array, shape in shapes):
        raise ValueError("an array has the wrong shape")
    _ = learned.metric.kernel, learned.scorer.kernel, learned.reach.kernel  # They check the rest.
    if len(weights.extras) not in (0, learned.describer.n_extras):
        raise ValueError("the weights do not fit the fields")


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
    if (number := json.loads(header)["format"]) > FORMAT:
        raise NewerFormatError(f"format {number}, and this fastid reads up to {FORMAT}")

    def placed(item: dict[str, Any]) -> Any:
        return arrays[item["array"]] if item.keys() == {"array"} else item

    return json.loads(header, object_hook=placed), arrays
