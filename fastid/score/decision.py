"""Sets the threshold for a registry of one size, and says what errors to expect at it."""

from functools import lru_cache

import numpy as np

from fastid.errors import InputError
from fastid.score.calibration import Calibration, Curves, ErrorRates
from fastid.score.learned import Learned
from fastid.score.rivals import Policy


def check_decision(stranger_share: float | None, max_far: float | None) -> None:
    if stranger_share is not None and not 0 < stranger_share < 1:
        raise InputError(f"The share of strangers is {stranger_share}. Pass a number between 0 and 1.")
    if max_far is not None and not 0 < max_far < 1:
        raise InputError(
            f"The cap on false accepts is {max_far}. Pass a share between 0 and 1, such as 0.01."
        )


class Judge:
    """A model's policy for a registry of one size."""

    def __init__(
        self,
        learned: Learned,
        n_records: int,
        stranger_share: float | None = None,
        max_far: float | None = None,
    ) -> None:
        check_decision(stranger_share, max_far)
        self.learned = learned
        self.stranger_share = stranger_share or learned.stranger_share
        self._crowding = learned.calibration.crowding(n_records)
        self._factor = (1 - self.stranger_share) / self.stranger_share / self._crowding
        self.rates = _choose(learned.calibration, self._crowding, self._factor, max_far or learned.max_far)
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
