"""Sets the threshold for a registry of one size, and says what errors to expect at it."""

from functools import lru_cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from fastid.errors import InputError
from fastid.model.bands import Bands
from fastid.model.calibration import Calibration, Curves, ErrorRates
from fastid.model.learned import Learned
from fastid.model.rivals import Policy


class Target(NamedTuple):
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


USUAL = Target()

_EVEN = 0.5  # Unless the caller asks for it, no match is less likely than not.
_NEARBY = 1.25  # in strength, between the middles of two bands
_LEAST_GAIN = 0.005  # in F1. On clinic 100k, luck moves that of a band of full queries by up to .002.
_OPTIONS = (
    ("The threshold", 0.9),
    ("The cap on false accepts", 0.01),
    ("The least precision", 0.99),
    ("The share of strangers", 0.3),
)


class Judge:
    """A model's policy for a registry of one size, and the errors to expect of queries like its own."""

    def __init__(self, learned: Learned, n_records: int, target: Target = USUAL) -> None:
        target.check()
        if target[:3] == USUAL[:3]:
            target = target._replace(max_far=learned.max_far)
        self.learned, self.stranger_share = learned, target.stranger_share or learned.stranger_share
        self.target = target
        whole, self._odds = learned.calibration, (1 - self.stranger_share) / self.stranger_share
        self._crowding = whole.crowding(n_records)
        self.policy, self.rates, self.rates_by_band = _settle(
            whole, learned.bands, self._crowding, self._odds, target
        )

    def curves(self) -> Curves:
        return self.learned.calibration.curves(self._crowding, self._odds / self._crowding)


@lru_cache(maxsize=16)
def _settle(
    whole: Calibration, bands: Bands, crowding: float, odds: float, target: Target
) -> tuple[Policy, ErrorRates, np.ndarray]:
    """A band keeps the whole's policy, unless its own held-out queries show that the target needs another.

    `odds` are those of a member against a stranger.
    """
    each = bands.each(whole)
    growth = (crowding - whole.household) / (1 - whole.household)
    crowdings = bands.households + (1 - bands.households) * growth
    usual = _policy_for(whole, crowding, odds, target)

    def of_band(band: Calibration, crowded: float) -> Policy:
        kept = usual._replace(prior=odds / crowded)
        if any(target[:3]):
            return max(kept, _policy_for(band, crowded, odds, target))
        even = kept._replace(threshold=_EVEN)
        return even if band.f1(crowded, even) > band.f1(crowded, kept) + _LEAST_GAIN else kept

    policy = Policy(*np.array(list(map(of_band, each, crowdings))).T)
    if target.max_far:  # A band mixes kinds of query, and a kind that a nearby one shows may be among them.
        middles = (bands.edges[1:] + bands.edges[:-1]) / 2
        is_near, thresholds = np.abs(middles - middles[:, None]) <= _NEARBY, np.array(policy.threshold)
        thresholds[1:-1] = (is_near * thresholds[1:-1]).max(axis=1, initial=0)
        policy = policy._replace(threshold=thresholds)
    rates, least = whole.rates(crowding, policy), np.take(policy.threshold, 0)
    stated = ErrorRates.of(least, rates, whole.n_members, whole.n_strangers / max(crowding, 1), whole.unseen)
    by_band = [band.rates(crowded, policy) for band, crowded in zip(each, crowdings, strict=True)]
    return policy, stated, np.array(by_band)


def _policy_for(calibration: Calibration, crowding: float, odds: float, target: Target) -> Policy:
    prior = odds / crowding
    if target.max_far:
        threshold = calibration.capped_threshold(crowding, prior, target.max_far)
    elif target.min_precision:
        # Matches that are each so likely are so precise, however few queries there are to show it.
        found = calibration.precise_threshold(crowding, prior, target.min_precision)
        threshold = min(max(found, _EVEN), target.min_precision)
    else:
        threshold = target.threshold or max(calibration.best_threshold(crowding, prior), _EVEN)
    return Policy(threshold, calibration.lead, prior)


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
