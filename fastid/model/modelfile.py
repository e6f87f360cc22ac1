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
from fastid.fields.field import Field, Role
from fastid.fields.kinds import VERSIONS
from fastid.fields.schema import VERSION, Schema
from fastid.fields.v1.roles import with_roles
from fastid.model.bands import Bands, n_traits
from fastid.model.calibration import Calibration, HeldOut
from fastid.model.evidence import N_OUTCOMES
from fastid.model.learned import Learned
from fastid.model.profile import Profile
from fastid.model.scorer import Scorer
from fastid.model.sparse import SparseScorer
from fastid.model.weights import N_STATES, SLOPED, Weights, n_couples
from fastid.search.metric import Limits, Metric
from fastid_ext.score.scoring import n_forest_features
from fastid_ext.score.sparseness import N_STEPS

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
    put("scorer", {"blend": scorer.blend, "nicknames": learned.nicknames, "letters": learned.letters})
    put("weights", _attributes(scorer.weights))
    put("forest", scorer.forest.arrays() if scorer.forest else {})
    calibration, bands = _attributes(learned.calibration), learned.bands
    put("rehearsal", _attributes(calibration.pop("held_out")))
    if bands:
        put("masked", _attributes(bands.masked))
        put("bands", _attributes(bands))
    if sparse := learned.sparse:
        put("sparse", _attributes(sparse))
        for at, kind in enumerate(sparse.kinds):
            put(f"kind{at}", _attributes(kind))
    header = {
        "format": FORMAT,
        "fields": [
            {"kind": f.kind, "version": f.version, **put(f"field{at}", f.settings())}
            for at, f in enumerate(learned.fields)
        ],
        "version": learned.fields.version,
        "postponed": learned.fields.postponed,
        "limits": learned.limits._asdict(),
        "rehearsal": calibration,
        "sparse": sparse and {"n_kinds": len(sparse.kinds), "usual": sparse.usual},
        "profile": learned.profile and put("profile", _attributes(learned.profile)),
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
    kinds = [f"kind{at}" for at in range(header["sparse"]["n_kinds"] if header.get("sparse") else 0)]
    # No field of this model has an outcome added since.
    for name in (f"{weights}.{part}" for weights in ("weights", *kinds) for part in ("levels", "slopes")):
        widths = [(0, 0), (0, N_OUTCOMES - arrays[name].shape[1]), (0, 0)]
        arrays[name] = np.pad(arrays[name], widths[: arrays[name].ndim])
    n_fields, trees = len(fields), got("forest")
    n_extras = len(arrays.get("weights.extras", ()))
    forest = Forest.from_arrays(trees, n_forest_features(n_fields, n_extras)) if trees else None
    summary, bands, sparse = dict(header["rehearsal"]), None, None
    if "n_queries" in summary:  # Format 1 asked each query both ways, and has one band.
        summary["n_members"] = summary["n_strangers"] = summary.pop("n_queries")
        arrays["rehearsal.bands"] = np.zeros_like(arrays["rehearsal.truths"])
    if kinds:
        bands = Bands(masked=HeldOut(**got("masked")), **got("bands"))
        weights = tuple(Weights(**got(kind)) for kind in kinds)
        sparse = SparseScorer(weights, usual=header["sparse"]["usual"], **got("sparse"))
    learned = Learned(
        Metric(fields, **got("metric")),
        Limits(**header["limits"]),
        arrays["scorer.nicknames"],
        Scorer(Weights(**got("weights")), forest, arrays["scorer.blend"]),
        Calibration(HeldOut(**got("rehearsal")), **summary),
        header["labelled"],
        header["stranger_share"],
        header["max_far"],
        sparse,
        bands,
        Profile(**header["profile"], **got("profile")) if header.get("profile") else None,
        arrays.get("scorer.letters"),
    )
    n_bands = len(bands.sizes) if bands else 1
    shapes: dict[str, tuple[int, ...]] = {
        "scorer.blend": (4,),
        "weights.levels": (n_fields, N_OUTCOMES),
        "weights.slopes": (n_fields, N_OUTCOMES, len(SLOPED)),
        "weights.couples": (n_couples(n_fields), N_STATES**2),
        "weights.constants": (2,),
    }
    shapes |= {"weights.usual_extras": (n_extras,)} if n_extras else {}
    shapes |= {f"profile.{name}": (n_fields,) for name in got("profile")}
    shapes |= {f"{kind}.{name}": array.shape for kind in kinds for name, array in got("weights").items()}
    for name in ("rehearsal", "masked") if bands else ("rehearsal",):
        size = arrays[f"{name}.truths"].shape
        shapes |= {f"{name}.log_odds": (3, *size), f"{name}.distances": size, f"{name}.bands": size}
        if arrays[f"{name}.bands"].max(initial=0) >= n_bands:
            raise ValueError("a held-out query is in no band")
    if bands:
        shapes |= {"sparse.reach": (N_STEPS,), "sparse.surprises": (n_fields,)}
        shapes |= {"bands.unseen": (n_traits(n_fields),), "bands.edges": (n_bands - 1,)}
        shapes |= {
            "bands.sizes": (n_bands, 2),
            "bands.households": (n_bands,),
            "bands.copies": (1,),
            "bands.strengths": (n_bands,),
            "bands.risks": (n_fields + 2,),
        }
    if any(
        arrays[name].shape != shape or not np.isfinite(arrays[name]).all() for name, shape in shapes.items()
    ):
        raise ValueError("an array has the wrong shape")
    _ = learned.metric.kernel  # It checks the rest, as the describer does.
    if learned.describer.n_extras != n_extras:
        raise ValueError("the weights do not fit the fields")
    return learned
