"""Tells one person's records from those of strangers and of relatives, with no labels.

Counted weights take fields to be independent, so a shared surname, address and telephone would outweigh a
different first name and date of birth. Here such a pair has other explanations to compete with.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastid.fields.roles import NAME_ROLES, PERSONAL_ROLES, Role
from fastid.fields.schema import Schema
from fastid.model.evidence import Evidence
from fastid.model.rivals import odds_of
from fastid.model.weights import Weights

_MOST_LOOK_ALIKES = 0.03  # twins to a record, or parents and children of one name
_DOUBT = 50  # how many pairs' worth a first guess counts for
_TINY = 1e-4
_LOCAL_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Kinship:
    """A pair is one person, two strangers, or two people with one of a few ties.

    Under a tie, each field either compares as one person's does, or as two strangers' do.
    """

    weights: Weights
    duplicates: float  # how many a record has, on average
    relatives: np.ndarray  # likewise, by tie
    most_relatives: np.ndarray
    sharing: np.ndarray  # by tie, then field: the chance that it compares as one person's
    # Of all pairs, the share who are locals: strangers who agree on fields that go together, as town and
    # postcode do.
    local_share: float
    local_sharing: np.ndarray  # by field

    @classmethod
    def guess(cls, fields: Schema, weights: Weights) -> "Kinship":
        """The ties are of a household, of neighbours, of twins, and of a parent and child of one name."""
        named = np.array(fields.having(NAME_ROLES - {Role.FAMILY_NAME}))
        born = np.array(fields.having({Role.BIRTH}))
        ties = []  # how many there may be, the fields in which they differ, and how often others are shared
        if (named | born).any() and not (named | born).all():
            ties += [(np.inf, named | born, 0.7), (np.inf, named | born, 0.3)]
        if named.any() and born.any():
            ties += [(_MOST_LOOK_ALIKES, named, 0.85), (_MOST_LOOK_ALIKES, born, 0.85)]
        most = np.array([most for most, _, _ in ties])
        sharing = np.array([~own * share for _, own, share in ties]).reshape(len(ties), len(fields))
        personal = np.array(fields.having(PERSONAL_ROLES))
        sharing[np.isfinite(most)[:, None] & personal & (sharing > 0)] = 1
        return cls(weights, 1.0, np.minimum(most, 1), most, sharing, 0.01, ~personal * 0.8)

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        same, others = self._explanations(evidence, self.weights.by_field(evidence))
        return same - np.logaddexp.reduce(others)

    def with_locals(self, drawn: Evidence) -> "Kinship":
        """Locals are far too many for a search to list, so they are counted among pairs drawn at random."""
        ratios = _ratios(self.weights.by_field(drawn.take(self.log_odds(drawn) < 0)))
        share, shares = self.local_share, self.local_sharing
        for _ in range(_LOCAL_ROUNDS):
            fits = shares * ratios + (1 - shares)
            odds = share / (1 - share) * odds_of(np.log(fits).sum(axis=1))
            local = odds / (1 + odds)
            share = float((local.sum() + _TINY) / (len(local) + 1))
            shares = ((local[:, None] * shares * ratios / fits).sum(axis=0) + shares) / (local.sum() + 1)
        return replace(self, local_share=share, local_sharing=np.minimum(shares, 1 - _TINY))

    def refit(self, evidence: Evidence, same: np.ndarray, n_asked: int) -> "Kinship":
        """One step of expectation maximisation, on what `n_asked` records found. `same` holds chances."""
        by_field = self.weights.by_field(evidence)
        _, others = self._explanations(evidence, by_field)
        tied = (1 - same) * np.exp(others[1:] - np.logaddexp.reduce(others))
        ratios, sharing = _ratios(by_field), self.sharing.copy()
        for tie, shares in enumerate(self.sharing):
            shared = shares * ratios / (shares * ratios + (1 - shares))
            sharing[tie] = ((tied[tie, :, None] * shared).sum(0) + _DOUBT * shares) / (
                tied[tie].sum() + _DOUBT
            )
        relatives = (tied.sum(axis=1) + _DOUBT * np.minimum(self.most_relatives, 1)) / (n_asked + _DOUBT)
        return replace(
            self,
            duplicates=float((same.sum() + 1) / (n_asked + 1)),
            relatives=np.minimum(relatives, self.most_relatives * (1 + self.duplicates)),
            sharing=np.where(self.sharing == 1, 1, np.minimum(sharing, 1 - _TINY)),
        )

    def _explanations(self, evidence: Evidence, by_field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Against strangers: the log-odds of one person; and those of strangers, then of each tie."""
        base, ratios = self.weights.constants.take(evidence.swapped), _ratios(by_field)
        local = _log_fit(self.local_sharing, ratios) + np.log(self.local_share)
        strangers = np.logaddexp(0, local + base - self.weights.constants[0])
        ties = zip(self.sharing, np.log(self.relatives), strict=True)
        others = np.array([strangers, *(_log_fit(shares, ratios) + base + prior for shares, prior in ties)])
        return by_field.sum(axis=1) + base + np.log(self.duplicates), others


def _log_fit(shares: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """Against strangers, if each field compares as one person's with the chance in `shares`."""
    return np.log(shares * ratios + (1 - shares)).sum(1)


def _ratios(by_field: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(by_field, -30, 30))
