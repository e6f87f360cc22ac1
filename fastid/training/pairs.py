"""Runs the search on queries whose answers are known, to collect the pairs that it really meets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastid.fields.records import ENTITY, ID, column_of, with_keys
from fastid.model.evidence import Evidence
from fastid.model.searcher import Searcher
from fastid.search.candidates import numbered_people, people_of
from fastid.training.listwise import ListLoss
from fastid_ext.text.records import Records

_NO_CHANCE = np.exp(-13.0)  # odds


@dataclass(frozen=True)
class LabelledPairs:
    """Queries, each beside the registry's own record of that person, whose id and entity it carries."""

    queries: Records
    own: Records
    people: np.ndarray  # a number that the queries of one person share

    def __len__(self) -> int:
        return len(self.queries)

    def take(self, rows: np.ndarray) -> "LabelledPairs":
        return LabelledPairs(self.queries.take(rows), self.own.take(rows), self.people[rows])

    def first(self, count: int) -> "LabelledPairs":
        return self.take(np.arange(min(count, len(self))))

    @classmethod
    def of(cls, queries: Records, own: Records) -> "LabelledPairs":
        """Gives each query the id and the entity of its own record."""
        return cls(with_keys(queries, column_of(own, ID), column_of(own, ENTITY)), own, numbered_people(own))

    @classmethod
    def concatenate(cls, parts: Sequence["LabelledPairs"]) -> "LabelledPairs":
        queries = Records.concatenate([part.queries for part in parts])
        return cls.of(queries, Records.concatenate([part.own for part in parts]))


@dataclass(frozen=True)
class Lists:
    """Lists of candidates. Each query is asked as it is, and again as a stranger, with its person hidden."""

    starts: np.ndarray
    evidence: Evidence
    right: np.ndarray  # for each candidate
    ranks: np.ndarray  # for each candidate: how many were nearer
    known: np.ndarray  # for each list: whether the person was there to be found
    people: np.ndarray  # for each list

    @property
    def list_of(self) -> np.ndarray:
        """The list of each candidate."""
        return np.repeat(np.arange(len(self.known)), np.diff(self.starts))

    def loss(self, weights: np.ndarray | None = None) -> ListLoss:
        return ListLoss(self.starts, self.right, weights)

    @classmethod
    def concatenate(cls, parts: Sequence["Lists"]) -> "Lists":
        plain = ("right", "ranks", "known", "people")
        return cls(
            np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            Evidence.concatenate([part.evidence for part in parts]),
            *(np.concatenate([getattr(part, name) for part in parts]) for name in plain),
        )

    @classmethod
    def of_pairs(cls, evidence: Evidence, same: np.ndarray | bool = False) -> "Lists":
        """A list for each of some pairs."""
        count = np.arange(len(evidence.distances))
        right = np.zeros(len(count), bool) | same
        return cls(np.arange(len(count) + 1), evidence, right, 0 * count, right, count)

    def prune(self, candidates: np.ndarray) -> "Lists":
        """Every list, with the candidates flagged."""
        starts = np.append(0, np.cumsum(candidates))[self.starts]
        evidence = self.evidence.take(candidates)
        right, ranks = self.right[candidates], self.ranks[candidates]
        return replace(self, starts=starts, evidence=evidence, right=right, ranks=ranks)

    def select(self, lists: np.ndarray) -> "Lists":
        """The lists flagged."""
        pruned = self.prune(lists[self.list_of])
        starts = np.append(0, pruned.starts[1:][lists])
        return replace(pruned, starts=starts, known=self.known[lists], people=self.people[lists])


class Trials(NamedTuple):
    """Lists, and for each the fields that its query has and how many records hold their values."""

    lists: Lists
    filled: np.ndarray
    counts: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence["Trials"]) -> "Trials":
        lists, filled, counts = zip(*parts, strict=True)
        return cls(Lists.concatenate(lists), np.concatenate(filled), np.concatenate(counts))


def ask(
    searcher: Searcher,
    pairs: LabelledPairs,
    threads: int | None,
    *,
    hide: bool,
    least_odds: float = _NO_CHANCE,
) -> Trials:
    """With `hide`, as strangers. To save memory, a wrong candidate below `least_odds` is left out."""

    def some(rows: slice) -> Trials:
        own = pairs.own.span(rows)
        answers = searcher.answer(pairs.queries.span(rows), own if hide else None)
        found, asked, wanted = answers.candidates, answers.candidates.query_rows, people_of(own)
        right = np.zeros(len(asked), bool)
        if not hide:
            keys = zip(asked.tolist(), people_of(found.records), strict=True)
            right[:] = [wanted[row] == key for row, key in keys]
        ranks, known = np.arange(len(asked)) - found.starts[asked], np.full(len(own), not hide)
        lists = Lists(found.starts, answers.evidence, right, ranks, known, pairs.people[rows])
        kept = right | (ranks == 0) | (answers.odds > least_odds)
        return Trials(lists.prune(kept), answers.filled, answers.counts)

    return Trials.concatenate(list(searcher.retriever.in_chunks(some, len(pairs), threads)))


def ask_both(
    searcher: Searcher, members: LabelledPairs, strangers: LabelledPairs, threads: int | None
) -> Trials:
    return Trials.concatenate(
        [ask(searcher, members, threads, hide=False), ask(searcher, strangers, threads, hide=True)]
    )


def collect_lists(searcher: Searcher, pairs: LabelledPairs, threads: int | None) -> Lists:
    return ask_both(searcher, pairs, pairs, threads).lists
