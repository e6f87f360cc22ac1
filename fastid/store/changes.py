"""The changes to a registry. Each makes a new Snapshot from the present one, which it leaves as it was."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastid.errors import InputError
from fastid.schema.reader import ENTITY, ID, Reader, column_of, key_columns
from fastid.store import merging
from fastid.store.base import Keep, Store
from fastid.store.loading import SegmentMaker, load_segments
from fastid.store.origins import Naming, usable
from fastid.store.segment import SEGMENT_ROWS
from fastid.store.snapshot import Snapshot
from fastid.tables import cell_text
from fastid.tables.arrays import utf8
from fastid.tables.columns import find_column, listed
from fastid.tables.source import Input, Reading
from fastid_ext.records import Records


def add(store: Store, source: Any, reading: Reading, *, replacing: bool, threads: int | None) -> int:
    """Returns how many records the table had."""
    if isinstance(source, Mapping) and any(map(_is_single, source.values())):  # Else it holds columns.
        source = [source]
    table, n_added = Input.of(source, reading, "the table"), 0
    name, reading = table.name, table.reading

    def edit(snapshot: Snapshot, keep: Keep) -> Snapshot:
        nonlocal n_added
        first = table.head(SEGMENT_ROWS)
        if not len(first):
            return snapshot
        own_reading = _like_the_registry(snapshot, first.column_names, reading, name)
        reader = Reader(snapshot.learned.fields, first.column_names, own_reading, name)
        naming = Naming.of(reader, first.column_names, own_reading).within(snapshot)
        del first
        maker, registry, added = _maker(snapshot, keep, threads), snapshot.registry, []
        for segment in load_segments(reader, naming, table.batches(SEGMENT_ROWS), maker):
            which, places = registry.find(ID, column_of(segment.take(segment.live_rows()), ID))
            if len(which) and not replacing:
                raise InputError(
                    f"The id in row {n_added + which.min() + 1:,} of {name} is already in the index, so "
                    "nothing was added. To put the new record in its place, pass replace=True (--replace)."
                )
            registry = registry.without(places)
            added.append(segment)
            n_added += segment.n_rows
        snapshot = replace(
            snapshot,
            entity_column=snapshot.entity_column or naming.entity_column,
            columns=tuple(dict.fromkeys([*snapshot.columns, *naming.columns])),
        )
        return snapshot.with_segments(merging.in_tiers([*registry.segments, *added], maker))

    store.change(edit)
    return n_added


def remove(store: Store, ids: Any, *, person: bool) -> int:
    """Returns how many records went."""
    keys, n_removed = Records.from_cells([utf8(cell_text(key)) for key in _several(ids)], 1), 0

    def edit(snapshot: Snapshot, keep: Keep) -> Snapshot:
        nonlocal n_removed
        which, places = snapshot.registry.find(ID, keys)
        if len(unknown := np.setdiff1d(np.arange(len(keys)), which)):
            culprit = (
                f"Of the {len(keys):,} ids given, number {unknown[0] + 1:,}" if len(keys) > 1 else "That id"
            )
            more = f", nor are {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
            raise InputError(
                f"{culprit} is not in the index{more}, so nothing was removed. Give ids exactly as stored."
            )
        if not len(places):
            return snapshot
        if person:
            entities = sorted(set(snapshot.registry.take(places).column(ENTITY)) - {b""})
            places = np.concatenate(
                [places, snapshot.registry.find(ENTITY, Records.from_cells(entities, 1))[1]]
            )
        registry = snapshot.registry.without(places)
        n_removed = snapshot.registry.n_records - registry.n_records
        return snapshot.with_segments(merging.in_tiers(registry.segments, _maker(snapshot, keep)))

    store.change(edit)
    return n_removed


def compact(store: Store) -> None:
    store.change(compacted, erase=True)


def compacted(snapshot: Snapshot, keep: Keep, threads: int | None = None) -> Snapshot:
    return snapshot.with_segments(merging.fewest(snapshot.registry.segments, _maker(snapshot, keep, threads)))


def _maker(snapshot: Snapshot, keep: Keep, threads: int | None = None) -> SegmentMaker:
    return SegmentMaker.of(snapshot.learned, keep, threads, snapshot.n_shards)


def _several(ids: Any) -> Iterator[Any]:
    if isinstance(ids, Mapping) or hasattr(ids, "columns"):
        raise InputError(
            f"The ids are a {type(ids).__name__}. Pass one id, a list, or one column of a table."
        )
    ids = ids.to_pylist() if hasattr(ids, "to_pylist") else ids
    return iter([ids] if _is_single(ids) else ids)


def _is_single(value: Any) -> bool:
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def _like_the_registry(snapshot: Snapshot, columns: list[str], reading: Reading, name: str) -> Reading:
    """Where the caller says nothing, a table is read as the registry was."""
    theirs = dict(reading.get("mapping") or {})
    inherited = {
        column: field
        for column, field in usable(snapshot.mapping, snapshot.learned.fields).items()
        if not find_column(list(theirs), column) and not find_column(list(theirs.values()), field)
    }
    result: Reading = {
        **reading,
        "id": reading.get("id") or find_column(columns, snapshot.id_column),
        "entity": reading.get("entity") or find_column(columns, snapshot.entity_column or "entity"),
        "mapping": inherited | theirs,
    }
    id_column, entity_column = key_columns(columns, result)
    if id_column is None or (result["entity"] and entity_column is None):
        key, wanted = (
            ("id", result["id"] or snapshot.id_column) if id_column is None else ("entity", result["entity"])
        )
        raise InputError(
            f"There is no column {wanted!r} in {name}; it has {listed(columns)}. "
            f"Add one, or name the column that holds each record's {key} with {key}= (--{key})."
        )
    return result
