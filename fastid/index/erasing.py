"""Takes removed people out of all that an index holds beside its records."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.records import ENTITY, ID, with_keys
from fastid.fields.schema import Schema
from fastid.index.kept_labels import label_segment, labels_in, reading_of
from fastid.mapping.reader import Reader, entities_in, key_columns
from fastid.model.learned import Learned
from fastid.resolve.groups import first_equal, numbered
from fastid.resolve.ids import number_of, people_of, places_of, texts
from fastid.resolve.strangers import are_strangers
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.store import changes
from fastid.store.base import Keep, Store
from fastid.store.ledger import ANYONE, Entries, Ledger, Move
from fastid.store.registry import Registry
from fastid.store.segment import SEGMENT_ROWS, Segment
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import as_arrow
from fastid.tables.source import Input
from fastid.training.pairfile import QUERY_PREFIX, REGISTRY_PREFIX, id_columns, shown_side
from fastid_ext.text.records import Records

ERASED = "erased"  # stands in the history for a person's id

_MOST_LOOK_ALIKES = 256  # of one record, among the labels
_CODE = re.compile(r"(?=.*[\d@]).{5,}")  # What a column that is no field holds may be an id.

_searchable: WeakKeyDictionary[Segment, tuple[Schema, Input, list[Registry]]] = WeakKeyDictionary()


def forgetting(
    store: Store, before: Snapshot[Learned], after: Snapshot[Learned], places: np.ndarray
) -> Snapshot[Learned]:
    """`after`, without the labels and notes of the records that it lacks, which lay at `places` of `before`.

    Their values are needed for this, and a compaction may come too late to see those.
    """
    if not len(places):
        return after
    with store.reading() as (_, book):
        notes = book.notes()
    gone, entries = before.registry.take(places, as_given=True), Entries()
    if notes:
        entries.erase_notes(_naming(notes, set(_own_values(before, after.registry, places, gone))))
    labels = tuple(kept for each in after.labels if (kept := _labels_without(after, each, gone)))
    return replace(after, labels=labels).writing(entries)


def compact(store: Store) -> None:
    def edit(snapshot: Snapshot[Learned], keep: Keep) -> Snapshot[Learned]:
        with store.reading() as (_, book):
            entries = _scrubbing(book, snapshot.registry)
        return changes.compacted(snapshot, keep).writing(entries)

    store.change(edit, erase=True)


def _scrubbing(book: Ledger, registry: Registry) -> Entries:
    """Erases the ids of removed records, and those that the user gave to people who are gone.

    The feed gets a gap under each id that such a record had, which tells its readers what to forget.
    """
    removals = {move.record: move.event for move in book.removals()}
    moves = {move[:2]: move for move in book.moves_of(list(removals)) if move.event <= removals[move.record]}
    gaps, entries = dict(book.gaps_after(0)), Entries()
    for move in moves.values():
        for person in {move.person, move.former} - {None, ERASED}:
            gaps[str(person)] = max(gaps.get(str(person), 0), removals[move.record])
    # An id that fastid counted up says nothing of anyone. A hash of a record's id does.
    telling = [key for key in {*gaps, *book.given_ids()} - {ANYONE, ERASED} if number_of(key) <= 0]
    dead = (
        set(telling)
        - set(people_of(registry.take(places_of(registry, telling))))
        - set(book.aliases(telling))
    )
    naming = [move for move in book.moves_beside(list(removals)) if move.event <= removals[str(move.other)]]
    others = {move[:2]: move for move in (*naming, *book.moves_naming(dead)) if move[:2] not in moves}
    blind = [gaps.pop(key, 0) for key in dead]
    blind += [move.event for move in others.values() if not dead.isdisjoint((move.person, move.former))]
    if blind:
        gaps[ANYONE] = max(gaps.get(ANYONE, 0), *blind)

    def scrubbed(move: Move) -> Move:
        person, former = (ERASED if key in dead else key for key in (move.person, move.former))
        other = None if move.event <= removals.get(move.other or "", -1) else move.other
        return move._replace(person=person, former=former, other=other)

    notes, keys = book.notes(), {*removals, *(key.partition(":")[2] for key in removals), *dead}
    entries.erase_notes(
        {*_naming(notes, keys), *(notes.keys() & {m.event for m in (*moves.values(), *naming)})}
    )
    entries.rewrite([*moves.values(), *others.values()], list(map(scrubbed, others.values())))
    entries.close_gaps(dead)
    entries.gaps(gaps if moves or dead else {})
    return entries


def _naming(notes: Mapping[int, str], values: Collection[str]) -> list[int]:
    """The events whose notes hold any of the values, as whole words."""

    def words(text: str) -> tuple[str, ...]:
        return tuple(re.findall(r"[^\W_]+", text.casefold()) or text.split())

    wanted = set(map(words, values)) - {()} if notes else set()
    lengths = set(map(len, wanted))

    def names(note: tuple[str, ...]) -> bool:
        return any(note[at : at + length] in wanted for length in lengths for at in range(len(note)))

    return [event for event, note in notes.items() if names(words(note))]


def _own_values(
    before: Snapshot[Learned], rest: Registry, places: np.ndarray, gone: Records
) -> Iterator[str]:
    """The values, as given, that the `rest` lack."""
    fields, counts = before.learned.fields, rest.count(gone)
    for row, place in enumerate(places):
        cells, sizes = before.stored_cells(place), gone.span(slice(row, row + 1)).sizes()[0]
        yield from (cell for at, cell in enumerate(cells) if sizes[at] > 1 and not counts[row, at])
    raw = before.registry.raw(places)
    for name in set(before.alignment(fields).unused) & set(raw.column_names):
        yield from (cell for cell in raw[name].to_pylist() if cell and _CODE.match(cell))


def _labels_without(snapshot: Snapshot[Learned], segment: Segment, gone: Records) -> Segment | None:
    """Labels have ids of their own, so a row goes if it may be one of the `gone`, and its entity too.

    That may be a twin's, which is the smaller harm. But a copy of a record that stays is that record's.
    """
    learned, (labels, sides) = snapshot.learned, _sides(snapshot, segment)
    table = labels.whole()
    goes = np.zeros(len(table), bool)
    for side in sides:
        found = _nearest(learned, side, gone, _MOST_LOOK_ALIKES)
        places = found.places[~are_strangers(learned, side, gone.take(found.query_rows), found.records)]
        if len(places):
            alike = side.take(places)
            staying = {*_values(_nearest(learned, snapshot.registry, alike, 1).records)} - {*_values(gone)}
            places = places[[values not in staying for values in _values(alike)]]
        goes[places[:, 0] * SEGMENT_ROWS + places[:, 1]] = True
    id_column, entity = key_columns(table.column_names, labels.reading)
    ids = texts(gone, ID)
    keys = {*ids, *(key.partition(":")[2] for key in ids), *texts(gone, ENTITY)} - {""}
    for name in filter(None, (id_column, entity) if entity else id_columns(table.column_names, labels.name)):
        goes |= [cell in keys for cell in table[name].to_pylist()]
    if not goes.any():
        return segment
    if entity:
        entities = entities_in(table[entity])
        people = first_equal(entities, unique=entities.sizes()[:, 0] == 0)
        goes = np.isin(people, people[goes])
    return None if goes.all() else label_segment(table.filter(as_arrow(~goes)), reading_of(segment.arrays))


def _nearest(learned: Learned, registry: Registry, records: Records, k: int) -> Candidates:
    nobody, limits = Records.from_cells([b""] * len(records), 1), Limits(k, learned.limits.radius, np.inf)
    return Retriever(learned.metric, registry).search_all(with_keys(records, nobody, nobody), limits, None)


def _values(records: Records) -> list[tuple[bytes, ...]]:
    return [tuple(records.row(row)[:ID]) for row in range(len(records))]


def _sides(snapshot: Snapshot[Learned], segment: Segment) -> tuple[Input, list[Registry]]:
    """The labels, and the records that their rows show: one each, or up to two if they are pairs."""
    fields = snapshot.learned.fields
    if segment not in _searchable or _searchable[segment][0] is not fields:
        table = (labels := labels_in(snapshot, segment)).whole()
        shown: list[pa.Table | None] = [table]
        if key_columns(table.column_names, labels.reading)[1] is None:
            shown = [shown_side(table, prefix) for prefix in (QUERY_PREFIX, REGISTRY_PREFIX)]
        _searchable[segment] = (
            fields,
            labels,
            [r for side in shown if side for r in _registry(fields, side, labels)],
        )
    return _searchable[segment][1:]


def _registry(fields: Schema, table: pa.Table, labels: Input) -> Iterator[Registry]:
    """None if a later model cannot read the table. No removal may fail for that, and its ids still count."""
    with suppress(InputError):
        reader = Reader(fields, table.column_names, labels.reading, labels.name, quiet=True, stored=False)
        keys = numbered(np.arange(len(table)))
        yield Registry.build(fields, with_keys(reader.records(table), keys, keys), None)
