"""Sets the threshold for a registry of one size, and says what errors to expect at it."""

from functools import lru_cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from fastid.errors import InputError
from fastid.score.calibration import Calibration, Curves, ErrorRates
from fastid.score.learned import Learned
from fastid.score.rivals import Policy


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

_OPTIONS = (
    ("The threshold", 0.9),
    ("The cap on false accepts", 0.01),
    ("The least precision", 0.99),
    ("The share of strangers", 0.3),
)


class Judge:
    """A model's policy for a registry of one size."""

    def __init__(self, learned: Learned, n_records: int, decision: Decision = USUAL) -> None:
        decision.check()
        self.learned = learned
        self.stranger_share = decision.stranger_share or learned.stranger_share
        self._crowding = learned.calibration.crowding(n_records)
        self._factor = (1 - self.stranger_share) / self.stranger_share / self._crowding
        max_far = decision.max_far or learned.max_far
        self.rates = _choose(learned.calibration, self._crowding, self._factor, max_far)
        # Matches that are each this likely are at least this precise.
        if threshold := decision.threshold or decision.min_precision:
            curves = self.curves()
            point = max(int((curves.threshold >= threshold).sum()) - 1, 0)
            self.rates = curves.at(point)._replace(threshold=threshold)
        self.policy = Policy(self.rates.threshold, learned.calibration.lead, self._factor)

    def curves(self) -> Curves:
        return self.learned.calibration.curves(self._crowding, self._factor)


@lru_cache(maxsize=16)
def _choose(calibration: Calibration, crowding: float, factor: float, max_far: float | None) -> ErrorRates:
    return calibration.choose(crowding, factor, max_far)


def estimate_stranger_share(odds: np.ndarray, missed: float) -> float:
    """The likeliest share of strangers among some queries.

    `odds` is the sum of each query's odds at a share of a half.
    `missed` is the share of members who look like strangers, as they are not among their own candidates.
    """
    evidence = missed + (1 + missed) * np.minimum(odds, 1e12)  # how much likelier each query is for a member
    share = 0.5
    for _ in range(200):  # Five imagined queries of each kind keep a small batch from deciding too much.
        share = ((share / (share + (1 - share) * evidence)).sum() + 5) / (len(odds) + 10)
    return float(np.clip(share, 0.02, 0.98))
