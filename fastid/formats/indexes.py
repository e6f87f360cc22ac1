"""Converts an index of format 1 or 2 as it opens.

Only its raw records, their ids, people and origins, and its ledger are read. All else is derived again, in
memory, so that a reader need not be able to write. The next change commits the result.
"""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fastid.events import notice
from fastid.fields.records import ENTITY, ID
from fastid.mapping.reader import entities_in
from fastid.model.learned import Learned
from fastid.store import roster
from fastid.store.base import in_memory
from fastid.store.database import InMemory, Transaction
from fastid.store.ledger import Doubt, Entries, Head, Judgement, Ledger, Rules, Verdicts
from fastid.store.loading import SegmentMaker
from fastid.store.manifest import Committed, Entry, removed_rows, stored_arrays
from fastid.store.origins import Origins
from fastid.store.packing import Part, dictionary_column
from fastid.store.raw import column_or_nulls
from fastid.store.registry import Registry
from fastid.store.reindexing import derived
from fastid.store.sealing import Tables, Write
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import as_arrow
from fastid_ext.text.records import Records

_THRESHOLD = 0.5  # at which their records joined
_DECISIONS = (
    "SELECT record, other, same, event, actor, time, NULL FROM decisions LEFT JOIN commits ON first = event "
    "ORDER BY event"
)


def converted(transaction: Transaction, unpack_model: Callable[[bytes, str], Learned]) -> Committed:
    manifest = json.loads(transaction.manifest())
    learned = unpack_model(transaction.blob(Part(*manifest["model"])), transaction.path)
    segments, people, n_read = {}, None, 0
    for entry in map(Entry.from_json, manifest["segments"]):
        (arrays := stored_arrays(transaction, entry.arrays)).verify()
        live = np.delete(np.arange(len(arrays["codes"])), removed_rows(transaction, entry.removed))
        raw, (ids, held) = _raw(arrays, live), (dictionary_column(arrays, at, live) for at in (ID, ENTITY))
        # These segments held a record's person in place of the entity that it was given.
        entities = entities_in(column_or_nulls(raw, manifest["entity"])) if manifest.get("ledger") else held
        moved = np.flatnonzero(list(map(bytes.__ne__, held.column(0), entities.column(0))))
        people = roster.with_people(people, ids.take(moved), held.take(moved), in_memory)
        arrivals = np.arange(n_read, n_read := n_read + len(arrays["codes"]))
        origins = Origins.of({**arrays, "origins.arrivals": arrivals}, live)
        rows = derived(raw, origins, Records.from_columns([ids, entities]), learned.fields)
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
    with (copy := InMemory()).transaction() as draft:
        draft.tables.write(snapshot.entries)
        verdicts = Ledger(draft.tables).verdicts(Verdicts())
    notice(
        f"{os.path.dirname(transaction.path)} was written by an older fastid, so it was indexed again in "
        "memory. To save that work, run 'fastid compact'."
    )
    return Committed(replace(snapshot, verdicts=verdicts), None, segments, copy)


def _raw(arrays: Mapping[str, np.ndarray], rows: np.ndarray) -> pa.Table:
    """They were kept in Arrow's streams."""
    blocks = (pa.py_buffer(arrays["given.data"][a:b]) for a, b in pairwise(arrays["given.offsets"]))
    return pa.concat_tables(pa.ipc.open_stream(block).read_all() for block in blocks).take(as_arrow(rows))


def _head(old: dict[str, Any] | None, n_records: int) -> Head | None:
    if old is None:
        return None
    counts = old["n_events"], old["n_ids"], old["n_people"]
    return Head(old["tag"], *counts, Rules.from_json(old["rules"]), _THRESHOLD, n_records)


def _new_ledger(transaction: Transaction, manifest: dict[str, Any], registry: Registry) -> list[Write]:
    """Its rows had no seals. Decisions had a table of their own, and a review file's marks a blob."""
    entries = Entries()
    if manifest.get("ledger"):
        for table in ("commits", "moves", "aliases"):
            entries.put(table, transaction.select(f"SELECT * FROM {table}", []))
        entries.put("judgements", transaction.select(_DECISIONS, []))
        entries.doubt([], _open_doubts(transaction, registry))
    if manifest.get("marks"):
        marks = json.loads(transaction.blob(Part(*manifest["marks"])))
        entries.judge(
            Judgement(bytes.fromhex(query), *said) for query in marks for said in marks[query].items()
        )
    return [Tables.create, *entries]


def _open_doubts(transaction: Transaction, registry: Registry) -> list[Doubt]:
    """The doubts stayed in their table once they had been decided, or repeated."""

    def people_in(pair: tuple[str, ...]) -> frozenset[tuple[bytes, bytes]]:
        records = registry.take(registry.find(ID, Records.from_cells([key.encode() for key in pair], 1))[1])
        keys = zip(records.column(ID), records.column(ENTITY), strict=True)
        return frozenset((person, b"" if person else key) for key, person in keys)

    seen, found = set(map(people_in, transaction.select("SELECT record, other FROM decisions", []))), []
    for doubt in transaction.select(
        "SELECT * FROM doubts ORDER BY probability DESC, record DESC, other DESC", []
    ):
        if len(people := people_in(doubt[:2])) == 2 and people not in seen:
            found.append(Doubt(*doubt))
        seen.add(people)
    return found
