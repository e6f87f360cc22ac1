"""Converts a model of format 1 or 2 as it loads."""

from typing import Any

import numpy as np

from fastid.estimators.forest import Forest
from fastid.formats.fields import old_fields, with_later_outcomes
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


def old_model(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Learned:
    def got(prefix: str) -> dict[str, Any]:
        return {
            name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")
        }

    each = [settings | got(f"field{at}") for at, settings in enumerate(header["fields"])]
    fields = old_fields(header | {"fields": each})
    arrays = with_later_outcomes(header, arrays, fields)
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
