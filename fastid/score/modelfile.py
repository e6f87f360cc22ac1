"""The file that holds a model: JSON and arrays in a zip archive, never a pickle."""

import io
import json
import zipfile
import zlib
from dataclasses import fields as attributes_of
from typing import Any

import numpy as np

from fastid.errors import StoreError
from fastid.estimators.forest import Forest
from fastid.schema.field import Field, Role
from fastid.schema.kinds import VERSIONS
from fastid.schema.roles import with_roles
from fastid.schema.schema import VERSION, Schema
from fastid.score.calibration import Calibration
from fastid.score.evidence import N_OUTCOMES
from fastid.score.learned import Learned
from fastid.score.scorer import Scorer, n_forest_features
from fastid.score.weights import N_STATES, SLOPED, Weights, n_couples
from fastid.search.metric import Limits, Metric

FORMAT = 2

_HEADER = "model.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError)


def pack_model(learned: Learned) -> bytes:
    """The same model always gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}

    def put(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
        arrays.update({f"{prefix}.{key}": v for key, v in values.items() if isinstance(v, np.ndarray)})
        return {key: value for key, value in values.items() if not isinstance(value, np.ndarray)}

    scorer = learned.scorer
    put("metric", {"tables": learned.metric.tables, "matrix": learned.metric.matrix})
    put("scorer", {"blend": scorer.blend, "nicknames": learned.nicknames})
    put("weights", _attributes(scorer.weights))
    put("forest", scorer.forest.arrays() if scorer.forest else {})
    header = {
        "format": FORMAT,
        "fields": [
            {"kind": f.kind, "version": f.version, **put(f"field{at}", f.settings())}
            for at, f in enumerate(learned.fields)
        ],
        "version": learned.fields.version,
        "postponed": learned.fields.postponed,
        "limits": learned.limits._asdict(),
        "rehearsal": put("rehearsal", _attributes(learned.calibration)),
        "labelled": learned.labelled,
        "stranger_share": float(learned.stranger_share),
        "max_far": learned.max_far and float(learned.max_far),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            member = io.BytesIO()
            np.save(member, np.ascontiguousarray(array), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def unpack_model(packed: bytes, name: str) -> Learned:
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            header = json.loads(archive.read(_HEADER))
            _check_known(header, name)
            arrays = {
                member.removesuffix(".npy"): np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
                for member in archive.namelist()
                if member != _HEADER
            }
        return _assemble(header, arrays)
    except _DAMAGE:
        raise StoreError(
            f"{name} is not a fastid model, or it is damaged. Restore it from a copy, or train it again."
        ) from None


def _check_known(header: dict[str, Any], name: str) -> None:
    def newer(what: str) -> StoreError:
        return StoreError(f"The model {name} has {what}. Upgrade fastid.")

    if header["format"] > FORMAT:
        raise newer(f"format {header['format']}, and this fastid reads up to {FORMAT}")
    kinds = {(field["kind"], field.get("version", 1)) for field in header["fields"]}
    if header.get("version", 1) > VERSION or not kinds <= VERSIONS.keys():
        raise newer("fields or features that this fastid does not know")


def _field(settings: dict[str, Any]) -> Field:
    kind = VERSIONS[settings.pop("kind"), settings.pop("version", 1)]
    settings = {key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()}
    # Format 1 does not say which kinds the user chose.
    return kind(**{"declared": True, **settings, "role": Role(settings.get("role", Role.NONE))})


def _attributes(instance: Any) -> dict[str, Any]:
    return {attribute.name: getattr(instance, attribute.name) for attribute in attributes_of(instance)}


def _assemble(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Learned:
    def got(prefix: str) -> dict[str, Any]:
        return {
            name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")
        }

    each = [_field(settings | got(f"field{at}")) for at, settings in enumerate(header["fields"])]
    each = with_roles(each) if header["format"] == 1 else each
    fields = Schema(each, header.get("version", 1), header.get("postponed", ()))
    for name in ("weights.levels", "weights.slopes"):  # No field of this model has an outcome added since.
        widths = [(0, 0), (0, N_OUTCOMES - arrays[name].shape[1]), (0, 0)]
        arrays[name] = np.pad(arrays[name], widths[: arrays[name].ndim])
    n_fields, trees = len(fields), got("forest")
    forest = Forest.from_arrays(trees, n_forest_features(n_fields)) if trees else None
    learned = Learned(
        Metric(fields, **got("metric")),
        Limits(**header["limits"]),
        arrays["scorer.nicknames"],
        Scorer(Weights(**got("weights")), forest, arrays["scorer.blend"]),
        Calibration(**header["rehearsal"], **got("rehearsal")),
        header["labelled"],
        header["stranger_share"],
        header["max_far"],
    )
    n_held_out = len(learned.calibration.truths)
    shapes = {
        "scorer.blend": (4,),
        "weights.levels": (n_fields, N_OUTCOMES),
        "weights.slopes": (n_fields, N_OUTCOMES, len(SLOPED)),
        "weights.couples": (n_couples(n_fields), N_STATES**2),
        "weights.constants": (2,),
        "rehearsal.log_odds": (3, n_held_out),
        "rehearsal.distances": (n_held_out,),
    }
    if any(
        arrays[name].shape != shape or not np.isfinite(arrays[name]).all() for name, shape in shapes.items()
    ):
        raise ValueError("an array has the wrong shape")
    _ = learned.metric.kernel, learned.describer  # These check the rest.
    return learned
