"""The changes to a registry. Each makes a new Snapshot from the present one, which it leaves as it was."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastid.errors import InputError
from fastid.fields.records import ID, column_of
from fastid.store import merging, roster
from fastid.store.base import Keep
from fastid.store.ledger import ANYONE, Entries
from fastid.store.loading import SegmentMaker, load_segments
from fastid.store.naming import reader_for, with_columns
from fastid.store.rows import Rows
from fastid.store.segment import SEGMENT_ROWS
from fastid.store.snapshot import Snapshot
from fastid.tables import cell_text
from fastid.tables.arrays import utf8
from fastid.tables.source import Input, Reading
from fastid_ext.text.records import Records


def table_of(source: Any, reading: Reading, role: str = "the table") -> Input:
    """From a table, or one dict."""
    if isinstance(source, Mapping) and any(map(_is_single, source.values())):  # Else it holds columns.
        source = [source]
    return Input.of(source, reading, role)


def already_there(row: int, name: str) -> InputError:
    return InputError(
        f"The id in row {row + 1:,} of {name} is already in the index, so nothing was added. To put the new "
        "record in its place, pass replace=True (--replace)."
    )


def added(
    snapshot: Snapshot, keep: Keep, table: Input, *, replacing: bool, threads: int | None
) -> tuple[Snapshot, int]:
    """With how many records the table had."""
    first, n_added = table.head(SEGMENT_ROWS), 0
    if not len(first):
        return snapshot, 0
    reader, naming = reader_for(snapshot, first.column_names, table)
    del first
    maker, registry, new = _maker(snapshot, keep, threads), snapshot.registry, []
    for segment in load_segments(reader, naming, table.batches(SEGMENT_ROWS), maker, registry.next_arrival()):
        which, places = registry.find(ID, column_of(segment.take(segment.live_rows()), ID))
        if len(which) and not replacing:
            raise already_there(n_added + which.min(), table.name)
        registry = registry.without(places)
        new.append(segment)
        n_added += segment.n_rows
    segments = merging.in_tiers([*registry.segments, *new], maker)
    return with_columns(snapshot, naming).with_segments(segments).writing(_unrecorded()), n_added


def keys_of(ids: Any) -> Records:
    return Records.from_cells([utf8(cell_text(key)) for key in _several(ids)], 1)


def removed(snapshot: Snapshot, keep: Keep, places: np.ndarray) -> Snapshot:
    """The judgements that name these records go with them."""
    entries = _unrecorded()
    entries.forget(map(bytes.decode, snapshot.registry.take(places).column(ID)))
    return exchanged(snapshot, keep, places, None).writing(entries)


def exchanged(
    snapshot: Snapshot, keep: Keep, going: np.ndarray, coming: Rows | None, threads: int | None = None
) -> Snapshot:
    """Without the records at the places `going`, or their entries in the roster."""
    registry, maker = snapshot.registry, _maker(snapshot, keep, threads)
    if len(going):
        snapshot = snapshot.with_roster(roster.without(registry.roster, column_of(registry.take(going), ID)))
    segments = [*registry.without(going).segments, *(maker.segments(coming) if coming else ())]
    return snapshot.with_segments(merging.in_tiers(segments, maker))


def compacted(snapshot: Snapshot, keep: Keep, threads: int | None = None) -> Snapshot:
    snapshot = snapshot.with_roster(roster.compacted(snapshot.registry.roster, keep))
    return snapshot.with_segments(merging.fewest(snapshot.registry.segments, _maker(snapshot, keep, threads)))


def _unrecorded() -> Entries:
    """An index that keeps no people has no events, so its feed can only list everyone."""
    entries = Entries()
    entries.gaps({ANYONE: 0})
    return entries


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
