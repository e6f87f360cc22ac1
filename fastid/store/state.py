"""An index at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastid.decide.decision import Answers, Judge
from fastid.decide.learned import Learned
from fastid.errors import InputError
from fastid.fields.base import Field
from fastid.search.registry import Registry, check_engine
from fastid.store.origins import ColumnMap, Origin, Origins
from fastid.tables import Alignment
from fastid_ext.records import Records


@dataclass(frozen=True, eq=False)
class State:
    """Never changes, so a reader that holds one sees a consistent registry whatever is written meanwhile."""

    learned: Learned
    registry: Registry
    id_column: str  # as the registry's table named them
    entity_column: str | None
    columns: tuple[str, ...] = ()  # every stored one
    mapping: ColumnMap = ()  # that the registry's table was read with
    n_shards: int = 1

    def alignment(self, fields: Sequence[Field]) -> Alignment:
        """Where `fields` lie among the stored columns."""
        columns = tuple(name for name in self.columns if name not in (self.id_column, self.entity_column))
        return Origin(columns, self.mapping).alignment(fields)

    def stored_cells(self, place: np.ndarray) -> list[str]:
        """The text, as given, of each field of the record at one (segment, row)."""
        segment, rows = self.registry.segments[place[0]], place[1:]
        (origin,) = Origins.of(segment, rows).distinct
        return origin.alignment(self.learned.fields).record(segment.given(rows).to_pylist()[0])

    def judge(self, stranger_share: float | None = None, max_far: float | None = None) -> Judge:
        return Judge(self.learned, self.registry.n_records, stranger_share, max_far)

    def tuned(
        self, engine: str, budget: float | None, approximate: bool | int, threads: int | None = None
    ) -> "State":
        """The state to search, once the caller has traded exactness or reach for speed."""
        check_engine(engine)
        if budget is None and approximate is False:
            return self
        from fastid.learn.budget import within_budget
        from fastid.learn.hashing import approximately

        if approximate is False:
            return replace(self, learned=within_budget(self.learned, self.registry, budget, engine))
        if budget is not None:
            raise InputError(
                "A budget and the approximate search each limit the work. Ask for one of the two."
            )
        return replace(self, registry=approximately(self.registry, self.learned.limits, approximate, threads))

    def answer(self, queries: Records, judge: Judge, engine: str) -> Answers:
        """On this thread."""
        registry = self.registry.ready_for(engine)
        found = registry.search(queries, self.learned.limits, engine)
        return judge.answer(queries, found, registry.count(queries), registry.count(found.records))
