"""A person's golden record: the best value of each column, and the record that it comes from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.people.ids import as_keys, find_records, people_of, places_of, texts
from fastid.people.links import first_equal
from fastid.people.rules import plain_values
from fastid.schema.cleaning import as_records
from fastid.schema.reader import ID, column_of
from fastid.store.base import Store
from fastid.store.origins import unused_name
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
    ids, raw = texts(snapshot.registry.take(places), ID), snapshot.registry.raw(places)
    rows = ({name: row.get(name) for name in snapshot.columns} for row in raw.to_pylist())
    records, ((key,), _, best) = dict(zip(ids, rows, strict=True)), _best_values(snapshot, places, raw)
    sources = {name: ids[row] if row >= 0 else None for name, (row,) in best.items()}
    values = {name: source and records[source][name] for name, source in sources.items()}
    return Person(key, tuple(sorted(ids)), values, sources, dict(sorted(records.items())))


def _best_values(
    snapshot: Snapshot, places: np.ndarray, raw: pa.Table
) -> tuple[list[str], np.ndarray, dict[str, np.ndarray]]:
    """The people of these records, how many records each has, and by column the one to take or -1.

    The value that most of a person's records hold wins, then the longest, then the lowest record id. Values
    are compared as they are cleaned, so one that is missing, unreadable or a placeholder never wins.
    """
    records = snapshot.registry.take(places)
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
    raw, ids = snapshot.registry.raw(places), text_column(texts(snapshot.registry.take(places), ID))
    people, sizes, best = _best_values(snapshot, places, raw)
    columns = {"person_id": text_column(people), "n_records": as_arrow(sizes)}
    for name, rows in best.items():
        chosen = pa.array(np.maximum(rows, 0), mask=rows < 0)
        cells = raw[name] if name in raw.column_names else ids
        for title, column in ((name, cells), (f"{name}_source", ids)):
            columns[unused_name(title, columns)] = column.take(chosen)
    return pa.table(columns)
