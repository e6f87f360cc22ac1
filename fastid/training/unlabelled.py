"""Learns without labels: first from simulated noise, then from the real queries that seem to be members.

Each round draws every query's person by the present odds, and searches with that person present and hidden.
The hidden lists are strangers with real noise. They keep the rounds from confirming their own mistakes: a
relative who is taken for a match also turns up beside true matches, and counts as wrong there.
"""

from collections.abc import Sized
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastid.events import progress
from fastid.fields.noise import damage
from fastid.fields.records import ID
from fastid.fields.roles import PERSONAL_ROLES, Role
from fastid.model.decision import estimate_stranger_share
from fastid.model.evidence import Evidence
from fastid.model.rivals import odds_of
from fastid.model.weights import differs
from fastid.search.candidates import Candidates
from fastid.search.metric import Limits
from fastid.training.correction import correction_from
from fastid.training.grouping import Grouped
from fastid.training.idle import refuse_idle
from fastid.training.kinship import UNSEEN_KIN
from fastid.training.neighbours import log_look_alikes
from fastid.training.pairs import LabelledPairs, Lists, ask, collect_lists
from fastid.training.trainer import MOST_QUERIES, Draft, Trainer
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

_PROBES = 6000
_LEAST_PROBES = 300
_PILOT_QUERIES = 3000  # until the metric is learned again
_ROUND_QUERIES = 6000
_ROUNDS = 7
_REDRAFT_ROUND = 1  # It learns the metric again; the others only reweigh the fields.
# Drawn by their plain odds, look-alikes who were once taken for members take dozens of rounds to die out. So
# the log-odds are stretched by this much, but not in the last round, which restores the doubtful members.
_HASTE = 1.25
# By the number of real pairs: simulated ones that count too. They keep a few real ones from misleading, but
# their mistakes would outnumber those of a clean table.
_GUESSED_PAIRS = (300, 1500), (150, 30)
_ENOUGH_KNOWN = 150  # labelled pairs, for the first draft to rest on them
_LEAST_PAIRS = 1500
# By the registry's size, where no query will be drawn. Each real pair takes the place of two.
_SIMULATED_ALONE = (300, 3000), (2000, 4000)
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
        refuted = self.queries.take(different), self.records.take(different)
        trainer.judged.append(lambda: Lists.of_pairs(trainer.describe(*refuted)))
        return LabelledPairs.of(self.queries.take(same), self.records.take(same))


def learn_unlabelled(
    trainer: Trainer,
    grouped: Grouped | None,
    queries: Records | None,
    sure: LabelledPairs | None = None,
    marks: Marks | None = None,
    *,
    choosy: bool = False,
) -> tuple[Draft, LabelledPairs]:
    """`sure` and `marks` are whatever labels there are."""
    has_queries = queries is not None and len(queries) > 0
    simulated = _simulate(trainer, grouped, _PROBES)
    known = [] if sure is None else [sure]
    trainer.judged = [] if grouped is None else [partial(grouped.doubts.drawn, trainer)]
    if any(
        trainer.fields.having({Role.HOUSEHOLD})
    ):  # Labels would show them. Without a home they are namesakes.
        hidden = [each for each in trainer.look_alikes if not any(each.telling(trainer.fields))]
        trainer.unseen = [(each, UNSEEN_KIN) for each in hidden]
    if grouped is not None and len(grouped.pairs):
        known.append(grouped.pairs)
    if marks is not None:
        known.append(marks.apply_to(trainer))

    n_known = sum(map(len, known))

    def standing_beside(drawn: Sized) -> LabelledPairs:
        """The labelled pairs, and as many simulated ones as the real ones leave room for."""
        n_real = n_known + len(drawn)
        guessed = simulated.first(max(int(np.interp(n_real, *_GUESSED_PAIRS)), _LEAST_PAIRS - 4 * n_real))
        return LabelledPairs.concatenate([*known, guessed])

    def shuffled(*parts: LabelledPairs) -> LabelledPairs:
        pairs = LabelledPairs.concatenate(parts)
        return pairs.take(trainer.rng.permutation(len(pairs)))

    enough = n_known > _ENOUGH_KNOWN
    if enough and has_queries:
        pairs = shuffled(standing_beside(()))
    else:
        n_simulated = int(np.interp(trainer.registry.n_records, *_SIMULATED_ALONE))
        guessed = simulated.first(max(n_simulated - 2 * n_known, _LEAST_PROBES))
        pairs = shuffled(*known, guessed)
    draft = trainer.draft(pairs, guessed=True, rough=has_queries)
    if queries is None or not has_queries:
        return draft, pairs
    queries = _unsettled(queries.take(trainer.rng.permutation(len(queries))), marks)
    queries = queries.span(slice(MOST_QUERIES))
    by_chance = trainer.by_chance(queries if len(queries) else pairs.queries)
    searched = _Searched(trainer, draft, queries.span(slice(_PILOT_QUERIES)), marks)
    for turn in range(_ROUNDS):
        progress("Learning from the queries", turn, _ROUNDS)
        chosen = searched.draw(draft, _HASTE if turn < _ROUNDS - 1 else 1.0)
        drawn = searched.pairs(chosen)
        if choosy and turn == _ROUNDS - 1:  # By now the simulated noise no longer sways who is drawn.
            refuse_idle(trainer, drawn)
        standing = standing_beside(drawn)
        pairs = shuffled(standing, drawn)
        if turn == _REDRAFT_ROUND:
            draft = trainer.draft(pairs, guessed=True)
            searched = _Searched(trainer, draft, queries.span(slice(_ROUND_QUERIES)), marks)
        else:
            lists = [collect_lists(draft.searcher, standing, trainer.threads), *searched.lists(chosen, draft)]
            draft = trainer.reweigh(draft, pairs, lists, by_chance)
    parts = [searched.pairs(searched.draw(draft))]
    if len(queries) > _ROUND_QUERIES:
        searched = _Searched(trainer, draft, queries.span(slice(_ROUND_QUERIES, None)), marks)
        parts.append(searched.pairs(searched.draw(draft)))
    drawn = LabelledPairs.concatenate(parts)
    return draft, shuffled(standing_beside(drawn), drawn)


def _simulate(trainer: Trainer, grouped: Grouped | None, count: int) -> LabelledPairs:
    """With mistakes and moves as often as the registry's duplicates show them."""
    probes = trainer.registry.sample(count, trainer.rng)
    if grouped is not None and len(grouped.people) >= _LEAST_PROBES:
        probes = grouped.people
    probes = probes.take(np.arange(max(len(probes), count // 2)) % len(probes))
    fates = grouped and grouped.kinship.fates(len(probes), trainer.rng)
    return LabelledPairs.of(damage(probes, trainer.fields, trainer.rng, fates), probes)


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
    copies = ~unsure & (log_look_alikes(evidence, trainer.registry) < np.log(1e-3))
    return found.query_rows[copies], found.places[copies]


class _Searched:
    """Some queries and their candidates. Rounds change only the weights, so no search is made twice."""

    def __init__(self, trainer: Trainer, draft: Draft, queries: Records, marks: Marks | None) -> None:
        self._trainer, self._queries, self._marks = trainer, queries, marks
        parts = list(draft.searcher.answer_in_chunks(queries, trainer.threads))
        self._found = Candidates.concatenate([part.candidates for part in parts])
        self._evidence = Evidence.concatenate([part.evidence for part in parts])
        self._hidden: list[Lists] = []  # Their `people` are the positions of the candidates hidden.

    def draw(self, draft: Draft, stretch: float = 1.0) -> np.ndarray:
        """The positions of some candidates, at most one to a query, each drawn by its probability."""
        asked, marks, rng = self._found.query_rows, self._marks, self._trainer.rng
        odds = odds_of(draft.searcher.log_odds(self._evidence))
        share = estimate_stranger_share(np.bincount(asked, odds, len(self._queries)), _MISSED)
        odds *= (prior := (1 - share) / share)
        if marks is not None:
            correct = correction_from(draft.searcher.answer(marks.queries), prior, marks.records, marks.same)
            odds = correct(odds, self._evidence)
            odds[_refuted(self._queries, self._found, marks)] = 0
        # With Gumbel noise added, the greatest is a draw in proportion to the odds.
        keys = stretch * np.log(odds + 1e-300) + rng.gumbel(size=len(odds))
        bar = rng.gumbel(size=len(self._queries))
        np.maximum.at(bar, asked, keys)
        return np.flatnonzero(keys == bar[asked])

    def pairs(self, chosen: np.ndarray) -> LabelledPairs:
        found = self._found
        return LabelledPairs.of(self._queries.take(found.query_rows[chosen]), found.records.take(chosen))

    def lists(self, chosen: np.ndarray, draft: Draft) -> list[Lists]:
        """Those of the queries that drew someone: with that person present, and hidden."""
        found, asked, rows = self._found, self._found.query_rows, np.arange(len(self._queries))
        new = chosen[~np.isin(chosen, [n for part in self._hidden for n in part.people.tolist()])]
        pairs = replace(self.pairs(new), people=new)
        self._hidden.append(ask(draft.searcher, pairs, self._trainer.threads, hide=True, least_odds=0).lists)
        right = np.bincount(chosen, minlength=len(asked)) > 0
        ranks = np.arange(len(asked)) - found.starts[asked]
        present = Lists(found.starts, self._evidence, right, ranks, np.isin(rows, asked[chosen]), rows)
        return [
            present.select(present.known),
            *(part.select(np.isin(part.people, chosen)) for part in self._hidden),
        ]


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
