"""Turns a Snapshot into a manifest and its parts, and back."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastid.store.database import InMemory, Transaction
from fastid.store.faults import FORMAT, damaged
from fastid.store.ledger import Head, Ledger, Verdicts
from fastid.store.packing import Part, StoredArrays, from_blob, map_file, pack
from fastid.store.registry import NO_FIELDS, Registry
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot, StoredModel

FILE_KIND = "segment"  # Parts of any other kind are blobs.
SEGMENTS = "segments", "roster", "labels"  # the keys of a manifest that list some


class Entry(NamedTuple):
    """Where a segment is stored."""

    arrays: Part
    removed: Part | None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Entry":
        return cls(Part(*stored["arrays"]), stored["removed"] and Part(*stored["removed"]))


class Committed(NamedTuple):
    """A snapshot, with the parts that it was read from.

    One of an older format is converted in memory. So its `model` and its `ledger` are not on disk yet.
    """

    snapshot: Snapshot
    model: Part | None
    segments: dict[Entry, Segment]
    ledger: InMemory | None = None


class Codec(NamedTuple):
    """Turns a model into bytes, and those of the named file back. It converts an index of an older format."""

    pack: Callable[[Any], bytes]
    unpack: Callable[[bytes, str], Any]
    convert: Callable[[Transaction], Committed]


class Contents(NamedTuple):
    """What a commit writes: the manifest and the new blobs. `names` lists every part in use."""

    manifest: bytes
    blobs: dict[str, bytes]
    names: set[str]


def contents_of(snapshot: Snapshot, before: Committed | None, codec: Codec) -> Contents:
    """Any segment that is not yet stored becomes a blob."""
    blobs: dict[str, bytes] = {}

    def new_blob(content: bytes, kind: str) -> Part:
        part = Part.of([content], kind)
        blobs[part.name] = content
        return part

    def new_entry(segment: Segment) -> Entry:
        arrays, rows = segment.arrays, segment.removed
        return Entry(
            arrays.part if isinstance(arrays, StoredArrays) else new_blob(b"".join(pack(arrays)), "recent"),
            new_blob(rows.astype("<u4").tobytes(), "removed") if len(rows) else None,
        )

    stored, registry = before.segments.items() if before else (), snapshot.registry
    known = {segment: entry for entry, segment in stored if isinstance(segment.arrays, StoredArrays)}
    records, roster, labels = (
        [known.get(segment) or new_entry(segment) for segment in segments]
        for segments in (
            registry.segments,
            registry.roster.segments if registry.roster else (),
            snapshot.labels,
        )
    )
    model = before.model if before and before.snapshot.learned is snapshot.learned else None
    model = model or new_blob(codec.pack(snapshot.learned), "model")
    manifest = {
        "model": model,
        "segments": [entry._asdict() for entry in records],
        "roster": [entry._asdict() for entry in roster],
        "labels": [entry._asdict() for entry in labels],
        "layouts": snapshot.layouts,
        "id": snapshot.id_column,
        "entity": snapshot.entity_column,
        "columns": snapshot.columns,
        "mapping": snapshot.mapping,
        "shards": snapshot.n_shards,
        "people": snapshot.head and snapshot.head._asdict(),
    }
    names = {part.name for parts in ([model], *records, *roster, *labels) for part in parts if part}
    return Contents(json.dumps(manifest).encode(), blobs, names)


def load(transaction: Transaction, before: Committed | None, codec: Codec) -> Committed:
    """Reads only the parts that `before` lacks."""
    try:
        manifest = json.loads(transaction.manifest())
        if transaction.format() < FORMAT:
            return codec.convert(transaction)
        return _load(transaction, manifest, before, codec)
    except (ValueError, IndexError, KeyError, TypeError):
        raise damaged(os.path.dirname(transaction.path), "its parts do not fit together") from None


def stored_arrays(transaction: Transaction, part: Part) -> StoredArrays:
    if part.name.endswith(FILE_KIND):
        return map_file(os.path.join(os.path.dirname(transaction.path), os.path.basename(part.name)), part)
    return from_blob(transaction.blob(part), part, transaction.path)


def removed_rows(transaction: Transaction, part: Part | None) -> np.ndarray:
    return np.frombuffer(transaction.blob(part) if part else b"", "<u4").astype(np.int64)


def _load(
    transaction: Transaction, manifest: dict[str, Any], before: Committed | None, codec: Codec
) -> Committed:
    known = before.segments if before else {}
    held = {entry.arrays: segment.arrays for entry, segment in known.items()}

    def new_segment(part: Part, removed: Part | None) -> Segment:
        return Segment(held.get(part) or stored_arrays(transaction, part), removed_rows(transaction, removed))

    records, roster, labels = (
        {entry: known.get(entry) or new_segment(*entry) for entry in map(Entry.from_json, manifest[key])}
        for key in SEGMENTS
    )
    model = Part(*manifest["model"])
    if before and before.model == model:
        learned, verdicts = before.snapshot.learned, before.snapshot.verdicts
    else:
        learned, verdicts = codec.unpack(transaction.blob(model), transaction.path), Verdicts()
    snapshot = snapshot_from(manifest, learned, *(list(each.values()) for each in (records, roster, labels)))
    verdicts = Ledger(transaction.tables).verdicts(verdicts)
    return Committed(replace(snapshot, verdicts=verdicts), model, records | roster | labels)


def head_in(manifest: dict[str, Any]) -> Head | None:
    return manifest["people"] and Head.from_json(manifest["people"])


def snapshot_from(manifest: dict[str, Any], learned: StoredModel, *segments: Sequence[Segment]) -> Snapshot:
    """`segments` are those of each of `SEGMENTS`."""
    records, roster, labels = segments
    return Snapshot(
        learned,
        Registry(learned.fields, records, Registry(NO_FIELDS, roster) if roster else None),
        manifest["id"],
        manifest["entity"],
        tuple(manifest["columns"]),
        tuple(map(tuple, manifest["mapping"])),
        manifest["shards"],
        head=head_in(manifest),
        labels=tuple(labels),
        layouts=manifest["layouts"],
    )
