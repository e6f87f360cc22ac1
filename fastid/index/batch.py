"""Answers a table of queries, as a stream."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from fastid.decide.decision import Answers, Judge
from fastid.decide.explain import in_one_line, reasons
from fastid.decide.rivals import MATCH, STATUSES
from fastid.errors import InputError
from fastid.events import progress
from fastid.fields.reader import ID, Reader, Reading, batches_of, column_of
from fastid.index.pairfile import QUERY_PREFIX, REGISTRY_PREFIX
from fastid.learn.hashing import HashedRegistry
from fastid.search.candidates import people_of
from fastid.search.metric import Limits
from fastid.store.state import State
from fastid.tables import Source, check_unique, name_of
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.columns import find_column
from fastid.threads import map_chunks, spans
from fastid_ext.records import Records

BATCH_ROWS = 32_768

_STATUS_TEXTS = Records.from_cells([status.encode() for status in STATUSES], 1)


class Batch(NamedTuple):
    """Consecutive queries: as given, their ids, and cleaned."""

    given: pa.Table
    ids: pa.Array
    records: Records
    n_earlier: int


Answerer: TypeAlias = Callable[[Records], Iterator[Answers]]
Answered: TypeAlias = tuple[Batch, Iterator[Answers]]


class Best(NamedTuple):
    """One entry a query. The others mean nothing where `found` is False."""

    found: np.ndarray
    ids: Records
    places: np.ndarray
    probabilities: np.ndarray
    distances: np.ndarray
    statuses: np.ndarray
    explanations: list[str]


@dataclass(frozen=True)
class Matcher:
    state: State
    judge: Judge
    engine: str = "auto"
    threads: int | None = None
    explain: bool = False
    side_by_side: bool = False
    one_to_one: bool = False
    scheduler: Any = None

    def run(self, source: Source, reading: Reading) -> Iterator[pa.Table]:
        """The results, in at least one table."""
        with self._answerer() as answer:
            answered = self._answered(read_queries(self.state, source, reading, self.threads), answer)
            if self.one_to_one:
                yield from self._assigned(answered)
                return
            for batch, parts in answered:
                picked = [self._pick(p, p.winners, p.contest.probability(), p.statuses) for p in parts]
                yield self._tabulate(batch, picked)

    def _answerer(self) -> AbstractContextManager[Answerer]:
        registry = self.state.registry
        if self.scheduler is None:
            registry.ready_for(self.engine, self.threads)
            return nullcontext(self._answer_here)
        from fastid.index.cluster import on_cluster

        if isinstance(registry, HashedRegistry):
            raise InputError("The approximate search runs on one machine. Leave out it or the scheduler.")
        return on_cluster(self.scheduler, self.state, self.judge, self.engine)

    def _answer_here(self, queries: Records) -> Iterator[Answers]:
        def work(rows: slice) -> Answers:
            return self.state.answer(queries.span(rows), self.judge, self.engine)

        chunks = spans(len(queries), self.state.registry.chunk_rows(self.engine))
        return map_chunks(work, chunks or [slice(0, 0)], self.threads)

    def _answered(self, batches: Iterator[Batch], answer: Answerer) -> Iterator[Answered]:
        n_done = 0

        def counted(queries: Records) -> Iterator[Answers]:
            nonlocal n_done
            for part in answer(queries):
                progress("Matching", n_done := n_done + len(part.winners))
                yield part

        for batch in batches:
            if isinstance(self.state.registry, HashedRegistry) and not batch.n_earlier:
                self.state.registry.report_on_queries(batch.records, self.judge)
            yield batch, counted(batch.records)

    def _assigned(self, answered: Iterator[Answered]) -> Iterator[pa.Table]:
        """Any query may take a person from any other, so all are held until the last is searched."""
        from fastid.decide.assignment import assign

        held = [(batch, list(parts)) for batch, parts in answered]
        every = [part for _, parts in held for part in parts]
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.candidates.starts) for part in every)]))
        numbers: dict[tuple[bool, bytes], int] = {}
        people = [numbers.setdefault(p, len(numbers)) for a in every for p in people_of(a.candidates.records)]
        odds = np.concatenate([part.odds for part in every])
        winners, chances, statuses = assign(starts, np.array(people, np.int64), odds, self.judge.policy)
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
        explained = reasons(self.state.learned, answers.evidence.take(winners)) if self.explain else []
        return Best(
            found,
            candidates.records.take(winners, [candidates.records.width + ID]),
            candidates.places[winners],
            chances,
            candidates.distances[winners],
            statuses,
            list(map(in_one_line, explained)),
        )

    def _tabulate(self, batch: Batch, parts: list[Best]) -> pa.Table:
        found, statuses = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("found", "statuses")
        )
        slots = np.cumsum(found) - 1
        candidate, accepted = _nullable(slots, found), _nullable(slots, statuses == MATCH)
        ids = _as_text(Records.concatenate([part.ids for part in parts]))
        columns = {
            "query_id": batch.ids,
            "registry_id": ids.take(accepted),
            "candidate_id": ids.take(candidate),
            "probability": as_arrow(np.concatenate([part.probabilities for part in parts])),
            "distance": as_arrow(np.concatenate([part.distances for part in parts])).take(candidate),
            "status": _as_text(_STATUS_TEXTS.take(statuses)),
        }
        if self.explain:
            columns["explanation"] = text_column([line for part in parts for line in part.explanations]).take(
                candidate
            )
        if self.side_by_side:
            stored = self.state.registry.given(np.concatenate([part.places for part in parts])).take(
                candidate
            )
            columns |= _side_by_side(batch.given, stored.drop_columns(self.state.id_column), columns)
        return pa.Table.from_arrays(list(columns.values()), list(columns))


def candidate_pairs(
    state: State, source: Source, limits: Limits, reading: Reading, threads: int | None
) -> pa.Table:
    tables = []
    for batch in read_queries(state, source, reading, threads):
        found = state.registry.search_all(batch.records, limits, threads)
        ids = column_of(found.records, ID)
        columns = [batch.ids.take(as_arrow(found.query_rows)), _as_text(ids), as_arrow(found.distances)]
        tables.append(pa.Table.from_arrays(columns, ["query_id", "registry_id", "distance"]))
    return pa.concat_tables(tables)


def read_queries(state: State, source: Source, reading: Reading, threads: int | None) -> Iterator[Batch]:
    reader = None
    for table in batches_of(source, reading, "the queries", BATCH_ROWS):
        if reader is None:
            if not reading.get("id") and find_column(table.column_names, state.id_column):
                reading = {**reading, "id": state.id_column}
            reader = Reader(state.learned.fields, table.column_names, reading, name_of(source, "the queries"))
        ids = reader.ids(table)
        check_unique(ids, first_row=reader.n_rows, name=reader.name)
        records = reader.records(table, threads=threads)
        yield Batch(table.drop_columns(reader.id_column or []), ids, records, reader.n_rows - len(table))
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


def _as_text(cells: Records) -> pa.Array:
    return pa.StringArray.from_buffers(
        len(cells), pa.py_buffer(cells.offsets.astype(np.int32)), pa.py_buffer(cells.data)
    )
