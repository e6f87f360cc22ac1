"""Says, field by field, what spoke for and against a candidate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastid.model.evidence import COMMON, GAP, Evidence, extras_of
from fastid.model.learned import Learned
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

_STRENGTHS = ((4.0, "strongly "), (1.5, ""), (0.4, "slightly "))  # by log-odds
_COMMON_SHARE, _RARE_SHARE = 1 / 200, 1 / 5000


class Reason(NamedTuple):
    """`weight` is in log-odds: above zero the field speaks for the candidate."""

    field: str
    finding: str
    weight: float

    @property
    def verdict(self) -> str:
        strength = next((word for least, word in _STRENGTHS if abs(self.weight) >= least), None)
        return "neutral" if strength is None else strength + ("for" if self.weight > 0 else "against")


def field_weights(learned: Learned, evidence: Evidence) -> np.ndarray:
    """By pair and field, in log-odds beside a missing value."""
    weights = learned.scorer.weights
    by_field = weights.by_field(evidence) - weights.levels[:, Outcome.MISSING]
    extras = extras_of(learned.fields).values(), evidence.extras.T, weights.usual_extras, weights.extras
    for at, values, usual, slope in zip(*extras, strict=False):
        by_field[:, at] += (evidence.outcomes[:, at] != Outcome.MISSING) * (values - usual) * slope
    return by_field


def reasons(learned: Learned, evidence: Evidence, sides: Sequence[Records] = ()) -> list[list[Reason]]:
    """For each pair, a reason for each field. Given the pairs' `sides`, that of a text names its words."""
    fields, n_records = learned.fields, learned.calibration.n_records
    by_field = field_weights(learned, evidence)
    others = np.expm1(evidence.measures[:, :, COMMON])
    shares = others / n_records
    rarities = np.where(
        (others < 1.5) | (shares < _RARE_SHARE),
        ", and rare",
        np.where(shares > _COMMON_SHARE, ", but common", ""),
    )
    swappable = fields.swappable or ()
    explained = []
    for pair, swapped in enumerate(evidence.swapped):
        row = []
        for at, field in enumerate(fields):
            outcome = Outcome(evidence.outcomes[pair, at])
            finding = field.finding(outcome, evidence.measures[pair, at, GAP])
            rarity = rarities[pair, at] if finding == "the same" else ""
            finding += " in another of their records" * bool(evidence.borrowed[pair, at]) + rarity
            if sides and field.comparison.weighed and outcome not in (Outcome.SAME, Outcome.MISSING):
                finding += field.telling_words(*(side.row(pair)[at] for side in sides))
            if swapped and at in swappable:
                finding += " (with first and last name swapped)"
            row.append(Reason(field.name, finding, float(by_field[pair, at])))
        explained.append(row)
    return explained


def in_one_line(found: list[Reason]) -> str:
    """The reasons, strongest first. They hold no value, but for a text's telling words."""
    sides: dict[str, list[str]] = {"For": [], "Against": []}
    for reason in sorted(found, key=lambda reason: -abs(reason.weight)):
        if reason.verdict != "neutral":
            sides["For" if reason.weight > 0 else "Against"].append(f"{reason.field} ({reason.finding})")
    if missing := [reason.field for reason in found if reason.finding.startswith("missing")]:
        sides["Missing"] = missing
    return " ".join(f"{side}: {', '.join(items) or 'nothing'}." for side, items in sides.items())
