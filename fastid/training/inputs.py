"""From the user's tables to what the learner takes: the fields, the labels and some queries."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.records import ENTITY, ID, column_of, with_keys
from fastid.fields.schema import Schema
from fastid.mapping.detection import choose_fields
from fastid.mapping.pairing import align
from fastid.mapping.planning import plan_fields
from fastid.mapping.reader import Reader, key_columns
from fastid.mapping.references import pair_with_table
from fastid.store.registry import Registry
from fastid.tables.columns import listed
from fastid.tables.marks import verdict_column
from fastid.tables.source import Input, Reading
from fastid.training.pairfile import QUERY_PREFIX, REGISTRY_PREFIX, read_pairs, shown_side
from fastid.training.synonyms import Synonyms, with_synonyms
from fastid.training.unlabelled import Marks
from fastid_ext.text.records import Records

LEARNING_QUERIES = 65_536  # Only the first so many are learned from.

_ROWS_TO_DETECT = 500
_ROWS_TO_JOIN = 20_000


class TrainingInputs:
    """Tables of labelled people or of marked pairs, and one of queries. `reading` is the registry's."""

    def __init__(
        self, labels: Sequence[Input], queries: Input | None, reading: Reading, synonyms: Synonyms = None
    ) -> None:
        self.people = [table for table in labels if not _holds_pairs(table)]
        self.pairs = [table for table in labels if table not in self.people]
        self.queries, self._reading, self.synonyms = queries, reading, synonyms

    def stand_in(self) -> tuple[pa.Table, Input]:
        """Records that define the fields when there is no registry, and the table that they come from."""
        if self.people:
            return self.people[0].whole(), self.people[0]
        for prefix in (REGISTRY_PREFIX, QUERY_PREFIX):
            if (side := shown_side(self.pairs[0].whole(), prefix)) is not None:
                return side, self.pairs[0]
        raise InputError(
            "The labels are pairs of ids, with no records. Pass the registry that they name (--registry)."
        )

    def choose_fields(
        self, registry: pa.Table, kinds: Mapping[str, str] | None, earlier: Schema | None = None
    ) -> Schema:
        """The registry's columns that the other tables have too. A small registry borrows their values."""
        others = [(each.whole(), each) for each in self.people]
        others += [(self.queries.head(LEARNING_QUERIES), self.queries)] if self.queries else []
        others = [(table, each) for table, each in others if len(table)]
        defining = registry if registry.num_columns or not others else others[0][0]
        keys = key_columns(defining.column_names, self._reading)
        described = defining.drop_columns([key for key in set(keys) if key])
        planned = plan_fields(described, kinds or {})
        own = align(planned, defining.column_names, None, "", [key for key in keys if key])
        rows = defining.slice(0, _ROWS_TO_JOIN) if None in own.sources else defining
        columns = {
            name: list((defining[source] if source else column).chunks)
            for name, source, column in zip(planned.names, own.sources, own.table(rows), strict=True)
        }
        plans, same = {field.name: field for field in planned}, dict[str, Iterator[tuple[str, str]]]()
        for table, each in others:
            if table is not defining:
                pair_with_table(each, table, planned, described)
            own_keys = [column for column in key_columns(table.column_names, each.reading) if column]
            lined_up = align(planned, table.column_names, each.reading.get("mapping"), each.name, own_keys)
            lacking = [name for name in lined_up.absent if name in columns and not plans[name].declared]
            if lacking and len(lacking) < len(columns):
                notice(
                    f"Not using {listed(lacking)}, for which {each.name} has no column. To pair columns "
                    "whose names differ, pass --map THEIRS=OURS."
                )
                columns = {name: chunks for name, chunks in columns.items() if name not in lacking}
            for name, column in zip(plans, lined_up.table(table), strict=True):
                if name in columns and len(registry) < _ROWS_TO_DETECT and table is not defining:
                    columns[name] += column.chunks
                if each in self.people:
                    same[name] = _cells_of_one_person(column, table[own_keys[-1]])
        cells = {name: pa.chunked_array(chunks, pa.string()) for name, chunks in columns.items()}
        return with_synonyms(choose_fields(cells, planned, same), self.synonyms, earlier)

    def labels(
        self, registry: Registry, threads: int | None, *, asked: Records | None = None, quiet: bool = False
    ) -> tuple[Registry, list[Records], Marks | None]:
        """The registry to learn on, the labelled records of each table, and the marks.

        A mark's first id is that of a query, or of one of `asked`.
        """
        labelled = [_read(each.whole(), each, registry.fields, threads, quiet) for each in self.people]
        marked, learning_on = [], registry

        def all_queries() -> Records | None:
            if self.queries is None or not len(self.queries.whole()):
                return asked
            return _read(self.queries.whole(), self.queries, registry.fields, threads, True, with_ids=True)

        for each in self.pairs:  # A review file shows each record as its own table gave it.
            left, right = (
                each.reading | {"date_order": side.get("date_order") or each.reading.get("date_order")}
                for side in (self.queries.reading if self.queries else Reading(), self._reading)
            )
            if self.queries:
                left["mapping"] = {
                    **(self.queries.reading.get("mapping") or {}),
                    **(left.get("mapping") or {}),
                }
            stored, people, marks = read_pairs(each.whole(), registry, all_queries, (left, right), each.name)
            learning_on = learning_on.without(stored)
            labelled += [] if people is None else [people]
            marked += [] if marks is None else [marks]
        return learning_on, labelled, Marks.concatenate(marked) if marked else None

    def some_queries(self, fields: Schema, threads: int | None) -> Records | None:
        if self.queries is None or not len(table := self.queries.head(LEARNING_QUERIES)):
            return None
        return _read(table.slice(0, LEARNING_QUERIES), self.queries, fields, threads, True)


def one_set_of_people(parts: Sequence[Records]) -> Records | None:
    """Two tables may number their people alike, or each from 1. The records of a shared entity show which."""
    joined: list[Records] = []
    for number, part in enumerate(parts):
        entities = part.column(ENTITY)
        earlier = {
            key: (other, row) for other in joined for row, key in enumerate(other.column(ENTITY)) if key
        }
        shared = [(part.row(row), earlier[key]) for row, key in enumerate(entities) if key in earlier][:1000]
        equal = [
            a == b
            for ours, (other, row) in shared
            for a, b in zip(ours[:ID], other.row(row), strict=False)
            if a and b
        ]
        if equal and np.mean(equal) < 0.4:
            own = Records.from_cells([key and b"%d\xff%s" % (number, key) for key in entities], 1)
            part = with_keys(part, column_of(part, ID), own)
        joined.append(part)
    return Records.concatenate(joined) if joined else None


def _read(
    table: pa.Table, source: Input, fields: Schema, threads: int | None, quiet: bool, with_ids: bool = False
) -> Records:
    reader = Reader(fields, table.column_names, source.reading, source.name, quiet=quiet, stored=False)
    records = reader.records(table, reader.ids(table) if with_ids else None, threads)
    reader.finish()
    return records


def _holds_pairs(labels: Input) -> bool:
    columns = labels.whole().column_names
    if key_columns(columns, labels.reading)[1] is not None:
        return False
    if verdict_column(columns) is None:
        raise no_entity(columns, labels.reading, labels.name)
    return True


def no_entity(columns: Sequence[str], reading: Reading, name: str) -> InputError:
    return InputError(
        f"There is no column {reading.get('entity') or 'entity'!r} in {name}; it has "
        f"{listed(list(columns))}. Name the one that is equal for the records of one person with --entity. "
        "Labels may also be pairs, in the columns query_id, registry_id and same."
    )


def _cells_of_one_person(column: pa.ChunkedArray, entities: pa.ChunkedArray) -> Iterator[tuple[str, str]]:
    previous: dict[str, str] = {}
    for cell, entity in zip(column.to_pylist(), entities.to_pylist(), strict=True):
        if cell and entity:
            if entity in previous:
                yield previous[entity], cell
            previous[entity] = cell
