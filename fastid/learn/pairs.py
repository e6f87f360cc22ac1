"""Rehearses the search on queries whose answers are known, to collect the pairs that it really meets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastid.decide.evidence import Evidence
from fastid.decide.weights import Weights
from fastid.fields.reader import ENTITY, ID, column_of
from fastid.search.candidates import people_of
from fastid.search.metric import Limits
from fastid.search.registry import Registry
from fastid.threads import map_chunks, spans
from fastid_ext.features import Describer
from fastid_ext.records import Records

_NO_CHANCE = -13.0  # log-odds


@dataclass(frozen=True)
class Trial:
    """Queries, each beside the registry's own record of that person, whose id and entity it carries."""

    queries: Records
    own: Records
    people: np.ndarray  # a number that the queries of one person share

    def __len__(self) -> int:
        return len(self.queries)

    def take(self, rows: np.ndarray) -> "Trial":
        return Trial(self.queries.take(rows), self.own.take(rows), self.people[rows])

    def first(self, count: int) -> "Trial":
        return self.take(np.arange(min(count, len(self))))

    @classmethod
    def of(cls, queries: Records, own: Records) -> "Trial":
        """Gives each query the id and the entity of its own record."""
        columns = [column_of(queries, column) for column in range(queries.width + ID)]
        columns += [column_of(own, key) for key in (ID, ENTITY)]
        numbers: dict[tuple[bool, bytes], int] = {}
        people = [numbers.setdefault(key, len(numbers)) for key in people_of(own)]
        return cls(Records.from_columns(columns), own, np.array(people, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Trial"]) -> "Trial":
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

    @classmethod
    def concatenate(cls, parts: Sequence["Lists"]) -> "Lists":
        return cls(
            np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            Evidence.concatenate([part.evidence for part in parts]),
            *(
                np.concatenate([getattr(part, name) for part in parts])
                for name in ("right", "ranks", "known", "people")
            ),
        )

    @classmethod
    def of_strangers(cls, evidence: Evidence) -> "Lists":
        """A list for each of some pairs of two people."""
        count = np.arange(len(evidence.distances))
        return cls(np.arange(len(count) + 1), evidence, count < 0, 0 * count, count < 0, count)

    def prune(self, candidates: np.ndarray) -> "Lists":
        """Every list, with the candidates flagged."""
        starts = np.append(0, np.cumsum(candidates))[self.starts]
        evidence = self.evidence.take(candidates)
        return Lists(
            starts, evidence, self.right[candidates], self.ranks[candidates], self.known, self.people
        )

    def select(self, lists: np.ndarray) -> "Lists":
        """The lists flagged."""
        pruned = self.prune(lists[self.list_of])
        starts = np.append(0, pruned.starts[1:][lists])
        return replace(pruned, starts=starts, known=self.known[lists], people=self.people[lists])


def describe(
    registry: Registry,
    describer: Describer,
    queries: Records,
    query_rows: np.ndarray,
    records: Records,
    hidden: Records | None = None,
) -> Evidence:
    """The evidence on queries[query_rows[i]] and records[i]. `hidden` holds each query's own record."""
    rows, kernel = np.arange(len(records)), registry.metric.kernel
    query_counts, counts = registry.count(queries)[query_rows], registry.count(records)
    # Were the hidden record counted, a relative's shared telephone would look commoner than it really will.
    if hidden is not None:
        straight = np.zeros(len(records), np.uint8)
        query_counts -= kernel.levels(hidden, query_rows, queries, query_rows, straight) == 0
        counts -= kernel.levels(hidden, query_rows, records, rows, straight) == 0
    described = describer.describe(queries, query_rows, records, rows, query_counts, counts, 1.0)
    return Evidence(*described, kernel.distances(queries, query_rows, records, rows))


def rehearse(
    registry: Registry,
    describer: Describer,
    trial: Trial,
    limits: Limits,
    weights: Weights,
    threads: int | None,
) -> Lists:
    """To save memory, a wrong candidate to whom `weights` give no chance at all is left out."""

    def ask(job: tuple[bool, slice]) -> Lists:
        hide, rows = job
        queries, own = trial.queries.span(rows), trial.own.span(rows)
        found = registry.search(queries, limits, hide_self=hide)
        asked = found.query_rows
        evidence = describe(registry, describer, queries, asked, found.records, own if hide else None)
        right = np.zeros(len(asked), bool)
        if not hide:
            wanted = people_of(own)
            right[:] = [
                wanted[row] == key for row, key in zip(asked.tolist(), people_of(found.records), strict=True)
            ]
        ranks = np.arange(len(asked)) - found.starts[asked]
        lists = Lists(found.starts, evidence, right, ranks, np.full(len(own), not hide), trial.people[rows])
        return lists.prune(right | (ranks == 0) | (weights.log_odds(evidence) > _NO_CHANCE))

    jobs = [(hide, rows) for hide in (False, True) for rows in spans(len(trial), registry.chunk_rows())]
    return Lists.concatenate(list(map_chunks(ask, jobs, threads)))
