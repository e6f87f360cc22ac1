"""Says, field by field, what spoke for and against a candidate."""

from typing import NamedTuple

import numpy as np

from fastid.decide.evidence import COMMON, GAP, Evidence
from fastid.decide.learned import Learned
from fastid.fields.name import swappable_names
from fastid.fields.vector import TYPICAL_DISTANCE
from fastid_ext.features import Outcome, Style

_FINDINGS = {
    Outcome.MISSING: "missing",
    Outcome.SAME: "the same",
    Outcome.SLIP: "one slip apart",
    Outcome.NEIGHBOURS_SWAPPED: "two characters swapped",
    Outcome.TWO_SLIPS: "two slips apart",
    Outcome.NICKNAME: "a name and its nickname",
    Outcome.SIBLING_NICKNAMES: "nicknames of one name",
    Outcome.INITIAL: "the initial fits",
    Outcome.OTHER_INITIAL: "the initial does not fit",
    Outcome.SHORTENED: "one is part of the other",
    Outcome.WORDS_WITHIN: "one has all the words of the other",
    Outcome.WORDS_ALIKE: "the words are alike",
    Outcome.SHARED_WORD: "a word in common",
    Outcome.SIMILAR: "similar",
    Outcome.FAINT: "only a little alike",
    Outcome.ELSEWHERE: "found in another part of the name",
    Outcome.SAME_START: "only the start is the same",
    Outcome.DAY_MONTH_SWAPPED: "day and month swapped",
    Outcome.PARTS_AGREE: "the known parts are the same",
    Outcome.START_OF_YEAR: "the same year, and one is 1 January",
    Outcome.YEAR_SLIP: "a slip in the year",
    Outcome.SAME_MONTH: "another day of the same month",
    Outcome.SAME_YEAR: "only the year is the same",
    Outcome.SAME_BIRTHDAY: "the same day in another year",
    Outcome.CLOSE: "different, but close",
    Outcome.NEAR: "different, but not far apart",
    Outcome.DIFFERENT: "different",
}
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


def reasons(learned: Learned, evidence: Evidence) -> list[list[Reason]]:
    """For each pair, a reason for each field."""
    weights = learned.scorer.weights
    by_field = weights.by_field(evidence) - weights.levels[:, Outcome.MISSING]
    others = np.expm1(evidence.measures[:, :, COMMON])
    shares = others / learned.rehearsal.n_records
    rarities = np.where(
        (others < 1.5) | (shares < _RARE_SHARE),
        ", and rare",
        np.where(shares > _COMMON_SHARE, ", but common", ""),
    )
    swappable = swappable_names(learned.fields) or ()
    explained = []
    for pair, swapped in enumerate(evidence.swapped):
        row = []
        for at, field in enumerate(learned.fields):
            outcome = Outcome(evidence.outcomes[pair, at])
            finding = _FINDINGS[outcome] + (rarities[pair, at] if outcome == Outcome.SAME else "")
            if field.style == Style.VECTOR and outcome != Outcome.MISSING:
                finding = (
                    f"{evidence.measures[pair, at, GAP] / TYPICAL_DISTANCE:.0%} as far apart as two people"
                )
            if swapped and at in swappable:
                finding += " (with first and last name swapped)"
            row.append(Reason(field.name, finding, float(by_field[pair, at])))
        explained.append(row)
    return explained


def in_one_line(found: list[Reason]) -> str:
    """The reasons, strongest first, without the records' values."""
    sides: dict[str, list[str]] = {"For": [], "Against": []}
    for reason in sorted(found, key=lambda reason: -abs(reason.weight)):
        if reason.verdict != "neutral":
            sides["For" if reason.weight > 0 else "Against"].append(f"{reason.field} ({reason.finding})")
    if missing := [reason.field for reason in found if reason.finding.startswith("missing")]:
        sides["Missing"] = missing
    return " ".join(f"{side}: {', '.join(items) or 'nothing'}." for side, items in sides.items())
