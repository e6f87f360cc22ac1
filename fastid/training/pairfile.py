"""Reads labels that come as pairs, each marked same or different."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.cells import as_records
from fastid.fields.records import ID, column_of, with_keys
from fastid.fields.schema import Schema
from fastid.mapping.reader import Reader
from fastid.store.registry import Registry
from fastid.tables.arrays import as_arrow
from fastid.tables.columns import find_column, listed
from fastid.tables.marks import read_marks, verdict_column
from fastid.tables.source import Reading
from fastid.training.unlabelled import Marks
from fastid_ext.text.records import Records

QUERY_PREFIX, REGISTRY_PREFIX = "query_", "registry_"  # of the columns that show both records

_ID_COLUMNS = (("query_id", "candidate_id"), ("query_id", "registry_id"), ("unique_id_l", "unique_id_r"))


def shown_side(pairs: pa.Table, prefix: str) -> pa.Table | None:
    """The records of one side, if the pairs show them, under their own column names."""
    shown = [column for column in pairs.column_names if column.startswith(prefix) and column != f"{prefix}id"]
    if not shown:
        return None
    return pairs.select(shown).rename_columns([column.removeprefix(prefix) for column in shown])


def read_pairs(
    table: pa.Table,
    registry: Registry,
    all_queries: Callable[[], Records | None],
    readings: tuple[Reading, Reading],
    name: str,
) -> tuple[np.ndarray, Records | None, Marks | None]:
    """The places to set aside while learning, with either labelled records or marks.

    Pairs of a query and a registry record are marks. Any others are grouped into people. `readings` are for
    the two sides, where the table shows them.
    """
    rows, same = read_marks(table, name)
    table = table.take(as_arrow(rows))
    left_ids, right_ids = (as_records(table[column]) for column in id_columns(table.column_names, name))
    fields = registry.fields
    right, right_places = _from_registry(registry, right_ids)
    left, left_places = _shown(table, QUERY_PREFIX, fields, readings[0], name), None
    if left is None:
        left = _from_records(all_queries(), left_ids)
    if left is not None and right is not None:
        return np.zeros((0, 2), np.int64), None, Marks(left, right, same)
    if left is None:
        left, left_places = _from_registry(registry, left_ids)
    if right is None:
        right = _shown(table, REGISTRY_PREFIX, fields, readings[1], name)
    if left is None or right is None:
        lost = left_ids if left is None else right_ids
        at = _first_lost(lost, registry, all_queries() if left is None else None)
        raise InputError(
            f"Row {rows[at] + 1:,} of {name} names a record that was not found. Give ids exactly as in the "
            "tables. Where there are queries, a query's id comes first."
        )
    sides = [b"\1" if left_places is None else b"", b""]
    keys = [
        side + key for side, ids in zip(sides, (left_ids, right_ids), strict=True) for key in ids.column(0)
    ]
    stored = [np.zeros((0, 2), np.int64), *(p for p in (left_places, right_places) if p is not None)]
    return np.concatenate(stored), _as_people(Records.concatenate([left, right]), keys, same), None


def id_columns(columns: list[str], name: str) -> list[str]:
    for names in _ID_COLUMNS:
        if all(found := [find_column(columns, wanted) for wanted in names]):
            return [column for column in found if column]
    others = [column for column in columns if column != verdict_column(columns)]
    if len(others) != 2:
        raise InputError(
            f"Cannot tell which columns of {name} hold each pair's ids; it has {listed(columns)}. "
            "Call them query_id and registry_id."
        )
    return others


def _shown(table: pa.Table, prefix: str, fields: Schema, reading: Reading, name: str) -> Records | None:
    side = shown_side(table, prefix)
    if side is None:
        return None
    return Reader(fields, side.column_names, reading, name, quiet=True, stored=False).records(side)


def _from_registry(registry: Registry, ids: Records) -> tuple[Records | None, np.ndarray | None]:
    which, places = registry.find(ID, ids)
    if len(which) < len(ids):
        return None, None
    places = places[np.argsort(which)]
    return registry.take(places), places


def _from_records(records: Records | None, ids: Records) -> Records | None:
    if records is None:
        return None
    row_of = {key: row for row, key in enumerate(records.column(ID))}
    rows = [row_of.get(key, -1) for key in ids.column(0)]
    return None if -1 in rows else records.take(rows)


def _first_lost(ids: Records, registry: Registry, queries: Records | None) -> int:
    """The position of the first id that is not in the table which holds the most of them."""
    asked = set(queries.column(ID)) if queries is not None else set()
    in_queries = np.array([key in asked for key in ids.column(0)], bool)
    in_registry = np.isin(np.arange(len(ids)), registry.find(ID, ids)[0])
    return int(np.argmin(max(in_queries, in_registry, key=np.count_nonzero)))


def _as_people(records: Records, keys: list[bytes], same: np.ndarray) -> Records:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, firsts, numbers = np.unique(np.array(keys, object), return_index=True, return_inverse=True)
    left, right = numbers.reshape(2, -1)[:, same]
    _, people = connected_components(coo_array((np.ones(len(left)), (left, right)), shape=(len(firsts),) * 2))
    entities, records = Records.from_cells([b"%d" % person for person in people], 1), records.take(firsts)
    return with_keys(records, column_of(records, ID), entities)
