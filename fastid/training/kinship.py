"""Tells an entity's own records from those of strangers and of its kin, with no labels.

It is expectation maximisation, as for Fellegi and Sunter's weights, with a class for each tie. Left to itself
that would call the strongest likeness in the table a person, be it a household or a first name. So the
classes start from what the roles say, and the table moves them only within bounds.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastid.fields.roles import BORN_WITH, Role, SharedBy
from fastid.fields.schema import Schema
from fastid.model.evidence import COMMON, GAP, N_OUTCOMES, Evidence
from fastid.model.weights import differs
from fastid.profiles.known import profile_of
from fastid.profiles.relatives import GENERATION_YEARS
from fastid.training.ties import GROUPS, MOVED, RELATIVES, STAYED, is_own, sharing
from fastid_ext.compare import Outcome

_ROUNDS = 40
_DOUBT = 30.0  # how many pairs a first guess counts for
_EXCLUSIVE_DOUBT = 300.0  # Else one pair of twins would teach that tax numbers are unreliable.
_HELD = 1000.0  # for how many records the first guess of the look-alikes counts
_UNSEEN = 0.002  # of a field's pairs, for each outcome that no simulated mistake gave
_LEAST_HOLDERS = 0.3  # who are expected to have a value that no other record has
_LEAST_OF_A_TITLE = 0.02  # An organisation or a thing is named so as to be told from the others.
_RARITY = 0.5  # the power of a value's frequency by which it weakens a near miss
_SWAPPED = np.log(0.02)
# Of one sort, to an entity: the least, the usual, what is assumed if no field can show them, and the most.
_LOOK_ALIKES = 0.005, 0.015, (UNSEEN_KIN := 0.035), 0.07
_MOST_UNLIKE, _LEAST_SAME = 0.2, 0.4  # of an entity's pairs, in a field that says who it is
_MOST_MOVED = 1.5  # to each pair that stayed
_RESEMBLES = 0.03  # An outcome is a look-alike's if so much commoner among them than by chance.
# A drawn pair that stands for more shares only common values. From 30 to here, fits of 48,000 to a million
# patients stay the same.
_MOST_CLOSE = 100
_REPLACED = 0.3  # of the simulated share of unrelated given names and births
_IDENTICAL = 0.35  # of all twins
_UNRELATED = int(Outcome.MISSING)  # its place in a row of chances, since a missing value shows nothing
_OWN = slice(2)  # the ties STAYED and MOVED
# Strangers show these far more often than chance if something else agrees: namesakes have similar mailboxes,
# and a given name goes with a family name of its language. Learned, they would make namesakes one person.
_LOOSE = Outcome.SHARED_WORD, Outcome.SIMILAR, Outcome.FAINT, Outcome.ELSEWHERE


def outcome_shares(outcomes: np.ndarray, unseen: float = 0.0) -> np.ndarray:
    """By field and outcome, among the pairs with both values."""
    counts = np.array([np.bincount(column, minlength=N_OUTCOMES) for column in outcomes.T]) + unseen
    counts[:, Outcome.MISSING] = 0
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


class Levels(NamedTuple):
    """Pairs, each a row of flags. A level is a field, an outcome, and how rare that is among strangers."""

    flags: np.ndarray  # sparse
    fields: np.ndarray
    outcomes: np.ndarray
    rarities: np.ndarray
    handicaps: np.ndarray  # by pair: the log of a factor on the entity's own ties, and on every tie


@dataclass(frozen=True, eq=False)
class Kinship:
    """`chances` are by tie, field and outcome: an entity's own ties first, then the `GROUPS`.

    A look-alike has an entity's own chances, for the share `kept` of its values, and `resembling` besides.
    """

    fields: Schema
    n_holders: np.ndarray  # by field: the records with a value
    by_chance: np.ndarray  # by field and outcome
    usual_common: np.ndarray  # likewise
    guessed: np.ndarray
    chances: np.ndarray
    counts: np.ndarray  # to a record: of each tie, then of each look-alike, then of strangers
    kept: np.ndarray  # by look-alike and field
    resembling: np.ndarray  # by look-alike, field and outcome

    @classmethod
    def guess(
        cls,
        fields: Schema,
        n_records: int,
        filled: np.ndarray,
        damaged: Evidence,
        drawn: Evidence,
        invented: list[Evidence],
    ) -> "Kinship":
        """From pairs of records and their damaged copies, strangers, and their look-alikes of each sort."""
        roles, by_chance = [field.role for field in fields], outcome_shares(_outcomes(fields, drawn), 0.3)
        mistakes = outcome_shares(_outcomes(fields, damaged))
        for at, field in enumerate(fields):
            mistakes[at, [Outcome.SAME, *field.outcomes]] += _UNSEEN
            mistakes[at, [each for each in _LOOSE if each not in field.chances()]] = 0
        lost = mistakes[:, [Outcome.DIFFERENT, Outcome.OTHER_GENERATION]].sum(axis=1) + _UNSEEN
        lost[fields.having(BORN_WITH)] *= _REPLACED
        mistakes[:, [Outcome.DIFFERENT, Outcome.OTHER_GENERATION, Outcome.OTHER_BIRTH_ORDER]] = 0
        mistakes /= mistakes.sum(axis=1, keepdims=True)

        beyond = np.array([outcome_shares(_outcomes(fields, each)) - by_chance for each in invented]).reshape(
            -1, *by_chance.shape
        )
        kept = np.clip(beyond[..., Outcome.SAME] / (1 - by_chance[:, Outcome.SAME]), 0, 1)
        kept = np.where(kept < _RESEMBLES, 0, kept)
        # Whoever has another given name need not have the same sex. Only a third of twins must.
        renamed = (kept[:, fields.having({Role.GIVEN_NAME, Role.FULL_NAME})] < 0.5).any(axis=1)
        kept[np.outer(renamed, fields.having({Role.SEX}))] *= _IDENTICAL
        resembling = np.where(beyond > _RESEMBLES, beyond, 0)
        resembling[..., [Outcome.SAME, Outcome.DIFFERENT]] = 0
        unalike = {Role.NONE} if profile_of(fields).comes_in_series else {Role.NONE, Role.TITLE}
        personal = np.array([role.shared_by is SharedBy.MANY and role not in unalike for role in roles])

        own = np.where(list(map(is_own, roles)), 1 - lost, [sharing(tie, roles) for tie in (STAYED, MOVED)])
        groups = np.array([sharing(tie, roles) for tie in GROUPS])
        chances = np.concatenate([own, groups])[..., None] * mistakes
        at_home = np.array([tie.shares[SharedBy.HOUSEHOLD] for tie in GROUPS])
        chances[2:] += at_home[:, None, None] * (personal[:, None] * resembling).max(axis=0, initial=0)
        called = np.c_[[role.calls for role in roles] & _has_namesakes(fields)]
        anyhow = (mistakes > 0) / (mistakes > 0).sum(axis=1, keepdims=True) * called
        chances[2:] += np.array([tie.names for tie in GROUPS])[:, None, None] * anyhow
        # One rare word is what the titles of a group have in common.
        chances[_OWN, fields.having({Role.TITLE}), Outcome.SHARED_WORD] = 0
        chances[..., _UNRELATED] = 1 - chances.sum(axis=2)
        counts = [tie.n_others for tie in (STAYED, MOVED, *GROUPS)]
        counts += [_LOOK_ALIKES[1]] * len(invented) + [n_records]
        common = np.zeros(by_chance.shape)
        for at in range(len(fields)):
            outcomes, logs = drawn.outcomes[:, at], drawn.measures[:, at, COMMON]
            common[at] = (np.bincount(outcomes, logs, N_OUTCOMES) + logs.mean()) / (
                np.bincount(outcomes, minlength=N_OUTCOMES) + 1
            )
        return cls(
            fields,
            n_records * filled + 1,
            by_chance,
            common,
            chances,
            chances,
            np.array(counts),
            kept,
            resembling,
        )

    @property
    def duplicates(self) -> float:
        """To a record."""
        return float(self.counts[_OWN].sum())

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        """That each pair is of one entity."""
        logs = self._logs(self._levels(evidence))[0]
        return np.logaddexp.reduce(logs[:, _OWN], axis=1) - np.logaddexp.reduce(logs[:, 2:], axis=1)

    def fates(self, n_records: int, rng: np.random.Generator) -> np.ndarray:
        """For `damage`: how some people's values fare from one record to the next."""
        ties = rng.choice(2, n_records, p=self.counts[_OWN] / self.duplicates)
        return self.chances[ties][..., [Outcome.SAME, _UNRELATED]]

    def are_close(self, evidence: Evidence) -> np.ndarray:
        """Whether each pair is likelier of one entity or its kin than of any others."""
        logs, close = self._logs(self._levels(evidence))[0], self._close
        close[_OWN] = True
        return np.logaddexp.reduce(logs[:, close], axis=1) > np.logaddexp.reduce(logs[:, ~close], axis=1)

    @property
    def _close(self) -> np.ndarray:
        """By class: whether it is of other entities, of whom a record has few however large the table."""
        return np.array(
            [False] * 2 + [tie.is_close for tie in GROUPS] + [True] * 2 * len(self.kept) + [False]
        )

    def fitted(self, evidence: Evidence, weights: np.ndarray, n_probes: int, hints: np.ndarray) -> "Kinship":
        """To the pairs of a census. `hints` add to the log-odds that each is of one entity."""
        levels, kinship = self._levels(evidence), self
        levels.handicaps[0] += hints
        for _ in range(_ROUNDS):
            kinship = kinship._step(levels, weights * n_probes, n_probes)
        return kinship

    def _levels(self, evidence: Evidence) -> Levels:
        from scipy.sparse import csr_array

        outcomes, common = (
            _once(self.fields, _outcomes(self.fields, evidence)),
            evidence.measures[:, :, COMMON],
        )
        at = np.arange(len(self.fields))
        # The rarer a value, the more it means to agree on it, or nearly so.
        near = -np.log(self.by_chance[at, outcomes] + 1e-9)
        titles, counted = self.fields.having({Role.TITLE}), _has_namesakes(self.fields)
        near += _RARITY * (self.usual_common[at, outcomes] - common) * (counted & ~differs(outcomes))
        near = np.where(counted | differs(outcomes), near, np.maximum(near, np.log(self.n_holders)))
        others = np.maximum(np.expm1(common) - 1, 0) * counted
        others += np.where(titles, _LEAST_OF_A_TITLE, _LEAST_HOLDERS)
        rarities = np.where(outcomes == Outcome.SAME, np.log(self.n_holders / others), near)
        steps = np.clip(np.round(4 * rarities), 0, 127).astype(int) * (outcomes != Outcome.MISSING)
        keys = (at * N_OUTCOMES + outcomes) * 128 + steps
        seen = np.bincount(keys.ravel(), minlength=1) > 0
        used, columns = np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]
        starts = np.arange(len(keys) + 1) * len(at)
        flags = csr_array((np.ones(keys.size, np.float32), columns.ravel(), starts), (len(keys), len(used)))
        # No table can teach that two records with unlike given names and unlike births are of one person.
        fixed = [
            field.role.describes and field.role.shared_by is SharedBy.MANY and field.role.single
            for field in self.fields
        ]
        vetoed = differs(outcomes[:, fixed]).sum(axis=1) >= 2
        handicaps = np.array([-30.0 * vetoed, _SWAPPED * evidence.swapped], np.float32)
        return Levels(flags, *np.divmod(used // 128, N_OUTCOMES), np.exp(used % 128 / 4), handicaps)

    def _logs(self, levels: Levels) -> tuple[np.ndarray, np.ndarray]:
        """By pair and class, the log of how many such pairs a record has, to one scale.

        The classes are the ties, each look-alike under each own tie, and strangers. Then, by class and level:
        the chance that the two values are unrelated.
        """
        own, n_ties = self.chances[_OWN], len(self.chances)
        alike = (self.kept[:, None, :, None] * own + self.resembling[:, None]).reshape(-1, *own.shape[1:])
        alike[..., _UNRELATED] = np.maximum(1 - alike[..., 1:].sum(axis=2), _UNSEEN)
        chances = np.concatenate([self.chances, alike])
        unrelated = chances[:, levels.fields, _UNRELATED]
        ratios = unrelated + chances[:, levels.fields, levels.outcomes] * levels.rarities
        table = np.where(levels.outcomes == Outcome.MISSING, 0, np.log(ratios))
        logs = levels.flags @ np.vstack([table, np.zeros(len(levels.fields))]).T.astype(np.float32)
        split = np.outer(self.counts[n_ties:-1], self.counts[_OWN] / self.duplicates).ravel()
        logs += np.log(np.concatenate([self.counts[:n_ties], split, self.counts[-1:]])).astype(np.float32)
        logs[:, _OWN] += levels.handicaps[0][:, None]
        logs[:, :-1] += levels.handicaps[1][:, None]
        return logs, unrelated / ratios

    def _step(self, levels: Levels, weights: np.ndarray, n_probes: int) -> "Kinship":
        logs, unrelated = self._logs(levels)
        n_ties, odds = len(self.chances), np.exp(logs - logs.max(axis=1, keepdims=True))
        pairs = odds * (weights / odds.sum(axis=1)).astype(np.float32)[:, None]
        # Else a household would be put to explaining a large town, and its members would pass for one.
        pairs[np.outer(weights > _MOST_CLOSE, self._close)] = 0
        pairs[:, _OWN] *= np.minimum(_MOST_CLOSE / weights, 1)[:, None]  # Nor may one lucky draw teach much.
        by_level = (levels.flags.T @ pairs).T[:n_ties] * (levels.outcomes != Outcome.MISSING)
        seen = np.zeros(self.chances.shape)
        ties = np.arange(n_ties)[:, None]
        np.add.at(seen, (ties, levels.fields, levels.outcomes), by_level * (1 - unrelated[:n_ties]))
        # Juniors would teach that births are unreliable. So only those that are no generation apart show it.
        apart = self.by_chance[levels.fields, Outcome.OTHER_GENERATION]
        by_level[_OWN] *= (levels.outcomes != Outcome.OTHER_GENERATION) / (1 - np.minimum(apart, 0.5))
        np.add.at(seen[..., _UNRELATED], (ties, levels.fields), by_level * unrelated[:n_ties])
        roles = [field.role for field in self.fields]
        own = np.array(list(map(is_own, roles)))
        seen[_OWN, own] = seen[_OWN, own].sum(axis=0)
        doubts = np.c_[[_EXCLUSIVE_DOUBT if role.is_exclusive else _DOUBT for role in roles]]
        chances = (seen + doubts * self.guessed) / (seen.sum(axis=2, keepdims=True) + doubts)
        unlike = differs(np.arange(N_OUTCOMES)) | (self.resembling > 0).any(axis=0)
        unlike[:, _UNRELATED] = True
        total = (chances[_OWN] * unlike).sum(axis=2, keepdims=True)
        most = np.minimum(total, np.where(own, _MOST_UNLIKE, 1)[:, None])
        chances[_OWN] *= np.where(unlike, most / total, (1 - most) / (1 - total))
        lacking = np.maximum(_LEAST_SAME - chances[_OWN, own, Outcome.SAME], 0)
        chances[_OWN, own] *= ((1 - _LEAST_SAME) / (1 - _LEAST_SAME + lacking))[..., None]
        chances[_OWN, own, Outcome.SAME] += 1 - chances[_OWN, own].sum(axis=2)
        # Else they would be put to explaining neighbours, and relatives who live apart would pass for one.
        family = 2 + GROUPS.index(RELATIVES), self.fields.having({Role.FAMILY_NAME})
        chances[family] = self.guessed[family]

        totals = pairs.sum(axis=0, dtype=float)
        alike = totals[n_ties:-1].reshape(-1, 2).sum(axis=1)
        usual = np.array([tie.n_others for tie in (STAYED, MOVED, *GROUPS)])
        ties = (totals[:n_ties] + 5 * usual) / (n_probes + 5)
        ties[1] = min(ties[1], _MOST_MOVED * ties[0])
        least, usual_alike, hidden, most_alike = np.multiply(_LOOK_ALIKES, 1 + ties[_OWN].sum() / 2)
        alike = np.clip((alike + _HELD * usual_alike) / (n_probes + _HELD), least, most_alike)
        # Where no field shows a look-alike, the table cannot say that there are few.
        alike[(self.kept[:, own] > 1 - _RESEMBLES).all(axis=1)] = hidden
        return replace(self, chances=chances, counts=np.concatenate([ties, alike, self.counts[-1:]]))


def _has_namesakes(fields: Schema) -> np.ndarray:
    """By field. A title that many records hold is one entity's, unless an address could show branches."""
    return ~np.array(fields.having({Role.TITLE})) | any(fields.having({Role.HOUSEHOLD}))


def _outcomes(fields: Schema, evidence: Evidence) -> np.ndarray:
    """Births a generation apart are told from other unlike ones, so that a table can show its juniors."""
    gaps, (least, most) = evidence.measures[:, :, GAP], GENERATION_YEARS
    is_apart = (evidence.outcomes == Outcome.DIFFERENT) & (gaps >= least) & (gaps < most)
    return np.where(is_apart & fields.having({Role.BIRTH}), Outcome.OTHER_GENERATION, evidence.outcomes)


def _once(fields: Schema, outcomes: np.ndarray) -> np.ndarray:
    """A name counts once: by its parts, or else as a whole."""
    outcomes = np.where(outcomes == Outcome.MOVED, Outcome.MISSING, outcomes).astype(np.int64)
    whole = np.array(fields.having({Role.FULL_NAME}))
    if fields.swappable and whole.any():
        parts = np.isin(np.arange(len(fields)), fields.name_parts)
        by_parts = (outcomes[:, list(fields.swappable)] != Outcome.MISSING).all(axis=1)
        by_parts |= (outcomes[:, whole] == Outcome.MISSING).all(axis=1) | (fields.derived is not None)
        outcomes[np.where(by_parts[:, None], whole, parts)] = Outcome.MISSING
    return outcomes
