"""The error rates to expect at any threshold and registry size, from how held-out people fared."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fastid.model.rivals import Contest, Policy

RIGHT, WRONG, STRANGER = range(3)  # a member's best candidate was right or wrong, or a stranger asked

LEADS = (3.0, 1.5, 1.05)  # how many times as likely as any rival a match may have to be

_Z = 1.96  # standard deviations: a 95% interval
_LUCK = 1.28  # standard deviations: a cap holds nine times in ten
_TRUST = 0.7  # Near a threshold there are few queries, and their odds smooth over their luck.
_SIZE_STEP = 0.02  # The threshold is worked out again when the registry has grown or shrunk by this share.


class _Rates(NamedTuple):
    threshold: float
    frr: float
    far: float
    fcr: float


class ErrorRates(_Rates):
    """What to expect when candidates are accepted from the probability `threshold` up.

    `frr` is the share of members not found, `fcr` the part of them taken for someone else, and `far` the
    share of strangers taken for a member. `intervals` holds a 95% interval for each, by name.
    Under `max_far` or `min_precision`, a query that can prove little may need more than `threshold`.
    """

    _sizes = 0.0, 0.0  # how many members and strangers the rates rest on
    _unseen = 0.0

    @classmethod
    def of(
        cls,
        threshold: float,
        rates: Iterable[float],
        n_members: float,
        n_strangers: float,
        unseen: float = 0.0,
    ) -> Self:
        """No number of queries shows that an error never or always happens: half a case goes each way."""
        least = 0.5 / (np.array([n_members, n_strangers, n_members]) + 1)
        made = cls(float(threshold), *np.clip(list(rates), least, 1 - least).tolist())
        made._sizes, made._unseen = (float(n_members), float(n_strangers)), unseen
        return made

    @property
    def f1(self) -> float:
        return float(f1_of(1 - self.frr, self.far))

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        n_members, n_strangers = self._sizes
        sizes = {"frr": n_members, "far": n_strangers, "fcr": n_members}
        found = {name: _wilson(getattr(self, name), size) for name, size in sizes.items()}
        low, high = found["frr"]
        return found | {"frr": (low, high + (1 - high) * self._unseen)}


def _wilson(share: float, size: float) -> tuple[float, float]:
    """Wilson's score interval. With no queries it is the whole range."""
    spread = _Z * math.sqrt(size * share * (1 - share) + _Z**2 / 4)
    low, high = ((size * share + _Z**2 / 2 + side * spread) / (size + _Z**2) for side in (-1, 1))
    return low, high


class Curves(NamedTuple):
    """The rates of `ErrorRates` at every threshold that matters, from the highest down."""

    threshold: np.ndarray
    frr: np.ndarray
    far: np.ndarray
    fcr: np.ndarray


def f1_of(found: np.ndarray | float, far: np.ndarray | float) -> np.ndarray:
    return 2 * found * (1 - far) / np.maximum(found + 1 - far, 1e-12)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """How the held-out queries that had candidates fared, each asked as a member and as a stranger."""

    log_odds: np.ndarray  # the rows of a Contest
    truths: np.ndarray
    distances: np.ndarray  # of the best candidate
    bands: np.ndarray

    def take(self, kept: np.ndarray) -> HeldOut:
        return HeldOut(self.log_odds[:, kept], self.truths[kept], self.distances[kept], self.bands[kept])

    def __add__(self, other: HeldOut) -> HeldOut:
        return HeldOut(
            *(np.concatenate([mine, vars(other)[name]], axis=-1) for name, mine in vars(self).items())
        )

    @property
    def contest(self) -> Contest:
        return Contest(*np.exp(self.log_odds.astype(float)))


@dataclass(frozen=True, eq=False)
class Calibration:
    """The results of `n_members` and `n_strangers` among `n_records`.

    `household` is the share of the false accepts that are relatives, who do not multiply with the registry.
    `recall` is the share of the members who were among their query's candidates.
    `lead` is how many times as likely as its rivals a match must be.
    `unseen` is the share of further members who may be missed, where no labels could show them.
    """

    held_out: HeldOut
    n_members: int
    n_strangers: int
    n_records: int
    household: float
    recall: float
    lead: float
    unseen: float = 0.0

    def crowding(self, n_records: int) -> float:
        """How many times as often a stranger finds a look-alike among `n_records` as in training."""
        steps = round(math.log(max(n_records, 1) / self.n_records) / _SIZE_STEP)
        return self.household + (1 - self.household) * math.exp(steps * _SIZE_STEP)

    def curves(self, crowding: float, factor: float, *, trust: float = 0.0) -> Curves:
        """`factor` multiplies the odds. With `trust`, a query counts partly as its odds say it should go."""
        contest, truths = self.held_out.contest, self.held_out.truths
        probability = contest.probability(factor)
        order = np.flatnonzero(contest.is_clear(self.lead))
        order = order[np.argsort(-probability[order], kind="stable")]
        stated = np.array([contest.best, contest.others, np.ones(len(probability))])
        counts = (1 - trust) * (truths == np.arange(3)[:, None]) + trust * stated / stated.sum(axis=0)
        # A threshold lies midway between two queries. The first accepts nobody.
        edges = np.concatenate([[2.0], probability[order], [0.0]])
        points = np.flatnonzero(edges[:-1] > edges[1:])
        sums = np.pad(counts[:, order].cumsum(axis=1), ((0, 0), (1, 0)))[:, points]
        return Curves((edges[points] + edges[points + 1]) / 2, *self._rates(sums, crowding))

    def rates(self, crowding: float, policy: Policy) -> np.ndarray:
        """FRR, FAR and FCR."""
        contest, (threshold, lead, prior) = self.held_out.contest, policy.at(self.held_out.bands)
        accepted = contest.is_clear(lead) & (contest.probability(prior) >= threshold)
        return self._rates(np.bincount(self.held_out.truths[accepted], minlength=3), crowding)

    def f1(self, crowding: float, policy: Policy) -> float:
        frr, far, _ = self.rates(crowding, policy)
        return float(f1_of(1 - frr, far))

    def _rates(self, counts: np.ndarray, crowding: float) -> np.ndarray:
        right, wrong, strangers = counts
        far = 1 - (1 - np.minimum(strangers / self.n_strangers, 1)) ** crowding
        frr = np.maximum(1 - right / self.n_members, 0)
        return np.array([frr, far, np.minimum(wrong / self.n_members * crowding, frr)])

    def ambiguous(self) -> float:
        """The share of the members whose best candidate had a close rival."""
        contest = self.held_out.contest
        close = (contest.best > 1) & ~contest.is_clear(self.lead) & (self.held_out.truths != STRANGER)
        return float(close.sum() / self.n_members)

    def best_threshold(self, crowding: float, factor: float) -> float:
        """The one with the best F1."""
        smoothed = self.curves(crowding, factor, trust=_TRUST)
        return float(smoothed.threshold[f1_of(1 - smoothed.frr, smoothed.far).argmax()])

    def capped_threshold(self, crowding: float, factor: float, max_far: float) -> float:
        """The lowest that keeps the cap, even were all the false accepts those of queries that can match.

        Queries that prove too little to be accepted lower the rate, and make no other query safer.
        """
        counted, likely_far, most_far = self._false_accepts(crowding, factor)
        # Where few are accepted, the count would turn on a single stranger.
        holds = (most_far <= max_far) & (likely_far <= max_far * (1 - counted.frr))
        return float(counted.threshold[np.flatnonzero(holds)[-1]])

    def precise_threshold(self, crowding: float, factor: float, least: float) -> float:
        """The lowest at which the share `least` of the matches are right."""
        counted, _, most_far = self._false_accepts(crowding, factor)
        wrong = counted.fcr + most_far / (factor * crowding)  # for each member
        holds = (1 - counted.frr) * (1 - least) >= wrong * least
        return float(counted.threshold[np.flatnonzero(holds)[-1]])

    def _false_accepts(self, crowding: float, factor: float) -> tuple[Curves, np.ndarray, np.ndarray]:
        # A promise should hold on new queries too, so allow for the held-out queries' luck. Beyond what so
        # many queries can show, only the odds are left to go by.
        counted, smoothed = (self.curves(crowding, factor, trust=trust) for trust in (0.0, _TRUST))
        luck = _LUCK * np.sqrt(counted.far * crowding / self.n_strangers)
        return counted, smoothed.far, np.maximum(counted.far, smoothed.far) + luck
