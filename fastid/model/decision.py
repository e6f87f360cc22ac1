"""Sets the threshold for a registry of one size, and says what errors to expect at it."""

from functools import lru_cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from fastid.errors import InputError
from fastid.model.bands import Bands
from fastid.model.calibration import LEADS, Calibration, Curves, ErrorRates
from fastid.model.learned import Learned
from fastid.model.rivals import Policy


class Decision(NamedTuple):
    """What a caller asked of the decision. What is None is left to the model."""

    threshold: float | None = None
    max_far: float | None = None
    min_precision: float | None = None
    stranger_share: float | None = None

    def check(self) -> None:
        for value, (what, example) in zip(self, _OPTIONS, strict=True):
            if value is not None and not (isinstance(value, Real) and 0 < value < 1):
                raise InputError(f"{what} is {value!r}. Pass a share between 0 and 1, such as {example}.")
        if self[:3].count(None) < 2:
            raise InputError("threshold, max_far and min_precision each set the threshold. Pass one of them.")


USUAL = Decision()

_EVEN = 0.5  # Unless the caller asks for it, no match is less likely than not.
_WEAK_FRR, _MOSTLY = 0.3, 0.8
# A band of sparse queries mixes many subsets of the fields, and the riskiest can have twice the band's FAR,
# as on clinic 100k. Up to this much FRR is spent there on a margin below the cap.
_SPARE = 0.03
_OPTIONS = (
    ("The threshold", 0.9),
    ("The cap on false accepts", 0.01),
    ("The least precision", 0.99),
    ("The share of strangers", 0.3),
)


class Judge:
    """A model's policy for a registry of one size, and the errors to expect of queries like its own."""

    def __init__(self, learned: Learned, n_records: int, decision: Decision = USUAL) -> None:
        decision.check()
        if decision[:3] == USUAL[:3]:
            decision = decision._replace(max_far=learned.max_far)
        self.learned, self.stranger_share = learned, decision.stranger_share or learned.stranger_share
        self.decision = decision
        whole, self._odds = learned.calibration, (1 - self.stranger_share) / self.stranger_share
        self._crowding = whole.crowding(n_records)
        self.policy, self.rates, self.rates_by_band = _settle(
            whole, learned.bands, self._crowding, self._odds, decision
        )

    def curves(self) -> Curves:
        return self.learned.calibration.curves(self._crowding, self._odds / self._crowding)


@lru_cache(maxsize=16)
def _settle(
    whole: Calibration, bands: Bands | None, crowding: float, odds: float, decision: Decision
) -> tuple[Policy, ErrorRates, np.ndarray]:
    """`odds` are those of a member against a stranger."""
    each = [whole] if bands is None else bands.each(whole)
    growth = (crowding - whole.household) / (1 - whole.household)
    crowdings = np.array([band.household + (1 - band.household) * growth for band in each])
    priors, leads = odds / crowdings, np.full(len(each), whole.lead)
    masked = np.zeros(1) if bands is None else bands.masked_shares(whole)

    def needed(band: Calibration, crowded: float, masked_share: float) -> float:
        if decision.max_far:
            return band.capped_threshold(crowded, odds / crowded, decision.max_far, _SPARE * masked_share)
        assert decision.min_precision
        # Matches that are each so likely are so precise, however few queries there are to show it.
        found = band.precise_threshold(crowded, odds / crowded, decision.min_precision)
        return min(max(found, _EVEN), decision.min_precision)

    def by_band(policy: Policy) -> np.ndarray:
        return np.array([band.rates(crowded, policy) for band, crowded in zip(each, crowdings, strict=True)])

    if decision.max_far or decision.min_precision:
        thresholds = np.maximum(list(map(needed, each, crowdings, masked)), needed(whole, crowding, 0))
        if decision.max_far and bands is not None:
            # Too few twins are held out to show whether a weak query's perfect copies break the cap. But a
            # copy that looks n times as like a member as like a stranger is n times as rare among strangers.
            weak = bands.strengths - np.log(crowdings) < -np.log(decision.max_far)
            least_odds = odds * np.where(masked > _MOSTLY, bands.copies, 1) / decision.max_far
            thresholds = np.maximum(thresholds, weak * least_odds / (1 + least_odds))
        # A weak band can meet a cap by accepting only its few strong queries, whose own rate is then high.
        # So no band gets by with less than a safer one needs.
        thresholds = np.maximum.accumulate(thresholds)
    else:
        least = decision.threshold or max(whole.best_threshold(crowding, odds / crowding), _EVEN)
        thresholds = np.full(len(each), least)
        if bands is not None and not decision.threshold:
            # Where sparse queries miss so many members, F1 gains from every match that is likelier than not.
            weak = (by_band(Policy(thresholds, leads, priors))[:, 0] > _WEAK_FRR) & (masked > _MOSTLY)
            thresholds[weak], leads[weak] = _EVEN, min(LEADS)
    policy = Policy(thresholds, leads, priors)
    rates = whole.rates(crowding, policy)
    stated = ErrorRates.of(thresholds[0], rates, whole.n_members, whole.n_strangers / max(crowding, 1))
    return policy, stated, by_band(policy)


def estimate_stranger_share(odds: np.ndarray, missed: float | np.ndarray) -> float:
    """The likeliest share of strangers among some queries.

    `odds` is the sum of each query's odds at a share of a half.
    `missed` is the share of members who look like strangers, as they are not among their own candidates.
    """
    evidence = missed + (1 + missed) * np.minimum(odds, 1e12)  # how much likelier each query is for a member
    share = 0.5
    for _ in range(200):  # Five imagined queries of each kind keep a small batch from deciding too much.
        before, share = share, ((share / (share + (1 - share) * evidence)).sum() + 5) / (len(odds) + 10)
        if abs(share - before) < 1e-12:
            break
    return float(np.clip(share, 0.02, 0.999))
