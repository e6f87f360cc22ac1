"""Converts a model of format 1 or 2 as it loads.

The forest of format 2 never saw a sparse query, and a model holds no records to grow another from. So such a
model keeps the mixture that scored those queries, and with it the bands that its caps rest on.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastid.fields.saving import saved_fields
from fastid.formats.fields import old_fields, with_later_outcomes
from fastid.model.bands import n_traits
from fastid.model.learned import Learned
from fastid.model.modelfile import weights_from
from fastid.model.reach import Reach
from fastid.model.scorer import Scorer
from fastid.model.weights import Weights
from fastid_ext.formats.mixture import TOP_RANK, Mixture

_OUTCOMES = """
MISSING SAME SLIP NEIGHBOURS_SWAPPED TWO_SLIPS NICKNAME SIBLING_NICKNAMES INITIAL OTHER_INITIAL SHORTENED
WORDS_WITHIN WORDS_ALIKE SHARED_WORD SIMILAR FAINT ELSEWHERE SAME_START DAY_MONTH_SWAPPED PARTS_AGREE
START_OF_YEAR YEAR_SLIP SAME_MONTH SAME_YEAR SAME_BIRTHDAY CLOSE NEAR DIFFERENT SOUNDS_SAME SOUNDS_ALIKE
MOVED OTHER_GENERATION OTHER_BIRTH_ORDER
""".split()
_EXTRAS = """
credit rare_credit log_odds weakest second_weakest fewest_left most_left least_rarity_left most_rarity_left
stem initials joined joined_a_letter best_log_odds first_credit last_credit fewest_words most_words in_order
lone_suffix same_suffix across_scripts script
""".split()
_MEASURES = "likeness", "overlap", "gap", "common", "rare"


@dataclass(frozen=True, eq=False)
class MixedScorer(Scorer):
    kinds: tuple[Weights, ...]
    risks: np.ndarray

    @cached_property
    def kernel(self) -> Mixture:
        trees, kinds = self.forest and self.forest.kernel, [kind.kernel for kind in self.kinds]
        return Mixture(self.weights.kernel, trees, self.blend, self.confirming, kinds, self.risks)

    def saved(self) -> dict[str, Any]:
        return super().saved() | {"mixture": {"kinds": self.kinds, "risks": self.risks}}


def with_mixture(learned: Learned, saved: dict[str, Any]) -> Learned:
    """The model with the mixture that `saved` holds, if it came from format 2."""
    if not (mixture := saved["scorer"].get("mixture")):
        return learned
    kinds, plain = (
        tuple(weights_from(kind, saved["features"], learned.fields) for kind in mixture["kinds"]),
        learned.scorer,
    )
    scorer = MixedScorer(plain.weights, plain.forest, plain.blend, plain.confirming, kinds, mixture["risks"])
    _ = scorer.kernel  # It checks the parts.
    return replace(learned, scorer=scorer)


def converted(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """What a file of format 3 would hold."""

    def got(prefix: str) -> dict[str, Any]:
        return {
            name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")
        }

    each = [settings | got(f"field{at}") for at, settings in enumerate(header["fields"])]
    fields = old_fields(header | {"fields": each})
    arrays = with_later_outcomes(header, arrays, fields)
    weights = {"extras": np.zeros(0), "usual_extras": np.zeros(0)} | got("weights")
    saved: dict[str, Any] = header | {
        "schema": saved_fields(fields),
        "metric": got("metric"),
        "nicknames": arrays["scorer.nicknames"],
        "letters": arrays.get("scorer.letters"),
        "features": _features(len(fields), weights),
        "scorer": {"weights": weights, "forest": got("forest"), "blend": arrays["scorer.blend"]},
        "calibration": header["rehearsal"] | {"held_out": got("rehearsal")},
        "population": header.get("profile") and header["profile"] | got("profile"),
    }
    if not header.get("sparse"):
        return saved | _one_band(saved["calibration"], len(fields))
    bands, sparse = got("bands"), got("sparse")
    kinds = [got(f"kind{at}") for at in range(header["sparse"]["n_kinds"])]
    return saved | {
        "scorer": saved["scorer"] | {"mixture": {"kinds": kinds, "risks": bands["risks"]}},
        "reach": {
            "surprises": sparse["surprises"],
            "usual": header["sparse"]["usual"],
            "shares": sparse["reach"],
        },
        "bands": {name: bands[name] for name in ("sizes", "households", "unseen")}
        | {"edges": TOP_RANK - bands["edges"], "masked": got("masked")},
    }


def _features(n_fields: int, weights: dict[str, np.ndarray]) -> dict[str, list[str]]:
    extras = _EXTRAS[: len(weights["extras"])]
    by_field = [f"weight {field}" for field in range(n_fields)]
    measures = [f"{measure} {field}" for field in range(n_fields) for measure in _MEASURES]
    return {
        "outcomes": _OUTCOMES[: weights["levels"].shape[1]],
        "measures": [measure for measure in _MEASURES if measure != "gap"],
        "extras": extras,
        "inputs": ["total", "distance", "swapped", *by_field, *measures, *extras],
    }


def _one_band(calibration: dict[str, Any], n_fields: int) -> dict[str, Any]:
    """Format 1 asked each query both ways, and had one radius and one threshold for them all."""
    whole, held_out = dict(calibration), calibration["held_out"]
    if "n_queries" in whole:
        whole["n_members"] = whole["n_strangers"] = whole.pop("n_queries")
    whole["held_out"] = held_out = held_out | {"bands": np.zeros_like(held_out["truths"])}
    unseen, recall = np.zeros(n_traits(n_fields)), np.clip(whole["recall"], 1e-9, 1 - 1e-9)
    unseen[0] = np.log((1 - recall) / recall)
    bands = {
        "edges": np.zeros(0),
        "masked": {name: array[..., :0] for name, array in held_out.items()},
        "sizes": np.array([[whole["n_members"], whole["n_strangers"]]]),
        "households": np.array([whole["household"]]),
        "unseen": unseen,
    }
    return {"calibration": whole, "bands": bands, "reach": vars(Reach.even(n_fields))}
