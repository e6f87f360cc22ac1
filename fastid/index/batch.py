"""Answers a table of queries, as a stream."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.decide.decision import Answers, Judge
from fastid.decide.explain import in_one_line, reasons
from fastid.decide.rivals import MATCH, STATUSES
from fastid.events import progress
from fastid.fields.reader import ID, Reader, Reading, batches_of, name_of
from fastid.index.pairfile import QUERY_PREFIX, REGISTRY_PREFIX
from fastid.index.state import State
from fastid.tables import Source, check_unique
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

    def run(self, source: Source, reading: Reading) -> Iterator[pa.Table]:
        """The results, in at least one table."""
        self.state.registry.ready_for(self.engine, self.threads)
        n_done = 0
        for batch in read_queries(self.state, source, reading, self.threads):
            parts = []
            for part in self.answer(batch.records):
                parts.append(part)
                progress("Matching", n_done := n_done + len(part.found))
            yield self.tabulate(batch, parts)

    def answer(self, queries: Records) -> Iterator[Best]:
        def work(rows: slice) -> Best:
            return self.pick(self.state.answer(queries.span(rows), self.judge, self.engine))

        chunks = spans(len(queries), self.state.registry.chunk_rows(self.engine))
        return map_chunks(work, chunks or [slice(0, 0)], self.threads)

    def pick(self, answers: Answers) -> Best:
        found, candidates = answers.winners >= 0, answers.candidates
        winners = answers.winners[found]
        explained = reasons(self.state.learned, answers.evidence.take(winners)) if self.explain else []
        return Best(
            found,
            candidates.records.take(winners, [candidates.records.width + ID]),
            candidates.places[winners],
            answers.contest.probability(),
            candidates.distances[winners],
            answers.statuses,
            list(map(in_one_line, explained)),
        )

    def tabulate(self, batch: Batch, parts: list[Best]) -> pa.Table:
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


def _as_text(cells: Records) -> pa.Array:
    return pa.StringArray.from_buffers(
        len(cells), pa.py_buffer(cells.offsets.astype(np.int32)), pa.py_buffer(cells.data)
    )
