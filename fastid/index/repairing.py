"""Makes a damaged index whole from what remains of it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastid.errors import StoreError
from fastid.events import progress
from fastid.fields.cells import as_records
from fastid.fields.records import ENTITY, ID, column_of
from fastid.index.kept_labels import label_segment, reading_of
from fastid.index.loading import CODEC
from fastid.mapping.reader import entities_in
from fastid.model.learned import Learned
from fastid.resolve.ids import people_of, texts
from fastid.resolve.updating import enrolled
from fastid.store import ledger, merging
from fastid.store.base import Keep
from fastid.store.database import InMemory
from fastid.store.export import in_order
from fastid.store.folder import FolderStore
from fastid.store.ledger import ANYONE, Entries, Move, Signature
from fastid.store.loading import SegmentMaker
from fastid.store.manifest import FILE_KIND, Entry, snapshot_from
from fastid.store.mending import whole_parts
from fastid.store.origins import Origins
from fastid.store.packing import Part, dictionary_column
from fastid.store.raw import column_or_nulls, unpack_raw
from fastid.store.reindexing import derived
from fastid.store.salvage import Remains, remains_of
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records

Arrays = dict[str, np.ndarray]


@dataclass
class Repair:
    """Whether the index was damaged, the ids of the records that are lost, and every loss in words."""

    was_damaged: bool = False
    lost_records: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)


def repair(store: FolderStore, learned: Learned | None) -> Repair:
    """`learned` serves if the index's own model is lost."""
    report = Repair()

    def salvage(keep: Keep) -> tuple[Snapshot[Learned], InMemory]:
        report.was_damaged, remains = True, remains_of(store.path)
        return _Salvage(store.path, remains, report).snapshot(learned, keep), InMemory()

    store.repair(salvage)
    return report


class _Salvage:
    def __init__(self, folder: str, remains: Remains, report: Repair) -> None:
        if remains.manifest is None or "roster" not in remains.manifest:
            cause = "is of an older format" if remains.manifest else "has lost the list of its parts"
            raise StoreError(f"{folder} {cause}, so it cannot be repaired. Restore a backup.")
        self._folder, self._remains, self._manifest = folder, remains, remains.manifest
        self._report, self._lose, self._named = report, report.losses.append, set[str]()
        self._last = {move.record: move for move in sorted(map(Move._make, remains.whole["moves"]))}

    def snapshot(self, learned: Learned | None, keep: Keep) -> Snapshot[Learned]:
        if packed := self._remains.blob(Part(*self._manifest["model"])):
            learned = CODEC.unpack(packed, self._folder)
        elif learned is None:
            raise StoreError(f"The model of {self._folder} is lost. Pass a saved one with model= (--model).")
        else:
            self._lose("The index's model. The one given takes its place.")
        maker, entries = SegmentMaker.of(learned, keep, None, self._manifest["shards"]), self._entries
        segments = [segment for entry in entries("segments") if (segment := self._records(entry, maker))]
        if not segments:
            raise StoreError(f"No record of {self._folder} is whole. Restore a backup.")
        labels = [segment for entry in entries("labels") if (segment := self._labels(entry))]
        snapshot = snapshot_from(self._manifest, learned, segments, (), labels)
        snapshot = self._with_people(_without_older_copies(snapshot), keep)
        return snapshot.with_segments(merging.fewest(snapshot.registry.segments, maker))

    def _entries(self, key: str) -> list[Entry]:
        return list(map(Entry.from_json, self._manifest[key]))

    def _read(self, entry: Entry) -> tuple[Arrays, np.ndarray, np.ndarray | None]:
        """The whole arrays, the rows whose raw records are lost, and the removed ones if they are known."""
        progress("Repairing")
        content = b""
        if entry.arrays.name.endswith(FILE_KIND):
            with suppress(FileNotFoundError):
                content = Path(self._folder, entry.arrays.name).read_bytes()
        else:
            fitting = (blob for blob in self._remains.blobs if len(blob) == entry.arrays.size)
            content = self._remains.blob(entry.arrays) or next(fitting, b"")
        arrays, lost = whole_parts(content, entry.arrays) or ({}, np.zeros(0, bool))
        removed = self._remains.blob(entry.removed) if entry.removed else b""
        return arrays, lost, None if removed is None else np.frombuffer(removed, "<u4").astype(np.int64)

    def _records(self, entry: Entry, maker: SegmentMaker) -> Segment | None:
        arrays, lost, removed = self._read(entry)
        arrays.setdefault("origins.arrivals", np.arange(len(lost)))
        live = np.setdiff1d(np.arange(len(lost)), np.zeros(0, int) if removed is None else removed)
        try:
            rows = live[~lost[live]]
            raw, origins = unpack_raw(arrays, rows), Origins.of(arrays, rows)
        except (KeyError, StoreError):
            raw, rows = None, live[:0]
        if not len(lost):
            self._lose(f"Every record in {entry.arrays.name}.")
        elif len(missing := np.setdiff1d(live, rows)):
            try:
                self._named.update(texts(dictionary_column(arrays, ID, missing), 0))
            except KeyError:
                self._lose(f"{len(missing):,} records in {entry.arrays.name}, with their ids.")
        if raw is None:
            return None
        ids = as_records(raw[self._manifest["id"]])
        keys = Records.from_columns([ids, entities_in(column_or_nulls(raw, self._manifest["entity"]))])
        segment = maker.make(derived(raw, origins, keys, maker.fields))
        if removed is not None:
            return segment
        self._lose("A list of removed records. Those that the history does not show as removed are back.")
        is_gone = [key in self._last and self._last[key].person is None for key in texts(ids, 0)]
        return segment.without(np.flatnonzero(is_gone))

    def _labels(self, entry: Entry) -> Segment | None:
        arrays, lost, _ = self._read(entry)
        with suppress(KeyError, StoreError):
            if not lost.any():
                return label_segment(unpack_raw(arrays, np.arange(len(lost))), reading_of(arrays))
        self._lose("A table of labels. Pass it to the next retrain.")
        return None

    def _roster(self, ids: list[str]) -> dict[str, str]:
        """The history says whose each record is, but for the people that a build took from an export."""
        people = {key: move.person for key, move in self._last.items() if move.person}
        for entry in self._entries("roster"):
            arrays, lost, removed = self._read(entry)
            try:
                rows = np.setdiff1d(np.arange(len(lost)), np.zeros(0, int) if removed is None else removed)
                found = zip(
                    *(texts(dictionary_column(arrays, at, rows), 0) for at in (ID, ENTITY)), strict=True
                )
                people |= {
                    key: person for key, person in found if removed is not None or key not in self._last
                }
            except KeyError:
                if not self._last.keys() >= set(ids):
                    self._lose("Part of the roster. A record with no history may now be a person of its own.")
        return people

    def _with_people(self, snapshot: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        records = snapshot.registry.take(places := snapshot.registry.places())
        held = self._roster(ids := texts(records, ID))
        stored, people = set(ids), list(map(held.get, ids, people_of(records)))
        # With part of the history lost, it may not show a removal.
        expected = self._named if self._remains.n_lost("moves") and not self._named else {*self._named, *held}
        self._report.lost_records = lost = sorted(expected - stored)
        if lost:
            self._lose(f"{len(lost):,} records. Send them again from their source.")
        entries, head = self._ledger(stored, set(people)), snapshot.head
        if self._report.losses:  # Readers of the feed must look at everyone again.
            first = head.n_events + 1 if head else 0
            entries.gaps({ANYONE: first + len(lost) if head else 0})
            if head:
                entries.sign(Signature(first, entries.time, None, "Lost to damage", None, None))
                gone = enumerate(lost, first)
                entries.moves(
                    [Move(n, key, ledger.REMOVED, None, held.get(key), None, None) for n, key in gone]
                )
                head = head._replace(n_events=first + len(lost), n_people=len(set(people)))
        roster = enrolled(snapshot.registry, places, people, keep) if head else None
        return replace(snapshot, head=head).with_roster(roster).writing(entries)

    def _ledger(self, records: set[str], people: set[str]) -> Entries:
        remains, entries = self._remains, Entries()
        whole: dict[str, Any] = dict(remains.whole)
        judgements = [row[:-1] for row in sorted(whole["judgements"], key=lambda row: row[-1])]
        whole["judgements"] = [
            row for row in judgements if {key for key in row[:2] if type(key) is str} <= records
        ]
        whole["doubts"] = [row for row in whole["doubts"] if set(row[:2]) <= records]
        whole["aliases"] = [row for row in whole["aliases"] if row[1] in people]
        # Events whose commit is lost must not be taken for those of the one before.
        firsts = {row[0] for row in remains.broken["commits"] if type(row[0]) is int}
        unsigned = firsts.intersection(row[0] for row in whole["moves"]) - {
            row[0] for row in whole["commits"]
        }
        whole["commits"] = [
            *whole["commits"],
            *(Signature(first, "", None, None, None, None) for first in unsigned),
        ]
        for table, loss in _LOSSES.items():
            entries.put(table, whole[table])
            if n_lost := remains.n_lost(table):
                self._lose(loss.format(f"{n_lost:,}"))
        kept = {row[3] for row in whole["judgements"]}
        made = {row[3]: row[:2] for row in judgements if row[3] and not row[6]}
        if remains.n_lost("judgements"):
            acts = (
                move for move in map(Move._make, whole["moves"]) if move.action in _DECISIONS and move.other
            )
            made |= {m.event: (m.record, m.other) for m in acts if {m.record, m.other} <= records}
        for event in sorted(made.keys() - kept):
            self._lose(
                "The decision of event {}, on {!r} and {!r}. Make it again.".format(event, *made[event])
            )
        if remains.n_lost("judgements") > len(made.keys() - kept):  # A split is several, so one may be lost.
            splits = {move.event for move in map(Move._make, whole["moves"]) if move.action == ledger.SPLIT}
            for event in sorted(splits & kept):
                self._lose(f"Perhaps a part of the decision of event {event}, a split. Make it again.")
        return entries


_DECISIONS = ledger.LINK, ledger.UNLINK, ledger.SPLIT
_LOSSES = {
    "commits": "The time, clerk and note of {} changes.",
    "moves": "{} rows of the history.",
    "judgements": "{} decisions or marks.",
    "aliases": "{} ids of merged people, which no longer lead to them.",
    "doubts": "{} pairs that waited for a clerk. To find them again, run 'fastid resolve' with no table.",
    "gaps": "{} rows of the feed.",
}


def _without_older_copies(snapshot: Snapshot[Learned]) -> Snapshot[Learned]:
    """They are back if a list of removed rows was lost."""
    registry = snapshot.registry
    places = in_order(registry)
    latest = {key: row for row, key in enumerate(column_of(registry.take(places), ID).column(0))}
    return replace(snapshot, registry=registry.without(np.delete(places, list(latest.values()), axis=0)))
