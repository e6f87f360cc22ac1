"""An index at one moment."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from fastid.fields.schema import Schema
from fastid.mapping.alignment import Alignment
from fastid.store.ledger import Head, Verdicts, Write
from fastid.store.origins import ColumnMap, Origin, Origins
from fastid.store.registry import Registry
from fastid.store.segment import Segment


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
    entries: tuple[Write, ...] = ()  # what the ledger gains when this snapshot is committed

    def alignment(self, fields: Schema) -> Alignment:
        """Where `fields` lie among the stored columns."""
        columns = tuple(name for name in self.columns if name not in (self.id_column, self.entity_column))
        return Origin(columns, self.mapping).alignment(fields)

    def stored_cells(self, place: np.ndarray) -> list[str]:
        """The text, as given, of each field of the record at one (segment, row)."""
        segment, rows = self.registry.segments[place[0]], place[1:]
        (origin,) = Origins.of(segment.arrays, rows).distinct
        return origin.alignment(self.learned.fields).record(segment.raw(rows).to_pylist()[0])

    def with_segments(self, segments: list[Segment]) -> Self:
        return replace(self, registry=Registry(self.learned.fields, segments, self.registry.roster))

    def with_roster(self, roster: Registry | None) -> Self:
        return replace(self, registry=Registry(self.registry.fields, self.registry.segments, roster))

    def writing(self, entries: Iterable[Write]) -> Self:
        return replace(self, entries=(*self.entries, *entries))
