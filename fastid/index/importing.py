"""Builds an index from an export with people, so that it gives the answers of the one that it came from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.cells import as_records
from fastid.fields.dates.kind import DateField
from fastid.fields.records import ID
from fastid.index.exporting import DECISIONS, PERSON
from fastid.index.resolving import breaking
from fastid.mapping.reader import entities_in
from fastid.model.learned import Learned
from fastid.resolve.ids import number_of, texts
from fastid.resolve.resolver import check_threshold
from fastid.resolve.updating import enrolled, head_of
from fastid.store.base import Keep
from fastid.store.ledger import ANYONE, LINK, UNLINK, Doubt, Entries, Head, Judgement, Move, Rules, Signature
from fastid.store.loading import SegmentMaker
from fastid.store.origins import Origins, origins_from
from fastid.store.raw import column_or_nulls
from fastid.store.reindexing import derived
from fastid.store.segment import SEGMENT_ROWS
from fastid.store.snapshot import Snapshot
from fastid.tables import check_unique, row_ids
from fastid.tables.arrays import as_arrow
from fastid.tables.source import Input
from fastid_ext.text.records import Records


class Export:
    """One of an earlier release says nothing of the `_index`, or of its origins."""

    def __init__(self, table: Input, title: str) -> None:
        whole = table.whole()
        self._table, self._raw = table, whole.drop_columns([title, DECISIONS])
        self._people = [cell or "" for cell in whole[title].to_pylist()]
        if "" in self._people:
            raise InputError(
                f"Row {self._people.index('') + 1:,} of {table.name} has no person id. Add it later."
            )
        self._cells: dict[int, dict[str, Any]] = {}  # those that say more than their origin
        self._index: dict[str, Any] = {}
        self._numbers = np.zeros(len(whole), np.int64)
        for row, text in enumerate(whole[DECISIONS].to_pylist()):
            with self._unaltered(row):
                cell = json.loads(text) if text else {}
                self._numbers[row], self._index = cell.pop("origin", 0), cell.pop("index", self._index)
                self._cells |= {row: cell} if cell else {}
        with self._unaltered(0):
            self._origins = origins_from(self._index.get("origins", []))
            if not np.isin(self._numbers, range(len(self._origins) or 1)).all():
                raise InputError(f"The first record of the export is not in {table.name}. Put it back.")
            wanted = (
                [self._index["id"], *(name for origin in self._origins for name in origin.columns)]
                if self._index
                else []
            )
        if lacking := [name for name in wanted if name not in whole.column_names]:
            raise InputError(
                f"{table.name} is an export, but lacks its column {lacking[0]!r}. Export it again."
            )

    @classmethod
    def of(cls, table: Input) -> Self | None:
        """None for any other table."""
        columns = table.head(SEGMENT_ROWS).column_names
        title = max((name for name in columns if name.rstrip("_") == PERSON), key=len, default=None)
        if DECISIONS not in columns or title is None:
            return None
        notice(f"Taking the people and the decisions from {title!r} and {DECISIONS!r} of {table.name}.")
        return cls(table, title)

    def usual_rows(self) -> Input:
        """The most records that can be read in one way. A model is learned from these."""
        table, index = self._table, self._index
        if not index:
            return Input(self._raw, table.reading, table.name)
        number = np.bincount(self._numbers).argmax()
        origin, keys = self._origins[number], {key: index[key] for key in ("id", "entity") if index[key]}
        rows = self._raw.select([*keys.values(), *origin.columns]).filter(as_arrow(self._numbers == number))
        order = origin.date_order or next((order for _, order in origin.orders if order), None)
        reading: Any = table.reading | keys | {"mapping": dict(origin.mapping), "date_order": order}
        return Input(rows, reading, table.name)

    def restored(self, built: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        """`built` is of the `usual_rows`."""
        if not self._people:
            return built
        snapshot, people = self._with_every_row(built, keep) if self._index else built, self._people
        ids = texts(snapshot.registry.take(places := snapshot.registry.places()), ID)
        with self._unaltered(0):
            head = Head.from_json(stored) if (stored := self._index.get("people")) else head_of(snapshot)
            ledger = _Ledger(dict(zip(ids, people, strict=True)), head)
        for row, cell in self._cells.items():
            with self._unaltered(row):
                ledger.read(ids[row], cell)
        snapshot, head = snapshot.with_roster(enrolled(snapshot.registry, places, people, keep)), ledger.head
        check_threshold(head.threshold)
        if any(head.rules) and (broken := breaking(snapshot, head.rules)):
            raise InputError(
                f"The person in row {ids.index(broken[0]) + 1:,} of {self._table.name} breaks one of its "
                "rules. Export it again."
            )
        if ledger.n_lost:
            notice(f"Leaving out {ledger.n_lost:,} decisions about records that are not in the export.")
        n_ids = max(head.n_ids, *map(number_of, {*people, *ledger.aliases}))
        ledger.entries.lead(ledger.aliases)
        return replace(snapshot, head=head._replace(n_ids=n_ids, n_people=len(set(people)))).writing(
            ledger.entries
        )

    def _with_every_row(self, built: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        """Each is read as it was in the index."""
        index, raw, name = self._index, self._raw, self._table.name
        check_unique(ids := row_ids(raw, index["id"], name=name), name=name)
        with self._unaltered(0):
            fields = built.learned.fields.with_fields(
                field.in_order(index["orders"].get(field.name, field.order))
                if isinstance(field, DateField)
                else field
                for field in built.learned.fields
            )
            snapshot = replace(
                built,
                learned=built.learned.with_fields(fields),
                entity_column=index["entity"],
                columns=tuple(raw.column_names),
                mapping=tuple(map(tuple, index["mapping"])),
                layouts=dict(index["layouts"]),
            )
        keys = Records.from_columns([as_records(ids), entities_in(column_or_nulls(raw, index["entity"]))])
        used, numbers = np.unique(self._numbers, return_inverse=True)
        origins = Origins([self._origins[number] for number in used], numbers, np.arange(len(raw)))
        return snapshot.with_segments(
            SegmentMaker.of(snapshot.learned, keep).segments(derived(raw, origins, keys, fields))
        )

    @contextmanager
    def _unaltered(self, row: int) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
            raise InputError(
                f"Column {DECISIONS!r} of {self._table.name} is altered in row {row + 1:,}, or contradicts "
                "the person ids. Export the index again, and change people with link and unlink."
            ) from None


class _Ledger:
    """What the cells of decisions make. Its events follow those of the index that was exported."""

    def __init__(self, people: dict[str, str], head: Head) -> None:
        self._people, self.entries, self.head = people, Entries(), head
        self.n_lost, self.aliases = 0, dict[str, str]()
        self.entries.gaps({ANYONE: head.n_events} if head.n_events else {})

    def read(self, record: str, cell: dict[str, Any]) -> None:
        people = self._people
        if "rules" in cell:
            self.head = self.head._replace(rules=Rules.from_json(cell["rules"]))
        for former in cell.get("former_ids", ()):
            self.aliases[str(former)] = people[record]
        self.entries.judge(
            Judgement(bytes.fromhex(m["query"]), record, m["same"]) for m in cell.get("marks", ())
        )
        doubts = [doubt for doubt in cell.get("doubts", ()) if doubt["id"] in people]
        self.entries.doubt([], [Doubt(record, doubt["id"], float(doubt["probability"])) for doubt in doubts])
        for decision in cell.get("decisions", ()):
            if (other := decision["id"]) not in people:
                self.n_lost += 1
                continue
            if (same := decision["same"]) is not (people[record] == people[other]) or record == other:
                raise ValueError
            self.head = self.head._replace(n_events=(event := self.head.n_events + 1))
            by, note, time = (
                None if decision[key] is None else str(decision[key]) for key in ("by", "note", "time")
            )
            self.entries.sign(Signature(event, time or self.entries.time, by, note, None, None))
            self.entries.judge([Judgement(record, other, same, event)], by, time)
            action, pairs = LINK if same else UNLINK, ((record, other), (other, record))
            self.entries.moves([Move(event, a, action, people[a], people[a], b, None) for a, b in pairs])
