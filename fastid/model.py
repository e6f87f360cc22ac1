"""A trained model, and the file that holds one: JSON and arrays in a zip archive, never a pickle."""

from __future__ import annotations

import io
import json
import os
import zipfile
import zlib
from dataclasses import fields as attributes_of
from typing import Any

import numpy as np

from fastid.decide.evidence import N_OUTCOMES
from fastid.decide.learned import Learned
from fastid.decide.rates import Rehearsal
from fastid.decide.scorer import Scorer, n_forest_features
from fastid.decide.weights import N_STATES, SLOPED, Weights, n_couples
from fastid.errors import StoreError
from fastid.estimators.forest import Forest
from fastid.fields.schema import KINDS
from fastid.search.metric import Limits, Metric

FORMAT = 1

_HEADER = "model.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    IndexError,
    TypeError,
    ValueError,
    RuntimeError,
)


class Model:
    """What was learned about some fields. It holds no record, so it can serve any registry that has them."""

    def __init__(self, learned: Learned) -> None:
        """Not for users: call `fastid.train`, `Model.load` or `Index.model`."""
        self._learned = learned

    @property
    def fields(self) -> dict[str, str]:
        """Each field's kind, by name."""
        return {field.name: field.kind for field in self._learned.fields}

    @property
    def k(self) -> int:
        """The most candidates that a query has."""
        return self._learned.limits.k

    @property
    def radius(self) -> float:
        """The greatest distance of a candidate."""
        return self._learned.limits.radius

    @property
    def margin(self) -> float:
        """How much further than the nearest a candidate may be."""
        return self._learned.limits.margin

    @property
    def labelled(self) -> bool:
        """Whether it was learned from labelled records."""
        return self._learned.labelled

    @property
    def recall(self) -> float:
        """How often the right person was among the candidates in training."""
        return self._learned.rehearsal.recall

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which appears only when it is whole."""
        from fastid.tables.writing import write_bytes

        write_bytes(pack_model(self._learned), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        """Read what `save` wrote. It runs no code from the file."""
        try:
            with open(os.path.expanduser(path), "rb") as file:
                start = file.read(4)
                packed = start + file.read() if start == b"PK\x03\x04" else b""
        except OSError as error:
            raise StoreError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from None
        return cls(unpack_model(packed, os.fspath(path)))

    def __repr__(self) -> str:
        return f"<fastid.Model of {', '.join(self.fields)}>"


def learned_of(model: Model | str | os.PathLike[str]) -> Learned:
    return (model if isinstance(model, Model) else Model.load(model))._learned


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
            {"kind": f.kind, **put(f"field{at}", f.settings())} for at, f in enumerate(learned.fields)
        ],
        "limits": learned.limits._asdict(),
        "rehearsal": put("rehearsal", _attributes(learned.rehearsal)),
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
            if header["format"] > FORMAT:
                raise StoreError(
                    f"The model {name} has format {header['format']}, and this fastid reads up to {FORMAT}. "
                    "Upgrade fastid."
                )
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


def _attributes(instance: Any) -> dict[str, Any]:
    return {attribute.name: getattr(instance, attribute.name) for attribute in attributes_of(instance)}


def _assemble(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Learned:
    def got(prefix: str) -> dict[str, Any]:
        return {
            name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")
        }

    fields = tuple(
        KINDS[settings.pop("kind")](**settings, **got(f"field{at}"))
        for at, settings in enumerate(header["fields"])
    )
    n_fields, trees = len(fields), got("forest")
    forest = Forest.from_arrays(trees, n_forest_features(n_fields)) if trees else None
    learned = Learned(
        Metric(fields, **got("metric")),
        Limits(**header["limits"]),
        arrays["scorer.nicknames"],
        Scorer(Weights(**got("weights")), forest, arrays["scorer.blend"]),
        Rehearsal(**header["rehearsal"], **got("rehearsal")),
        header["labelled"],
        header["stranger_share"],
        header["max_far"],
    )
    n_rehearsed = len(learned.rehearsal.truths)
    shapes = {
        "scorer.blend": (4,),
        "weights.levels": (n_fields, N_OUTCOMES),
        "weights.slopes": (n_fields, N_OUTCOMES, len(SLOPED)),
        "weights.couples": (n_couples(n_fields), N_STATES**2),
        "weights.constants": (2,),
        "rehearsal.log_odds": (3, n_rehearsed),
        "rehearsal.distances": (n_rehearsed,),
    }
    if any(
        arrays[name].shape != shape or not np.isfinite(arrays[name]).all() for name, shape in shapes.items()
    ):
        raise ValueError("an array has the wrong shape")
    _ = learned.metric.kernel, learned.describer  # These check the rest.
    return learned
