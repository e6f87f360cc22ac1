"""Learns without labels: first from simulated noise, then from the real queries that seem to be members.

Each round draws every query's person by the present odds, and searches with that person present and hidden.
The hidden lists are strangers with real noise. They keep the rounds from confirming their own mistakes: a
relative who is taken for a match also turns up beside true matches, and counts as wrong there.
"""

from dataclasses import dataclass

import numpy as np

from fastid.events import progress
from fastid.schema.field import PERSONAL_ROLES
from fastid.schema.noise import damage
from fastid.schema.reader import ID
from fastid.score.decision import estimate_stranger_share
from fastid.score.evidence import Evidence
from fastid.score.weights import differs
from fastid.search.candidates import Candidates
from fastid.search.metric import Limits
from fastid.training.correction import correction_from
from fastid.training.idle import refuse_idle
from fastid.training.pairs import LabelledPairs
from fastid.training.trainer import MOST_QUERIES, Draft, Trainer
from fastid_ext.compare import Outcome
from fastid_ext.records import Records

_PROBES = 6000
_LONE_PROBES = 15_000  # when no real queries will follow
_ROUND_QUERIES = 6000
_ROUNDS = 6
_REDRAFT_ROUND = 1  # It learns the metric again; the others only reweigh the fields.
_GUESSED_PAIRS = 150  # simulated pairs that always count, so that a few real ones cannot mislead
_LEAST_PAIRS = 1500
_MISSED = 0.02


@dataclass(frozen=True)
class Marks:
    """Pairs of a query and a registry record that a person has judged."""

    queries: Records
    records: Records
    same: np.ndarray

    @classmethod
    def concatenate(cls, parts: list["Marks"]) -> "Marks":
        queries, records = [part.queries for part in parts], [part.records for part in parts]
        same = np.concatenate([part.same for part in parts])
        return cls(Records.concatenate(queries), Records.concatenate(records), same)

    def apply_to(self, trainer: Trainer) -> LabelledPairs:
        """The pairs of one person. The trainer is told of the others."""
        same, different = np.flatnonzero(self.same), np.flatnonzero(~self.same)
        trainer.refuted = trainer.describe(self.queries.take(different), self.records.take(different))
        return LabelledPairs.of(self.queries.take(same), self.records.take(same))


def learn_unlabelled(
    trainer: Trainer,
    queries: Records | None,
    sure: LabelledPairs | None = None,
    marks: Marks | None = None,
    *,
    choosy: bool = False,
) -> tuple[Draft, LabelledPairs]:
    """`sure` and `marks` are whatever labels there are."""
    has_queries = queries is not None and len(queries) > 0
    simulated = _simulate(trainer, _PROBES if has_queries else _LONE_PROBES)
    known, trainer.simulated_share = [] if sure is None else [sure], 1.0
    if marks is not None:
        known.append(marks.apply_to(trainer))

    def pairs_of(parts: list[LabelledPairs]) -> LabelledPairs:
        n_real = sum(map(len, parts))
        n_simulated = max(_GUESSED_PAIRS, _LEAST_PAIRS - 4 * n_real)
        pairs = LabelledPairs.concatenate([*parts, simulated.first(n_simulated)])
        trainer.simulated_share = 1 - n_real / len(pairs)
        return pairs.take(trainer.rng.permutation(len(pairs)))

    n_known = sum(map(len, known))
    pairs = pairs_of(known) if n_known > _GUESSED_PAIRS else LabelledPairs.concatenate([*known, simulated])
    draft = trainer.draft(pairs, guessed=True)
    if queries is None or not has_queries:
        return draft, pairs
    queries = _unsettled(queries.take(trainer.rng.permutation(len(queries))), marks)
    for turn in range(_ROUNDS):
        progress("Learning from the queries", turn, _ROUNDS)
        rows = np.arange(turn * _ROUND_QUERIES, turn * _ROUND_QUERIES + min(_ROUND_QUERIES, len(queries)))
        drawn = _draw(trainer, draft, queries.take(rows % max(len(queries), 1)), marks)
        if choosy and turn == _ROUNDS - 1:  # By now the simulated noise no longer sways who is drawn.
            refuse_idle(trainer, drawn)
        pairs = pairs_of([*known, drawn])
        draft = (
            trainer.draft(pairs, guessed=True) if turn == _REDRAFT_ROUND else trainer.reweigh(draft, pairs)
        )
    pairs = pairs_of([*known, _draw(trainer, draft, queries.span(slice(MOST_QUERIES)), marks)])
    return draft, pairs


def _simulate(trainer: Trainer, count: int) -> LabelledPairs:
    probes = _without_duplicates(trainer, trainer.registry.sample(count, trainer.rng))
    probes = probes.take(np.arange(max(len(probes), count // 2)) % len(probes))
    return LabelledPairs.of(damage(probes, trainer.fields, trainer.rng), probes)


def _without_duplicates(trainer: Trainer, probes: Records) -> Records:
    """A record that the registry holds twice would pass for a stranger who is very like a member."""
    twinned = np.zeros(len(probes), bool)
    twinned[find_copies(trainer, probes)[0]] = True
    return probes if twinned.mean() > 0.95 else probes.take(np.flatnonzero(~twinned))


def find_copies(trainer: Trainer, probes: Records) -> tuple[np.ndarray, np.ndarray]:
    """The probes that another record repeats beyond what chance explains, and those records' places."""
    retriever, rows = trainer.untrained.retriever, np.arange(len(probes))
    # Just beyond a record's distance from itself, which its missing values make more than zero.
    reach = np.quantile(retriever.metric.kernel.distances(probes, rows, probes, rows), 0.9)
    limits = Limits(2, float(reach) + 0.5 / len(trainer.fields), np.inf)
    found = retriever.search_all(probes, limits, trainer.threads, hide_self=True)
    evidence = trainer.untrained.describe(probes, found.query_rows, found.records)
    telling = trainer.fields.having(PERSONAL_ROLES)
    n_missing = (evidence.outcomes[:, telling] == Outcome.MISSING).sum(axis=1)
    unsure = differs(evidence.outcomes).any(axis=1) | (n_missing > 1)
    copies = ~unsure & (evidence.log_look_alikes(trainer.registry.n_records) < np.log(1e-3))
    return found.query_rows[copies], found.places[copies]


def _draw(trainer: Trainer, draft: Draft, queries: Records, marks: Marks | None) -> LabelledPairs:
    parts = list(draft.searcher.answer_in_chunks(queries, trainer.threads))
    found = Candidates.concatenate([part.candidates for part in parts])
    asked, odds = found.query_rows, np.concatenate([part.odds for part in parts])
    share = estimate_stranger_share(np.bincount(asked, odds, len(queries)), _MISSED)
    odds *= (prior := (1 - share) / share)
    if marks is not None:
        correct = correction_from(draft.searcher.answer(marks.queries), prior, marks.records, marks.same)
        odds = correct(odds, Evidence.concatenate([part.evidence for part in parts]))
        odds[_refuted(queries, found, marks)] = 0
    # With Gumbel noise added, the greatest is a draw in proportion to the odds.
    keys = np.log(odds + 1e-300) + trainer.rng.gumbel(size=len(odds))
    bar = trainer.rng.gumbel(size=len(queries))
    np.maximum.at(bar, asked, keys)
    drawn = np.flatnonzero(keys == bar[asked])
    return LabelledPairs.of(queries.take(asked[drawn]), found.records.take(drawn))


def _values(records: Records) -> list[tuple[bytes, ...]]:
    return [tuple(records.row(row)[:ID]) for row in range(len(records))]


def _unsettled(queries: Records, marks: Marks | None) -> Records:
    if marks is None:
        return queries
    settled = set(_values(marks.queries.take(np.flatnonzero(marks.same))))
    return queries.take([row for row, values in enumerate(_values(queries)) if values not in settled])


def _refuted(queries: Records, found: Candidates, marks: Marks) -> np.ndarray:
    judged = zip(_values(marks.queries), marks.records.column(ID), marks.same, strict=True)
    refuted, values = {(query, record_id) for query, record_id, same in judged if not same}, _values(queries)
    pairs = zip(found.query_rows.tolist(), found.records.column(ID), strict=True)
    return np.array([(values[row], record_id) in refuted for row, record_id in pairs], bool)
