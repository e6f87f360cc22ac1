"""One row a person: the best value of each column, and the record that it comes from."""

import numpy as np
import pyarrow as pa

from fastid.people.ids import as_keys, people_of, texts
from fastid.people.links import first_equal
from fastid.people.rules import plain_values
from fastid.schema.cleaning import as_records
from fastid.schema.reader import ID, column_of
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import as_arrow, text_column


def best_values(
    snapshot: Snapshot, places: np.ndarray
) -> tuple[list[str], np.ndarray, dict[str, np.ndarray]]:
    """The people of these records, how many records each has, and by column the one to take or -1.

    The value that most of a person's records hold wins, then the longest, then the lowest record id. Values
    are compared as they are cleaned, so one that is missing, unreadable or a placeholder never wins.
    """
    records, raw = snapshot.registry.take(places), snapshot.registry.raw(places)
    people, ids = people_of(records), records.column(ID)
    by_id = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.int64)
    firsts, numbers = np.unique(first_equal(as_keys(people).take(by_id)), return_inverse=True)
    fields = {name: at for at, name in enumerate(snapshot.alignment(snapshot.learned.fields).sources)}
    best = {}
    for name in snapshot.columns:
        if name in (snapshot.id_column, snapshot.entity_column):
            continue
        best[name] = np.full(len(firsts), -1)
        if name not in raw.column_names:
            continue
        given = as_records(raw[name]).sizes()[by_id, 0]
        values = (column_of(records, fields[name]) if name in fields else plain_values(raw[name])).take(by_id)
        _, kinds, votes = np.unique(numbers << 32 | first_equal(values), False, True, True)
        sizes = values.sizes()[:, 0]
        order = np.lexsort((-sizes, -votes[kinds], numbers))
        order = order[(sizes[order] > 0) & (given[order] > 0)]
        winners = order[np.diff(numbers[order], prepend=-1) > 0]
        best[name][numbers[winners]] = by_id[winners]
    return [people[row] for row in by_id[firsts].tolist()], np.bincount(numbers), best


def people_table(snapshot: Snapshot) -> pa.Table:
    """In the order of each person's lowest record id."""
    places = snapshot.registry.places()
    people, sizes, best = best_values(snapshot, places)
    raw, ids = snapshot.registry.raw(places), text_column(texts(snapshot.registry.take(places), ID))
    columns = {"person_id": text_column(people), "n_records": as_arrow(sizes)}
    for name, rows in best.items():
        chosen = pa.array(np.maximum(rows, 0), mask=rows < 0)
        cells = raw[name] if name in raw.column_names else ids
        for title, column in ((name, cells), (f"{name}_source", ids)):
            while title in columns:
                title += "_"
            columns[title] = column.take(chosen)
    return pa.table(columns)
