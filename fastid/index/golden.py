"""A person's golden record: the best value of each column, and the record that it comes from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.cells import as_records
from fastid.fields.records import ID, column_of
from fastid.resolve.groups import first_equal
from fastid.resolve.ids import as_keys, find_records, people_of, places_of, texts
from fastid.resolve.rules import plain_values
from fastid.store.base import Store
from fastid.store.origins import unused_name
from fastid.store.raw import column_or_nulls
from fastid.store.rows import Rows
from fastid.store.snapshot import Snapshot
from fastid.tables import cell_text
from fastid.tables.arrays import as_arrow, text_column


@dataclass(frozen=True)
class Person:
    """The best value of each column, the id of the record that it is from, and each record as given."""

    id: str
    record_ids: tuple[str, ...]
    values: dict[str, str | None]
    sources: dict[str, str | None]
    records: dict[str, dict[str, str | None]]


def person(store: Store, record_id: Any, person_id: Any) -> Person:
    if (record_id is None) == (person_id is None):
        raise InputError("Pass the id of a record, or else person_id=.")
    if record_id is not None:
        snapshot = store.now()
        places = snapshot.registry.with_fellows(find_records(snapshot, [cell_text(record_id)]))
    else:
        (key,) = texts(as_keys([cell_text(person_id)]), 0)
        with store.reading() as (snapshot, ledger):
            key = ledger.aliases([key]).get(key, key)
        if not len(places := places_of(snapshot.registry, [key])):
            raise InputError("No person of the index has that id. Give it exactly as fastid did.")
    rows = Rows.at(snapshot.registry, places)
    ids, ((key,), _, best) = texts(rows.records, ID), _best_values(snapshot, rows)
    given = ({name: row.get(name) for name in snapshot.columns} for row in rows.raw.to_pylist())
    values = {name: cells[row].as_py() if row >= 0 else None for name, (cells, (row,)) in best.items()}
    sources = {name: ids[row] if row >= 0 else None for name, (_, (row,)) in best.items()}
    return Person(key, tuple(sorted(ids)), values, sources, dict(sorted(zip(ids, given, strict=True))))


def people_table(snapshot: Snapshot) -> pa.Table:
    """In the order of each person's lowest record id."""
    rows = Rows.at(snapshot.registry, snapshot.registry.places())
    ids, (people, sizes, best) = text_column(texts(rows.records, ID)), _best_values(snapshot, rows)
    columns = {"person_id": text_column(people), "n_records": as_arrow(sizes)}
    for name, (cells, winners) in best.items():
        chosen = pa.array(np.maximum(winners, 0), mask=winners < 0)
        for title, column in ((name, cells), (f"{name}_source", ids)):
            columns[unused_name(title, columns)] = column.take(chosen)
    return pa.table(columns)


def _best_values(
    snapshot: Snapshot, rows: Rows
) -> tuple[list[str], np.ndarray, dict[str, tuple[pa.ChunkedArray, np.ndarray]]]:
    """The people of these rows, how many each has, and by column the cells and each person's row or -1.

    The value that most of a person's records hold wins, then the longest, then the lowest record id. Values
    are compared as they are cleaned, so one that is missing, unreadable or a placeholder never wins.
    """
    records, fields = rows.records, snapshot.learned.fields
    people, ids = people_of(records), records.column(ID)
    by_id = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.int64)
    firsts, numbers = np.unique(first_equal(as_keys(people).take(by_id)), return_inverse=True)
    sources, by_field, best = snapshot.alignment(fields).sources, rows.by_field(fields), {}
    for name in snapshot.columns:
        if name in (snapshot.id_column, snapshot.entity_column):
            continue
        if name in sources:
            cells, values = by_field[at := sources.index(name)], column_of(records, at)
        else:
            values = plain_values(cells := column_or_nulls(rows.raw, name))
        values, winners = values.take(by_id), np.full(len(firsts), -1)
        _, kinds, votes = np.unique(numbers << 32 | first_equal(values), False, True, True)
        sizes = values.sizes()[:, 0]
        order = np.lexsort((-sizes, -votes[kinds], numbers))
        order = order[(sizes[order] > 0) & (as_records(cells).sizes()[by_id[order], 0] > 0)]
        order = order[np.diff(numbers[order], prepend=-1) > 0]
        winners[numbers[order]] = by_id[order]
        best[name] = cells, winners
    return [people[row] for row in by_id[firsts].tolist()], np.bincount(numbers), best
