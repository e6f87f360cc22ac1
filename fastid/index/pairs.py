"""Scores pairs for other tools: those that they bring, and those that the search finds."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.records import ID, column_of
from fastid.index.batch import read_queries
from fastid.index.lookup import asked_limits
from fastid.mapping.reader import Reader
from fastid.model.explain import field_weights
from fastid.model.learned import Learned
from fastid.model.searcher import Searcher
from fastid.resolve.groups import first_equal, inverse
from fastid.search.candidates import Candidates
from fastid.store.naming import like_the_registry
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import as_arrow, from_cells
from fastid.tables.columns import listed
from fastid.tables.source import Input
from fastid.threads import map_chunks, spans
from fastid_ext.text.records import Records

_PAIRS_AT_ONCE = 8192


def score(
    snapshot: Snapshot[Learned], searcher: Searcher, sides: tuple[Input, Input], threads: int | None
) -> pa.Table:
    left, right = (side.whole() for side in sides)
    if len(left) != len(right):
        raise InputError(
            f"There are {len(left):,} records in {sides[0].name} and {len(right):,} in {sides[1].name}. "
            "Pass as many of each, as they are paired by row."
        )
    learned, readers = snapshot.learned, [_reader(snapshot, side) for side in sides]
    used = [[bool(columns) for columns in reader.alignment.used] for reader in readers]
    if len(left) and not np.all(used, axis=0).any():
        found = [listed(np.array(learned.fields.names)[each].tolist()) or "none" for each in used]
        raise InputError(
            f"The two sides have no field in common: {sides[0].name} has {found[0]}, and {sides[1].name} has "
            f"{found[1]}. Pair their columns with mapping={{THEIRS: OURS}}."
        )
    ours, theirs = (
        r.records(table, threads=threads) for r, table in zip(readers, (left, right), strict=True)
    )

    firsts = first_equal(ours)  # A record is most often in many pairs, and its own part is worked out once.
    order = np.argsort(firsts, kind="stable")

    def some(rows: slice) -> np.ndarray:
        evidence, odds = searcher.score(ours, firsts[order[rows]], theirs.take(order[rows]))
        return np.vstack([odds / (1 + odds), np.log(odds), field_weights(learned, evidence).T])

    columns = np.hstack(list(map_chunks(some, spans(len(left), _PAIRS_AT_ONCE) or [slice(0, 0)], threads)))
    titles = ["probability", "log_odds", *(f"weight_{name}" for name in learned.fields.names)]
    ranks = inverse(order)
    return pa.Table.from_arrays([as_arrow(each[ranks]) for each in columns], titles)


def _reader(snapshot: Snapshot[Learned], side: Input) -> Reader:
    columns = side.whole().column_names
    reading = like_the_registry(snapshot, columns, side.reading)
    return Reader(snapshot.learned.fields, columns, reading, side.name, stored=False)


def candidate_pairs(
    snapshot: Snapshot[Learned],
    searcher: Searcher,
    queries: Input,
    limits: tuple[int | None, float | None],
    threads: int | None,
) -> pa.Table:
    """`limits` are k and the radius."""
    tables = []
    for batch in read_queries(snapshot, queries, threads):
        parts = list(_weighed(searcher, batch.records, *limits, threads))
        found = Candidates.concatenate([part for part, _ in parts])
        columns = {
            "query_id": batch.ids.take(as_arrow(found.query_rows)),
            "registry_id": from_cells(column_of(found.records, ID)),
            "distance": as_arrow(found.distances),
            "probability": as_arrow(np.concatenate([chances for _, chances in parts])),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def _weighed(
    searcher: Searcher, queries: Records, k: int | None, radius: float | None, threads: int | None
) -> Iterator[tuple[Candidates, np.ndarray]]:
    """The candidates of some queries at a time, and the probability of each beside its rivals."""

    def as_match(rows: slice) -> tuple[Candidates, np.ndarray]:
        answers = searcher.answer(queries.span(rows))
        totals = 1 + answers.contest.best + answers.contest.others
        return answers.candidates, answers.odds / totals[answers.candidates.query_rows]

    def nearest(rows: slice) -> tuple[Candidates, np.ndarray]:
        found = searcher.retriever.search(queries.span(rows), limits)
        _, odds = searcher.score(queries.span(rows), found.query_rows, found.records)
        return found, odds / (1 + np.bincount(found.query_rows, odds)[found.query_rows])

    limits = asked_limits(searcher.limits.k if k is None else k, np.inf if radius is None else radius)
    work = as_match if k is None and radius is None else nearest
    return searcher.retriever.in_chunks(work, len(queries), threads)
