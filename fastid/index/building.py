"""From the user's tables to a registry and the model that serves it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from fastid.decide.learned import Learned
from fastid.errors import InputError
from fastid.events import notice, progress
from fastid.fields.base import Field
from fastid.fields.cleaning import says_nothing
from fastid.fields.reader import Reader, Reading, batches_of, key_columns, read_options
from fastid.fields.schema import choose_fields
from fastid.index.pairfile import QUERY_PREFIX, REGISTRY_PREFIX, read_pairs, shown_side, verdict_column
from fastid.learn.recipe import Settings, learn, warn_if_weak
from fastid.search.metric import Metric
from fastid.search.registry import Registry
from fastid.search.segment import SEGMENT_ROWS, Segment
from fastid.store.base import Keep, in_memory
from fastid.store.loading import SegmentMaker, load_segments
from fastid.store.origins import Naming
from fastid.store.state import State
from fastid.tables import Source, align, name_of, read_table
from fastid.tables.columns import FIRST, FULL, LAST, MIDDLE, find_column, listed, name_role
from fastid_ext.records import Records

LEARNING_QUERIES = 65_536  # Only the first so many are learned from.

_ROWS_TO_DETECT = 500
_ROWS_TO_SPLIT = 20_000


def apply_model(
    source: Source, learned: Learned, reading: Reading, threads: int | None, keep: Keep = in_memory
) -> State:
    columns, batches = _open(source, reading)
    reader = Reader(learned.fields, columns, reading, name_of(source, "the registry"))
    naming = Naming.of(reader, columns, reading)
    segments = list(load_segments(reader, naming, batches, SegmentMaker.of(learned, keep, threads)))
    learned = replace(learned, metric=replace(learned.metric, fields=tuple(reader.fields)))  # its date order
    return _state(learned, segments, naming)


def learn_model(
    source: Source | None,
    train: Source | None,
    queries: Source | None,
    kinds: Mapping[str, str] | None,
    settings: Settings,
    reading: Reading,
    keep: Keep = in_memory,
) -> State:
    """With no `source` the registry is empty, and the labelled records define the fields."""
    progress("Reading")
    train_name, query_name = name_of(train, "the labelled records"), name_of(queries, "the queries")
    labels = None if train is None else read_table(train, read_options(reading), name=train_name)
    in_pairs = labels is not None and holds_pairs(labels, reading, train_name)
    asked = None
    if queries is not None:
        batches = batches_of(queries, reading, query_name, LEARNING_QUERIES)
        asked = pa.concat_tables(batches) if in_pairs else next(batches)

    if source is None:
        assert labels is not None
        first, name = _registry_side(labels) if in_pairs else labels, train_name
        batches, own_reading = iter([first.slice(0, 0)]), Reading(date_order=reading.get("date_order"))
    else:
        batches, name = (
            batches_of(source, reading, "the registry", SEGMENT_ROWS),
            name_of(source, "the registry"),
        )
        first, own_reading = next(batches), Reading(**{**reading, "mapping": None})  # type: ignore[typeddict-item]
        batches = _chain([first], batches)
    others = [
        (table, title)
        for table, title in ((None if in_pairs else labels, train_name), (asked, query_name))
        if table
    ]
    fields = shared_fields(first, others, None if in_pairs else labels, kinds, reading)
    if not first.num_columns:  # An empty list names no columns.
        batches = iter([pa.table({field.name: pa.nulls(0, pa.string()) for field in fields})])
    columns = first.column_names or [field.name for field in fields]
    reader = Reader(fields, columns, own_reading, name, chosen=True)
    if reading.get("entity") and labels is None and reader.entity_column is None:
        raise _no_entity(first.column_names, reading, name)
    del first
    naming = Naming.of(reader, columns, own_reading)
    maker = SegmentMaker(Metric.untrained(fields), keep, settings.threads)
    segments = list(load_segments(reader, naming, batches, maker))
    registry = Registry(Metric.untrained(reader.fields), segments)

    def read(table: pa.Table, title: str, *, quiet: bool, with_ids: bool = False) -> Records:
        table_reader = Reader(reader.fields, table.column_names, reading, title, quiet=quiet)
        records = table_reader.records(table, table_reader.ids(table) if with_ids else None, settings.threads)
        table_reader.finish()
        return records

    learning_on, labelled, marks = registry, None, None
    if labels is not None and in_pairs:
        learning_on, labelled, marks = read_pairs(
            labels,
            registry,
            lambda: read(asked, query_name, quiet=True, with_ids=True) if asked else None,
            reading,
            train_name,
        )
    elif labels is not None:
        labelled = read(labels, train_name, quiet=source is None)
    sample = read(asked.slice(0, LEARNING_QUERIES), query_name, quiet=True) if asked else None
    learned = learn(learning_on, labelled, marks, sample, settings)
    warn_if_weak(learned, registry.n_records)
    return _state(
        learned, list(map(SegmentMaker.of(learned, keep, settings.threads).finish, segments)), naming
    )


def _state(learned: Learned, segments: list[Segment], naming: Naming) -> State:
    registry = Registry(learned.metric, segments)
    return State(learned, registry, naming.id_column, naming.entity_column, naming.columns, naming.mapping)


def _open(source: Source, reading: Reading) -> tuple[list[str], Iterator[pa.Table]]:
    batches = batches_of(source, reading, "the registry", SEGMENT_ROWS)
    first = next(batches)
    return first.column_names, _chain([first], batches)


def _chain(held: list[pa.Table], rest: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Unlike itertools.chain, lets go of the first table once it is given."""
    yield held.pop()
    yield from rest


def holds_pairs(labels: pa.Table, reading: Reading, name: str) -> bool:
    if key_columns(labels.column_names, reading)[1] is not None:
        return False
    if verdict_column(labels.column_names) is None:
        raise _no_entity(labels.column_names, reading, name)
    return True


def _no_entity(columns: Sequence[str], reading: Reading, name: str) -> InputError:
    return InputError(
        f"There is no column {reading.get('entity') or 'entity'!r} in {name}; it has "
        f"{listed(list(columns))}. Name the one that is equal for the records of one person with --entity. "
        "Labels may also be pairs, in the columns query_id, registry_id and same."
    )


def _registry_side(pairs: pa.Table) -> pa.Table:
    for prefix in (REGISTRY_PREFIX, QUERY_PREFIX):
        if (side := shown_side(pairs, prefix)) is not None:
            return side
    raise InputError(
        "The labels are pairs of ids, with no records. Pass the registry that they name (--registry)."
    )


def shared_fields(
    registry: pa.Table,
    others: list[tuple[pa.Table, str]],
    labels: pa.Table | None,
    kinds: Mapping[str, str] | None,
    reading: Reading,
) -> tuple[Field, ...]:
    """The registry's columns that the other tables have too. A small registry borrows their values."""
    defining = registry if registry.num_columns or not others else others[0][0]
    names = [
        column
        for column in defining.column_names
        if column not in key_columns(defining.column_names, reading)
    ]
    columns = _with_names_split({name: list(defining[name].chunks) for name in names}, defining, kinds or {})
    names = list(columns)
    same: dict[str, Iterator[tuple[str, str]]] = {}
    for table, title in others:
        keys = [column for column in key_columns(table.column_names, reading) if column]
        lined_up = align(table.column_names, names, mapping=reading.get("mapping"), ignore=keys, name=title)
        lacking = [name for name in lined_up.absent if name in columns and name not in (kinds or {})]
        if lacking and len(lacking) < len(columns):
            notice(
                f"Not using {listed(lacking)}, for which {title} has no column. To pair columns whose names "
                "differ, pass --map THEIRS=OURS."
            )
            columns = {name: chunks for name, chunks in columns.items() if name not in lacking}
        for name, column in zip(names, lined_up.table(table), strict=True):
            if name in columns and len(registry) < _ROWS_TO_DETECT and table is not defining:
                columns[name] += column.chunks
            if labels is not None and table is labels:
                same[name] = _cells_of_one_person(column, table[keys[-1]])
    return choose_fields(
        {name: pa.chunked_array(chunks, pa.string()) for name, chunks in columns.items()}, kinds, same
    )


def _with_names_split(
    columns: dict[str, list[pa.Array]], table: pa.Table, kinds: Mapping[str, str]
) -> dict[str, list[pa.Array]]:
    """A full name gives way to its parts, so that their order, a title or a lost middle name do no harm."""
    roles = {name_role(name): name for name in reversed(columns)}
    if FULL not in roles or FIRST in roles or LAST in roles or find_column(list(kinds), roles[FULL]):
        return columns
    some, full = table.slice(0, _ROWS_TO_SPLIT), roles[FULL]
    filled = [cell for cell in some[full].to_pylist() if cell and not says_nothing(cell)]
    if sum(len(cell.replace(",", " ").split()) > 1 for cell in filled) <= 0.6 * len(filled):
        return columns
    titles = ["first_name", "last_name"] if MIDDLE in roles else ["first_name", "middle_name", "last_name"]
    split = zip(titles, align([full], titles).table(some), strict=True)
    parts = {title: list(column.chunks) for title, column in split if any(column.to_pylist())}
    notice(f"Splitting {full!r} into {listed(list(parts))}. To keep it whole, pass --field {full}=name.")
    return parts | {name: chunks for name, chunks in columns.items() if name != full}


def _cells_of_one_person(column: pa.ChunkedArray, entities: pa.ChunkedArray) -> Iterator[tuple[str, str]]:
    previous: dict[str, str] = {}
    for cell, entity in zip(column.to_pylist(), entities.to_pylist(), strict=True):
        if cell and entity:
            if entity in previous:
                yield previous[entity], cell
            previous[entity] = cell
