"""An index's review in files: the pairs that wait go out side by side, and come back marked."""

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import progress, warn
from fastid.people.deciding import decide, find_records
from fastid.people.reading import reasons_between, waiting
from fastid.people.showing import pairs_to_mark
from fastid.score.explain import in_one_line
from fastid.store.base import Store
from fastid.tables.arrays import text_column
from fastid.tables.columns import listed
from fastid.tables.marks import read_marks, verdict_column
from fastid.tables.source import Input
from fastid.training.pairfile import id_columns


def pairs_waiting(store: Store, limit: int) -> pa.Table:
    snapshot, pairs = waiting(store, limit)
    ids = [pair.id for pair in pairs], [pair.other_id for pair in pairs]
    sides = [
        snapshot.registry.raw(find_records(snapshot, side)).drop_columns(snapshot.id_column) for side in ids
    ]
    explanations = list(map(in_one_line, reasons_between(snapshot, *ids)))
    return pairs_to_mark(
        list(map(text_column, ids)), np.array([p.probability for p in pairs], float), explanations, sides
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
            decide(store, left[row], right[row], same, by, note)
            n_taken += 1
        except InputError as error:
            warn(f"The mark in row {row + 1:,} of {marks.name} was not taken in. {error}")
    return n_taken
