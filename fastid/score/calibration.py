"""The error rates to expect at any threshold and registry size, from how held-out people fared."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastid.score.rivals import Contest

RIGHT, WRONG, STRANGER = range(3)  # a member's best candidate was right or wrong, or a stranger asked

_LUCK = 1.28  # standard deviations: a cap holds nine times in ten
_SIZE_STEP = 0.02  # The threshold is worked out again when the registry has grown or shrunk by this share.


class ErrorRates(NamedTuple):
    """What to expect when candidates are accepted from the probability `threshold` up.

    `frr` is the share of members not found, `fcr` the part of them taken for someone else, and `far` the
    share of strangers taken for a member.
    """

    threshold: float
    frr: float
    far: float
    fcr: float

    @property
    def f1(self) -> float:
        return float(f1_of(1 - self.frr, self.far))


class Curves(NamedTuple):
    """The rates of `ErrorRates` at every threshold that matters, from the highest down."""

    threshold: np.ndarray
    frr: np.ndarray
    far: np.ndarray
    fcr: np.ndarray

    def at(self, point: int) -> ErrorRates:
        return ErrorRates(*(float(curve[point]) for curve in self))


def f1_of(found: np.ndarray | float, far: np.ndarray | float) -> np.ndarray:
    return 2 * found * (1 - far) / np.maximum(found + 1 - far, 1e-12)


@dataclass(frozen=True, eq=False)
class Calibration:
    """How `n_queries` fared among `n_records`, once as members and once as strangers.

    `household` is the share of the false accepts that are relatives, who do not multiply with the registry.
    `recall` is the share of the members who were among their query's candidates.
    `lead` is how many times as likely as its rivals a match must be.
    """

    log_odds: np.ndarray  # the rows of a Contest, for each query that had candidates
    truths: np.ndarray
    distances: np.ndarray  # of the best candidate
    n_queries: int
    n_records: int
    household: float
    recall: float
    lead: float

    def crowding(self, n_records: int) -> float:
        """How many times as often a stranger finds a look-alike among `n_records` as in training."""
        steps = round(math.log(max(n_records, 1) / self.n_records) / _SIZE_STEP)
        return self.household + (1 - self.household) * math.exp(steps * _SIZE_STEP)

    def curves(self, crowding: float, factor: float, *, trust: float = 0.0) -> Curves:
        """`factor` multiplies the odds. With `trust`, a query counts partly as its odds say it should go."""
        contest = Contest(*np.exp(self.log_odds.astype(float)))
        probability = contest.probability(factor)
        order = np.flatnonzero(contest.is_clear(self.lead))
        order = order[np.argsort(-probability[order], kind="stable")]
        stated = np.array([contest.best, contest.others, np.ones(len(probability))])
        counts = (1 - trust) * (self.truths == np.arange(3)[:, None]) + trust * stated / stated.sum(axis=0)
        # A threshold lies midway between two queries. The first accepts nobody.
        edges = np.concatenate([[2.0], probability[order], [0.0]])
        points = np.flatnonzero(edges[:-1] > edges[1:])
        right, wrong, strangers = np.pad(counts[:, order].cumsum(axis=1), ((0, 0), (1, 0)))[:, points]
        far = 1 - (1 - np.minimum(strangers / self.n_queries, 1)) ** crowding
        frr = np.maximum(1 - right / self.n_queries, 0)
        return Curves(
            (edges[points] + edges[points + 1]) / 2,
            frr,
            far,
            np.minimum(wrong / self.n_queries * crowding, frr),
        )

    def choose(self, crowding: float, factor: float, max_far: float | None) -> ErrorRates:
        """The threshold with the best F1, or the lowest that holds false accepts to `max_far`."""
        counted = self.curves(crowding, factor)
        # Near the threshold there are few queries, and the odds smooth over their luck.
        smoothed = self.curves(crowding, factor, trust=0.7)
        if max_far is None:
            return counted.at(int(f1_of(1 - smoothed.frr, smoothed.far).argmax()))
        # The cap should hold on new queries too, so allow for the held-out queries' luck. Beyond what so many
        # queries can show, only the odds are left to go by.
        seen = np.maximum(counted.far, smoothed.far)
        bound = seen + _LUCK * np.sqrt(counted.far * crowding / self.n_queries)
        return counted.at(int(np.flatnonzero(np.maximum.accumulate(bound) <= max_far)[-1]))
