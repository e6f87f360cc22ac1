"""A person's golden record: the best value of each column, and the record that it comes from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.records import ID
from fastid.index.choosing import Value, chosen, groups_of, value_of
from fastid.index.rules import Names
from fastid.resolve.ids import as_keys, find_records, people_of, places_of, texts
from fastid.resolve.rules import span_of
from fastid.store.base import Store
from fastid.store.origins import Origin, origin_at, unused_name
from fastid.store.raw import unpack_row
from fastid.store.rows import Rows
from fastid.store.snapshot import Snapshot
from fastid.tables import cell_text
from fastid.tables.arrays import text_column
from fastid.tables.columns import find_column, listed
from fastid.threads import spans

_PEOPLE_AT_ONCE = 20_000


@dataclass(frozen=True)
class Person:
    """The best value of each column, the id of the record that it is from, and each record as given."""

    id: str
    record_ids: tuple[str, ...]
    values: dict[str, str | None]
    sources: dict[str, str | None]
    records: dict[str, dict[str, str | None]]


class _Stored(NamedTuple):
    id: str
    arrival: int
    origin: Origin
    given: dict[str, str | None]
    cells: list[bytes]


class _Chooser:
    def __init__(self, snapshot: Snapshot, latest_by: str | None, prefer: Names) -> None:
        self._fields, keys = snapshot.learned.fields, (snapshot.id_column, snapshot.entity_column)
        places = {name: at for at, name in enumerate(snapshot.alignment(self._fields).sources)}
        self.columns = tuple((name, places.get(name)) for name in snapshot.columns if name not in keys)
        self._groups = groups_of(self._fields, self.columns)
        self._prefixes = [f"{source}:" for source in ([prefer] if isinstance(prefer, str) else prefer or ())]
        self._dated = latest_by and find_column(snapshot.columns, latest_by)
        if latest_by and not self._dated:
            raise InputError(f"There is no column {latest_by!r}. The index has {listed(snapshot.columns)}.")

    def refuse_unknown_sources(self, ids: Sequence[str]) -> None:
        for prefix in self._prefixes:
            if not any(key.startswith(prefix) for key in ids):
                raise InputError(
                    f"No record is of the source {prefix[:-1]!r}. Name it as resolve was told it."
                )

    def best(self, records: list[_Stored]) -> dict[str, tuple[str | None, str | None]]:
        """By column: the text, and the id of its record."""
        records = sorted(records, key=self._rank, reverse=True)
        values, best = list(map(self._values, records)), {}
        for group in self._groups:
            at = chosen(group, values) if len(records) > 1 else 0
            for name in group.columns:
                best[name] = (text := values[at][name].text), text and records[at].id
        return {name: best[name] for name, _ in self.columns}

    def _rank(self, record: _Stored) -> tuple[Any, ...]:
        preferred = [record.id.startswith(prefix) for prefix in self._prefixes]
        if not self._dated:
            return preferred, record.arrival
        text = (record.given.get(self._dated) or "").strip()
        order = dict(record.origin.orders).get(self._dated) or record.origin.date_order
        order = order or next((each for _, each in record.origin.orders if each), None)
        return preferred, span_of(text, order)[0], text[10:], record.arrival  # A time follows its date.

    def _values(self, record: _Stored) -> dict[str, Value]:
        """A field's column is filled from whichever columns the record's own table had for it."""
        alignment, made, values = record.origin.alignment(self._fields), None, {}
        for name, at in self.columns:
            if at is None:
                values[name] = value_of(record.given.get(name), None, b"")
                continue
            text = record.given.get(source) if (source := alignment.sources[at]) else None
            if record.cells[at] and (not text or (record.origin.codes and self._fields[at].is_coarse)):
                text = (made := made or alignment.record(record.given))[at]
            values[name] = value_of(text, self._fields[at], record.cells[at])
        return values


def person(store: Store, record_id: Any, person_id: Any, latest_by: str | None, prefer: Names) -> Person:
    if (record_id is None) == (person_id is None):
        raise InputError("Pass the id of a record, or else person_id=.")
    store.verify()
    if record_id is not None:
        snapshot = store.now()
        places = snapshot.registry.with_fellows(find_records(snapshot, [cell_text(record_id)]))
    else:
        (key,) = texts(as_keys([cell_text(person_id)]), 0)
        with store.reading() as (snapshot, ledger):
            key = ledger.aliases([key]).get(key, key)
        if not len(places := places_of(snapshot.registry, [key])):
            raise InputError("No person of the index has that id. Give it exactly as fastid did.")
    records, stored = snapshot.registry.take(places), []
    for at, (number, row) in enumerate(places.tolist()):
        arrays, cells = snapshot.registry.segments[number].arrays, records.row(at)
        arrival = int(arrays["origins.arrivals"][row])
        stored.append(
            _Stored(cells[ID].decode(), arrival, origin_at(arrays, row), unpack_row(arrays, row), cells)
        )
    best, stored = _Chooser(snapshot, latest_by, prefer).best(stored), sorted(stored)
    values, sources = ({name: each[side] for name, each in best.items()} for side in range(2))
    given = {each.id: {name: each.given.get(name) for name in snapshot.columns} for each in stored}
    return Person(people_of(records.span(slice(1)))[0], tuple(given), values, sources, given)


def people_table(snapshot: Snapshot, latest_by: str | None, prefer: Names) -> pa.Table:
    """In the order of each person's lowest record id."""
    chooser, registry, members = _Chooser(snapshot, latest_by, prefer), snapshot.registry, defaultdict(list)
    records = registry.take(places := registry.places())
    ids, people = texts(records, ID), people_of(records)
    chooser.refuse_unknown_sources(ids)
    for row in sorted(range(len(ids)), key=ids.__getitem__):
        members[people[row]].append(row)
    everyone, tables = list(members), []
    for span in spans(len(everyone), _PEOPLE_AT_ONCE) or [slice(0, 0)]:
        rows = sorted(row for key in everyone[span] for row in members[key])
        stored = dict(zip(rows, _read(Rows.at(registry, places[rows])), strict=True))
        found = [chooser.best([stored[row] for row in members[key]]) for key in everyone[span]]
        sizes = pa.array([len(members[key]) for key in everyone[span]], pa.int64())
        columns = {"person_id": text_column(everyone[span]), "n_records": sizes}
        for name, _ in chooser.columns:
            for side, title in enumerate((name, f"{name}_source")):
                columns[unused_name(title, columns)] = pa.array(
                    [each[name][side] for each in found], pa.string()
                )
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def _read(rows: Rows) -> Iterable[_Stored]:
    origins = rows.origins
    for at, given in enumerate(rows.raw.to_pylist()):
        cells, origin = rows.records.row(at), origins.distinct[origins.numbers[at]]
        yield _Stored(cells[ID].decode(), int(origins.arrivals[at]), origin, given, cells)
