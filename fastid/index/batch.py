"""Answers a table of queries, as a stream."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from fastid.events import progress
from fastid.fields.records import ENTITY, ID, column_of
from fastid.index.ruling import ruled
from fastid.mapping.reader import Reader
from fastid.mapping.references import pair_with_registry
from fastid.model.explain import in_one_line, reasons
from fastid.model.learned import Learned
from fastid.model.rivals import MATCH, STATUSES
from fastid.model.searcher import Answers, Searcher
from fastid.resolve.ids import people_of
from fastid.search.candidates import numbered_people
from fastid.search.hashed import PROBES, HashedRetriever
from fastid.store.ledger import Rules
from fastid.store.snapshot import Snapshot
from fastid.tables import check_unique
from fastid.tables.arrays import as_arrow, from_cells, text_column
from fastid.tables.columns import find_column
from fastid.tables.source import Input
from fastid.training.pairfile import QUERY_PREFIX, REGISTRY_PREFIX
from fastid_ext.text.records import Records

BATCH_ROWS = 32_768

_STATUS_TEXTS = Records.from_cells([status.encode() for status in STATUSES], 1)


class Batch(NamedTuple):
    """Consecutive queries: as given, their ids, and cleaned."""

    raw: pa.Table
    ids: pa.Array
    records: Records


Answered: TypeAlias = tuple[Batch, Iterator[Answers]]


class Best(NamedTuple):
    """One entry a query. The others mean nothing where `found` is False."""

    found: np.ndarray
    keys: Records  # the id and the entity
    places: np.ndarray
    probabilities: np.ndarray
    distances: np.ndarray
    statuses: np.ndarray
    explanations: list[str]


@dataclass(frozen=True)
class Matcher:
    snapshot: Snapshot[Learned]
    searcher: Searcher
    threads: int | None = None
    explain: bool = False
    side_by_side: bool = False
    one_to_one: bool = False
    person_id: bool | None = None
    rules: Rules | None = None
    watch: Callable[[Answers], None] = lambda answers: None

    def run(self, queries: Input, scheduler: Any = None) -> Iterator[pa.Table]:
        """The results, in at least one table."""
        if scheduler is not None:
            from fastid.cluster.searching import on_cluster

            with on_cluster(scheduler, self.searcher.retriever) as retriever:
                yield from replace(self, searcher=self.searcher._replace(retriever=retriever)).run(queries)
        elif self.one_to_one:
            yield from self._assigned(self._answered(queries))
        else:
            for batch, parts in self._answered(queries):
                yield self._tabulate(
                    batch, [self._pick(p, p.winners, p.probabilities, p.statuses) for p in parts]
                )

    def _answered(self, queries: Input) -> Iterator[Answered]:
        n_done = 0
        for batch in read_queries(self.snapshot, queries, self.threads):
            if not n_done and isinstance(hashed := self.searcher.retriever, HashedRetriever):
                probes = batch.records.take(np.arange(0, len(batch.ids), len(batch.ids) // (PROBES + 1) + 1))
                exact = self.searcher._replace(retriever=hashed.exact).answer(probes)
                matched = probes.take(np.flatnonzero(exact.statuses == MATCH))
                hashed.report_recall(matched, self.searcher.limits, "queries that the exact search matches")
            yield batch, self._counted(batch, n_done)
            n_done += len(batch.ids)

    def _counted(self, batch: Batch, n_before: int) -> Iterator[Answers]:
        n_done = 0
        for part in self.searcher.answer_in_chunks(batch.records, self.threads):
            if self.rules:
                part = ruled(self.snapshot, self.rules, part, batch.raw.slice(n_done, len(part.winners)))
            progress("Matching", n_before + (n_done := n_done + len(part.winners)))
            self.watch(part)
            yield part

    def _assigned(self, answered: Iterator[Answered]) -> Iterator[pa.Table]:
        """Any query may take a person from any other, so all are held until the last is searched."""
        from fastid.model.assignment import assign

        held = [(batch, list(parts)) for batch, parts in answered]
        every = [part for _, parts in held for part in parts]
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.candidates.starts) for part in every)]))
        people = numbered_people(Records.concatenate([part.candidates.records for part in every]))
        odds = np.concatenate([part.claims for part in every])
        winners, chances, statuses = assign(starts, people, odds, self.searcher.policy_for(every))
        first = 0
        for batch, parts in held:
            picked = []
            for part in parts:
                rows = slice(first, first := first + len(part.winners))
                picked.append(
                    self._pick(part, winners[rows] - starts[rows.start], chances[rows], statuses[rows])
                )
            yield self._tabulate(batch, picked)

    def _pick(self, answers: Answers, winners: np.ndarray, chances: np.ndarray, statuses: np.ndarray) -> Best:
        """A winner is a position among the answers' candidates, or is negative."""
        found, candidates = winners >= 0, answers.candidates
        winners = winners[found]
        explained = []
        if self.explain:
            sides = answers.queries.take(np.flatnonzero(found)), candidates.records.take(winners)
            explained = reasons(self.snapshot.learned, answers.evidence.take(winners), sides)
        width = candidates.records.width
        return Best(
            found,
            candidates.records.take(winners, [width + ID, width + ENTITY]),
            candidates.places[winners],
            chances,
            candidates.distances[winners],
            statuses,
            list(map(in_one_line, explained)),
        )

    def _tabulate(self, batch: Batch, parts: list[Best]) -> pa.Table:
        found = np.concatenate([part.found for part in parts])
        statuses = np.concatenate([part.statuses for part in parts])
        slots = np.cumsum(found) - 1
        candidate, accepted = _nullable(slots, found), _nullable(slots, statuses == MATCH)
        keys = Records.concatenate([part.keys for part in parts])
        ids = from_cells(column_of(keys, ID))
        columns = {
            "query_id": batch.ids,
            "registry_id": ids.take(accepted),
            "candidate_id": ids.take(candidate),
            "probability": as_arrow(np.concatenate([part.probabilities for part in parts])),
            "distance": as_arrow(np.concatenate([part.distances for part in parts])).take(candidate),
            "status": from_cells(_STATUS_TEXTS.take(statuses)),
        }
        if self.person_id or (self.person_id is None and self.snapshot.head is not None):
            columns["person_id"] = text_column(people_of(keys)).take(accepted)
        if self.explain:
            lines = [line for part in parts for line in part.explanations]
            columns["explanation"] = text_column(lines).take(candidate)
        if self.side_by_side:
            places = np.concatenate([part.places for part in parts])
            stored = self.snapshot.registry.raw(places).take(candidate)
            columns |= _side_by_side(batch.raw, stored.drop_columns(self.snapshot.id_column), columns)
        return pa.Table.from_arrays(list(columns.values()), list(columns))


def read_queries(snapshot: Snapshot, queries: Input, threads: int | None) -> Iterator[Batch]:
    reader = None
    for table in queries.batches(BATCH_ROWS):
        if reader is None:
            if not queries.reading.get("id") and find_column(table.column_names, snapshot.id_column):
                queries.reading = {**queries.reading, "id": snapshot.id_column}
            pair_with_registry(queries, table, snapshot.registry)
            reader = Reader(
                snapshot.learned.fields, table.column_names, queries.reading, queries.name, stored=False
            )
        ids = reader.ids(table)
        check_unique(ids, first_row=reader.n_rows, name=reader.name)
        records = reader.records(table, threads=threads)
        yield Batch(table.drop_columns(reader.id_column or []), ids, records)
    if reader is not None:
        reader.finish()


def _side_by_side(
    queries: pa.Table, stored: pa.Table, taken: dict[str, pa.Array]
) -> dict[str, pa.ChunkedArray]:
    """Each of the query's columns with the registry's of that name beside it, then the registry's others."""
    columns = {}
    for name in queries.column_names:
        columns[QUERY_PREFIX + name] = queries[name]
        if partner := find_column(stored.column_names, name):
            columns[REGISTRY_PREFIX + partner] = stored[partner]
    columns |= {REGISTRY_PREFIX + name: stored[name] for name in stored.column_names}
    return {name + "_" * (name in taken): column for name, column in columns.items()}


def _nullable(values: np.ndarray, valid: np.ndarray) -> pa.Array:
    buffers = [pa.py_buffer(np.packbits(valid, bitorder="little")), pa.py_buffer(values * valid)]
    return pa.Array.from_buffers(pa.int64(), len(values), buffers)
