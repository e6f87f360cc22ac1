"""Carries people and decisions out of an index in two columns of its export, and into a new one."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.records import ID
from fastid.index.resolving import breaking
from fastid.resolve.ids import find_records, number_of, people_of, tag_from, texts
from fastid.resolve.resolver import SAFE, check_threshold
from fastid.resolve.updating import enrolled
from fastid.store.base import Keep, Store
from fastid.store.export import export_batches
from fastid.store.ledger import LINK, UNLINK, Doubt, Entries, Head, Judgement, Move, Rules, Signature
from fastid.store.origins import unused_name
from fastid.store.segment import SEGMENT_ROWS
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import text_column
from fastid.tables.source import Input

PERSON, DECISIONS = "person_id", "person_decisions"


def export_with_people(store: Store) -> Iterator[pa.Table]:
    """Each record's person, and as JSON what the ledger holds in force about it."""
    notes: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    formers: dict[str, list[str]] = defaultdict(list)
    with store.reading() as (snapshot, ledger):
        for record, other, same, event, _ in ledger.judgements():
            time, by, note = ledger.signature_of(event)[1:4] if event else (None, None, None)
            notes[record]["decisions"].append(
                {"id": other, "same": same, "time": time, "by": by, "note": note}
            )
        for record, other, chance in ledger.doubts():
            notes[record]["doubts"].append({"id": other, "probability": chance})
        for former, person in ledger.aliases().items():
            formers[person].append(former)
    head = snapshot.head
    rules: dict[str, Any] = {"rules": head.rules} if head and any(head.rules) else {}
    rules |= {"threshold": head.threshold} if head and head.threshold != SAFE else {}
    title = unused_name(PERSON, snapshot.columns)
    for table in export_batches(snapshot):
        ids = table[snapshot.id_column].to_pylist()
        people, cells = people_of(snapshot.registry.take(find_records(snapshot, ids))), []
        for key, person in zip(ids, people, strict=True):
            found = {**notes.get(key, {}), **rules} | (
                {"former_ids": formers.pop(person)} if person in formers else {}
            )
            cells.append(json.dumps(found, ensure_ascii=False) if found else "")
            rules = {}
        yield table.append_column(title, text_column(people)).append_column(DECISIONS, text_column(cells))


def without_people(table: Input) -> tuple[Input, pa.Table | None]:
    """The records alone, and the two columns if the table is such an export."""
    columns = table.head(SEGMENT_ROWS).column_names
    titles = [name for name in columns if name.rstrip("_") == PERSON]
    if DECISIONS not in columns or not titles:
        return table, None
    whole, ours = table.whole(), [max(titles, key=len), DECISIONS]
    notice(f"Taking the people and the decisions from {ours[0]!r} and {DECISIONS!r} of {table.name}.")
    return Input(whole.drop_columns(ours), table.reading, table.name), whole.select(ours)


def with_people(snapshot: Snapshot, keep: Keep, columns: pa.Table, name: str) -> Snapshot:
    """`snapshot` was just built, so its records are in the order of the columns."""
    if not len(columns):
        return snapshot
    people = [cell or "" for cell in columns[0].to_pylist()]
    if "" in people:
        raise InputError(f"Row {people.index('') + 1:,} of {name} has no person id. Add it later.")
    ids = texts(snapshot.registry.take(places := snapshot.registry.places()), ID)
    snapshot = snapshot.with_roster(enrolled(snapshot.registry, places, people, keep))
    restored = _Restored(dict(zip(ids, people, strict=True)))
    for row, cell in enumerate(columns[1].to_pylist()):
        try:
            restored.read(ids[row], json.loads(cell) if cell else {})
        except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError):
            raise InputError(
                f"Column {DECISIONS!r} of {name} is altered in row {row + 1:,}, or contradicts the person "
                "ids. Export the index again, and change people with link and unlink."
            ) from None
    if any(restored.rules) and (broken := breaking(snapshot, restored.rules)):
        row = ids.index(broken[0])
        raise InputError(f"The person in row {row + 1:,} of {name} breaks one of its rules. Export it again.")
    if restored.n_lost:
        notice(f"Leaving out {restored.n_lost:,} decisions about records that {name} does not hold.")
    n_ids = max(0, *map(number_of, {*people, *restored.aliases}))
    # With another tag, the id of a person who was removed before the export cannot come again.
    tag = tag_from(" ".join(people[-1000:]).encode())
    head = Head(tag, restored.n_events, n_ids, len(set(people)), restored.rules, restored.threshold, len(ids))
    restored.entries.lead(restored.aliases)
    return replace(snapshot, head=head).writing(restored.entries)


class _Restored:
    """The ledger that the cells of decisions make."""

    def __init__(self, people: dict[str, str]) -> None:
        self._people, self.entries, self.rules = people, Entries(), Rules()
        self.threshold = SAFE
        self.n_events, self.n_lost, self.aliases = 0, 0, dict[str, str]()

    def read(self, record: str, cell: dict[str, Any]) -> None:
        people = self._people
        if "rules" in cell:
            self.rules = Rules.from_json(cell["rules"])
        if "threshold" in cell:
            check_threshold(cell["threshold"])
            self.threshold = float(cell["threshold"])
        for former in cell.get("former_ids", ()):
            self.aliases[str(former)] = people[record]
        doubts = [doubt for doubt in cell.get("doubts", ()) if doubt["id"] in people]
        self.entries.doubt([], [Doubt(record, doubt["id"], float(doubt["probability"])) for doubt in doubts])
        for decision in cell.get("decisions", ()):
            if (other := decision["id"]) not in people:
                self.n_lost += 1
                continue
            if (same := decision["same"]) is not (people[record] == people[other]) or record == other:
                raise ValueError
            self.n_events = event = self.n_events + 1
            by, note, time = (decision[key] and str(decision[key]) for key in ("by", "note", "time"))
            self.entries.sign(Signature(event, time or self.entries.time, by, note, None, None))
            self.entries.judge([Judgement(record, other, same, event)], by, time)
            action, pairs = LINK if same else UNLINK, ((record, other), (other, record))
            self.entries.moves([Move(event, a, action, people[a], people[a], b, None) for a, b in pairs])
