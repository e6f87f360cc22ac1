"""The pairs that wait for a clerk: they go out side by side, and come back marked."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress, warn
from fastid.model.explain import Reason, in_one_line, reasons
from fastid.model.learned import Learned
from fastid.model.rivals import Policy
from fastid.model.searcher import Searcher
from fastid.resolve.ids import find_records, people_of
from fastid.resolve.judging import decide
from fastid.resolve.scoring import evidence_within
from fastid.search.exact import Retriever
from fastid.store.base import Store
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.columns import listed
from fastid.tables.marks import SAME, read_marks, verdict_column
from fastid.tables.source import Input
from fastid.training.pairfile import id_columns

MOST_PAIRS = 500


class Queue(NamedTuple):
    """Pairs of stored records: their ids and places by side, and each pair's probability and reasons."""

    snapshot: Snapshot[Learned]
    ids: list[list[str]]
    places: list[np.ndarray]
    probabilities: list[float]
    reasons: list[list[Reason]]
    joined: list[bool]  # whether the two have one id now


def waiting(store: Store, limit: int) -> Queue:
    """The doubtful joins, and a pair for each two people who may be one. Nobody has decided about any."""
    with store.reading() as (snapshot, ledger):
        learned, registry, found = snapshot.learned, snapshot.registry, ledger.doubts()
    sides = (
        people_of(registry.take(find_records(snapshot, [str(doubt[at]) for doubt in found])))
        for at in range(2)
    )
    joined = np.array([ours == theirs for ours, theirs in zip(*sides, strict=True)], bool)
    # The likeliest misses take turns with the least likely joins.
    ranks = np.where(joined, np.cumsum(joined[::-1])[::-1], np.cumsum(~joined))
    order = np.lexsort((joined, ranks))[:limit]
    found = [found[at] for at in order.tolist()]
    ids = [[doubt[0] for doubt in found], [doubt[1] for doubt in found]]
    places, rows = [find_records(snapshot, side) for side in ids], np.arange(len(found))
    records = registry.take(np.concatenate(places))
    searcher = Searcher.of(learned, Retriever(learned.metric, registry), Policy())
    evidence = evidence_within(searcher, records, registry.count(records, words=True), rows, len(rows) + rows)
    explained = reasons(learned, evidence, [records.take(rows), records.take(len(rows) + rows)])
    return Queue(snapshot, ids, places, [doubt[2] for doubt in found], explained, joined[order].tolist())


def pairs_to_mark(
    ids: Sequence[pa.Array],
    chances: np.ndarray,
    joined: Iterable[bool],
    explanations: list[str],
    sides: Sequence[pa.Table],
) -> pa.Table:
    """Each column of the two records side by side, with an empty column for the marks."""
    columns = {"query_id": ids[0], "candidate_id": ids[1], SAME: text_column([""] * len(chances))}
    columns |= {
        "probability": as_arrow(chances),
        "status": text_column([("apart", "joined")[each] for each in joined]),
        "explanation": text_column(explanations),
    }
    for name in sides[0].column_names:
        for number, side in enumerate(sides, 1):
            columns.setdefault(f"{name}_{number}", side[name])
    return pa.table(columns)


def pairs_waiting(store: Store, limit: int) -> pa.Table:
    snapshot, ids, places, chances, found, joined = waiting(store, limit)
    sides = [snapshot.registry.raw(side).drop_columns(snapshot.id_column) for side in places]
    return pairs_to_mark(
        list(map(text_column, ids)), np.array(chances), joined, list(map(in_one_line, found)), sides
    )


def obey(store: Store, marks: Input, by: str | None, note: str | None) -> int:
    """Each mark is an event of its own. One that cannot stand is reported, and the others are kept."""
    table = marks.whole()
    if verdict_column(table.column_names) is None:
        raise InputError(f"There is no column 'same' in {marks.name}; it has {listed(table.column_names)}.")
    left, right = (table[name].to_pylist() for name in id_columns(table.column_names, marks.name))
    rows, verdicts = read_marks(table, marks.name)
    n_taken = 0
    # The marks of two people come first, so that no chain of links runs through one.
    for same, row in sorted(zip(verdicts.tolist(), rows.tolist(), strict=True)):
        progress("Taking in the marks", n_taken, len(rows))
        try:
            decide(store, left[row] or "", right[row] or "", same, by, note)
            n_taken += 1
        except InputError as error:
            warn(f"The mark in row {row + 1:,} of {marks.name} was not taken in. {error}")
    return n_taken
