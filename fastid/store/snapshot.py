"""An index at one moment."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar

import numpy as np

from fastid.fields.schema import Schema
from fastid.store.ledger import Head, Verdicts
from fastid.store.origins import ColumnMap, Origin, origin_at
from fastid.store.raw import unpack_row
from fastid.store.registry import Registry
from fastid.store.sealing import Write
from fastid.store.segment import Segment

if TYPE_CHECKING:
    from fastid.mapping.alignment import Alignment


class StoredModel(Protocol):
    """All that the store knows of a model."""

    @property
    def fields(self) -> Schema: ...

    def with_fields(self, fields: Schema) -> Self: ...

    def with_tables(self, segment: Segment, threads: int | None) -> Segment:
        """A new segment, with whatever arrays speed this model's search of it."""


Model = TypeVar("Model", bound=StoredModel)


@dataclass(frozen=True, eq=False)
class Snapshot(Generic[Model]):
    """Never changes, so a reader that holds one sees a consistent registry whatever is written meanwhile."""

    learned: Model
    registry: Registry
    id_column: str  # as the registry's table named them
    entity_column: str | None
    columns: tuple[str, ...] = ()  # every stored one
    mapping: ColumnMap = ()  # that the registry's table was read with
    n_shards: int = 1
    verdicts: Verdicts = field(default_factory=Verdicts)  # The store reads them from the ledger.
    head: Head | None = None  # None until the index keeps people
    labels: tuple[Segment, ...] = ()  # the tables that the model learned from, as given
    layouts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # how to read each source's tables
    entries: tuple[Write, ...] = ()  # what the ledger gains when this snapshot is committed

    def alignment(self, fields: Schema) -> Alignment:
        """Where `fields` lie among the stored columns."""
        columns = tuple(name for name in self.columns if name not in (self.id_column, self.entity_column))
        return Origin(columns, self.mapping).alignment(fields)

    def stored_cells(self, place: np.ndarray) -> list[str]:
        """The text, as given, of each field of the record at one (segment, row)."""
        arrays, row = self.registry.segments[place[0]].arrays, int(place[1])
        return origin_at(arrays, row).alignment(self.learned.fields).record(unpack_row(arrays, row))

    def with_each(self, change: Callable[[Segment], Segment]) -> Self:
        """With a change to every segment: of the records, the roster and the labels."""
        registry, roster = self.registry, self.registry.roster
        roster = roster and roster.with_segments(list(map(change, roster.segments)))
        registry = Registry(registry.fields, list(map(change, registry.segments)), roster)
        return replace(self, registry=registry, labels=tuple(map(change, self.labels)))

    def with_segments(self, segments: list[Segment]) -> Self:
        return replace(self, registry=Registry(self.learned.fields, segments, self.registry.roster))

    def with_roster(self, roster: Registry | None) -> Self:
        return replace(self, registry=Registry(self.registry.fields, self.registry.segments, roster))

    def writing(self, entries: Iterable[Write]) -> Self:
        return replace(self, entries=(*self.entries, *entries))
