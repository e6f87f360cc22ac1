"""An index at one moment."""

from dataclasses import dataclass

from fastid_ext.records import Records

from fastid.decide.decision import Answers, Judge
from fastid.decide.learned import Learned
from fastid.search.registry import Registry


@dataclass(frozen=True, eq=False)
class State:
    """Never changes, so a reader that holds one sees a consistent registry whatever is written meanwhile."""

    learned: Learned
    registry: Registry
    id_column: str  # as the registry's table named them
    entity_column: str | None

    def judge(self, stranger_share: float | None = None, max_far: float | None = None) -> Judge:
        return Judge(self.learned, self.registry.n_records, stranger_share, max_far)

    def answer(self, queries: Records, judge: Judge, engine: str) -> Answers:
        """On this thread."""
        registry = self.registry.ready_for(engine)
        found = registry.search(queries, self.learned.limits, engine)
        return judge.answer(queries, found, registry.count(queries), registry.count(found.records))
