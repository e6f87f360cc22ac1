"""Turns a Snapshot into a manifest and its parts, and back."""

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastid.store.database import Transaction
from fastid.store.faults import damaged
from fastid.store.ledger import Head
from fastid.store.packing import Part, StoredArrays, from_blob, map_file, pack
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot

FILE_KIND = "segment"  # Parts of any other kind are blobs.


class Codec(NamedTuple):
    """Turns a model into bytes, and those of the named file back."""

    pack: Callable[[Any], bytes]
    unpack: Callable[[bytes, str], Any]


class Entry(NamedTuple):
    """Where a segment is stored."""

    arrays: Part
    removed: Part | None


class Committed(NamedTuple):
    """A snapshot, with the parts that it was read from."""

    snapshot: Snapshot
    model: Part
    segments: dict[Entry, Segment]
    verdicts: Part | None


class Commit(NamedTuple):
    """What a commit writes: the manifest and the new blobs. `names` lists every part in use."""

    manifest: bytes
    blobs: dict[str, bytes]
    names: set[str]


def commit_for(snapshot: Snapshot, before: Committed | None, codec: Codec) -> Commit:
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

    stored = before.segments.items() if before else ()
    known = {segment: entry for entry, segment in stored if isinstance(segment.arrays, StoredArrays)}
    entries = [known.get(segment) or new_entry(segment) for segment in snapshot.registry.segments]
    if before and before.snapshot.learned is snapshot.learned:
        model = before.model
    else:
        model = new_blob(codec.pack(snapshot.learned), "model")
    if before and before.snapshot.verdicts is snapshot.verdicts:
        verdicts = before.verdicts
    else:
        verdicts = new_blob(json.dumps(snapshot.verdicts).encode(), "marks") if snapshot.verdicts else None
    manifest = {
        "model": model,
        "segments": [entry._asdict() for entry in entries],
        "id": snapshot.id_column,
        "entity": snapshot.entity_column,
        "columns": snapshot.columns,
        "mapping": snapshot.mapping,
        "shards": snapshot.n_shards,
        "marks": verdicts,
        "ledger": snapshot.head and snapshot.head._asdict(),
    }
    names = {part.name for parts in ((model, verdicts), *entries) for part in parts if part}
    return Commit(json.dumps(manifest).encode(), blobs, names)


def load(transaction: Transaction, before: Committed | None, codec: Codec) -> Committed:
    """Reads only the parts that `before` lacks."""
    try:
        return _load(transaction, before, codec)
    except (ValueError, IndexError, KeyError, TypeError):
        raise damaged(os.path.dirname(transaction.path), "its parts do not fit together") from None


def _load(transaction: Transaction, before: Committed | None, codec: Codec) -> Committed:
    manifest, folder = json.loads(transaction.manifest()), os.path.dirname(transaction.path)
    known = before.segments if before else {}
    held = {entry.arrays: segment.arrays for entry, segment in known.items()}

    def new_segment(part: Part, removed: Part | None) -> Segment:
        if part in held:
            arrays = held[part]
        elif part.name.endswith(FILE_KIND):
            arrays = map_file(os.path.join(folder, os.path.basename(part.name)), part)
        else:
            arrays = from_blob(transaction.blob(part), part, transaction.path)
        rows = np.frombuffer(transaction.blob(removed), "<u4").astype(np.int64) if removed else None
        return Segment(arrays, rows)

    entries = [Entry(Part(*s["arrays"]), s["removed"] and Part(*s["removed"])) for s in manifest["segments"]]
    segments = {entry: known.get(entry) or new_segment(*entry) for entry in entries}
    model = Part(*manifest["model"])
    if before and before.model == model:
        learned = before.snapshot.learned
    else:
        learned = codec.unpack(transaction.blob(model), transaction.path)
    marks = Part(*manifest["marks"]) if manifest.get("marks") else None
    if before and before.verdicts == marks:
        verdicts = before.snapshot.verdicts
    else:
        verdicts = json.loads(transaction.blob(marks)) if marks else {}
    snapshot = Snapshot(
        learned,
        Registry(learned.fields, list(segments.values())),
        manifest["id"],
        manifest["entity"],
        tuple(manifest["columns"]),
        tuple(map(tuple, manifest["mapping"])),
        manifest["shards"],
        verdicts,
        Head.from_json(manifest["ledger"]) if manifest.get("ledger") else None,
    )
    return Committed(snapshot, model, segments, marks)
