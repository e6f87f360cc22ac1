"""Converts an index of format 1 or 2 as it opens.

Only its raw records, their ids, people and origins, and its ledger are read. All else is derived again, in
memory, so that a reader need not be able to write. The next change commits the result.
"""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastid.events import notice
from fastid.fields.records import ENTITY, ID
from fastid.mapping.reader import entities_in
from fastid.model.learned import Learned
from fastid.store import ledger, roster
from fastid.store.base import in_memory
from fastid.store.database import InMemory, Transaction
from fastid.store.ledger import Doubt, Entries, Head, Judgement, Ledger, Rules, Verdicts, Write
from fastid.store.loading import SegmentMaker
from fastid.store.manifest import Committed, Entry, removed_rows, stored_arrays
from fastid.store.origins import Origins
from fastid.store.packing import Part
from fastid.store.raw import column_or_nulls, unpack_raw
from fastid.store.registry import Registry
from fastid.store.reindexing import derived
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records

_THRESHOLD = 0.5  # at which their records joined
_DECISIONS: list[Write] = [
    (
        "INSERT INTO judgements (a, b, same, event, actor, made) SELECT record, other, same, event, actor, "
        "time FROM decisions LEFT JOIN commits ON first = event ORDER BY event",
        None,
    ),
    ("DROP TABLE decisions", None),
]


def converted(transaction: Transaction, unpack_model: Callable[[bytes, str], Learned]) -> Committed:
    manifest = json.loads(transaction.manifest())
    learned = unpack_model(transaction.blob(Part(*manifest["model"])), transaction.path)
    segments, people = {}, None
    for entry in map(Entry.from_json, manifest["segments"]):
        (arrays := stored_arrays(transaction, entry.arrays)).verify()
        live = np.delete(np.arange(len(arrays["codes"])), removed_rows(transaction, entry.removed))
        raw, ids, held = unpack_raw(arrays, live), _column(arrays, ID, live), _column(arrays, ENTITY, live)
        # These segments held a record's person in place of the entity that it was given.
        entities = entities_in(column_or_nulls(raw, manifest["entity"])) if manifest.get("ledger") else held
        moved = np.flatnonzero(list(map(bytes.__ne__, held.column(0), entities.column(0))))
        people = roster.with_people(people, ids.take(moved), held.take(moved), in_memory)
        rows = derived(raw, Origins.of(arrays, live), Records.from_columns([ids, entities]), learned.fields)
        shard = int(arrays["shard"][0]) if "shard" in arrays else None
        segments[entry] = SegmentMaker.of(learned, in_memory).make(rows, shard)
    registry = Registry(learned.fields, list(segments.values()), people)
    snapshot = Snapshot(
        learned,
        registry,
        manifest["id"],
        manifest["entity"],
        tuple(manifest["columns"]),
        tuple(map(tuple, manifest["mapping"])),
        manifest["shards"],
        head=_head(manifest.get("ledger"), registry.n_records),
        entries=tuple(_new_ledger(transaction, manifest, registry)),
    )
    with (copy := InMemory(transaction.content())).transaction() as draft:
        draft.write(snapshot.entries)
        verdicts = Ledger(draft.select).verdicts(Verdicts())
    notice(
        f"{os.path.dirname(transaction.path)} was written by an older fastid, so it was indexed again in "
        "memory. To save that work, run 'fastid compact'."
    )
    return Committed(replace(snapshot, verdicts=verdicts), None, segments, copy)


def _column(arrays: Mapping[str, np.ndarray], column: int, rows: np.ndarray) -> Records:
    at = arrays["codes"].shape[1] + column
    values = Records(arrays[f"{at}.offsets"].astype(np.int64), arrays[f"{at}.data"], 1)
    return values.take(arrays["codes"][rows, at].astype(np.int64))


def _head(old: dict[str, Any] | None, n_records: int) -> Head | None:
    if old is None:
        return None
    counts = old["n_events"], old["n_ids"], old["n_people"]
    return Head(old["tag"], *counts, Rules.from_json(old["rules"]), _THRESHOLD, n_records)


def _new_ledger(transaction: Transaction, manifest: dict[str, Any], registry: Registry) -> list[Write]:
    """A clerk's decisions had a table of their own, and the marks of a review file a blob."""
    entries = Entries()
    if manifest.get("ledger"):
        entries += _DECISIONS
        entries.doubt(_settled(transaction, registry), [])
    if manifest.get("marks"):
        marks = json.loads(transaction.blob(Part(*manifest["marks"])))
        entries.judge(
            Judgement(bytes.fromhex(query), *said) for query in marks for said in marks[query].items()
        )
    return [*ledger.CREATION, *entries]


def _settled(transaction: Transaction, registry: Registry) -> list[Doubt]:
    """The doubts stayed in their table once they had been decided, or repeated."""

    def people_in(pair: tuple[str, ...]) -> frozenset[tuple[bytes, bytes]]:
        records = registry.take(registry.find(ID, Records.from_cells([key.encode() for key in pair], 1))[1])
        keys = zip(records.column(ID), records.column(ENTITY), strict=True)
        return frozenset((person, b"" if person else key) for key, person in keys)

    seen, settled = set(map(people_in, transaction.select("SELECT record, other FROM decisions", []))), []
    for doubt in Ledger(transaction.select).doubts():
        if len(people := people_in(doubt[:2])) < 2 or people in seen:
            settled.append(doubt)
        seen.add(people)
    return settled
