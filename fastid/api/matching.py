"""A match of many queries from start to end: its results, what to expect of them, and its files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fastid.errors import InputError
from fastid.events import Event
from fastid.index.searching import judge_for, searcher_for
from fastid.index.watching import Watch
from fastid.model.calibration import ErrorRates
from fastid.model.decision import Judge, Target
from fastid.model.learned import Learned
from fastid.store.snapshot import Snapshot
from fastid.tables.source import Input
from fastid.tables.targets import PAGE, check_target

if TYPE_CHECKING:
    import pyarrow as pa

    from fastid.index.batch import Matcher

Path = str | os.PathLike[str]


class Batches(Iterator["pa.Table"]):
    """The results, a table at a time. The warnings, the review file and the report follow the last."""

    def __init__(
        self,
        matcher: Matcher,
        judge: Judge,
        queries: Input,
        scheduler: Any,
        review: Path | None,
        report: Path | None,
        join: bool,
    ) -> None:
        if join and matcher.side_by_side:
            raise InputError(
                "join= (--join) and side_by_side= (--side-by-side) both add the records. Pass one."
            )
        if review is not None:
            from fastid.tables.marks import refuse_marked

            refuse_marked(review)
        if report is not None:
            check_target(report, PAGE)
        if join:
            queries.keep_own()
        self.watch, self.counts = Watch(matcher.snapshot, judge), Counter[str]()
        self.n_reviewed = self.n_doubtful = 0
        # For the report. The command knows the registry's name, and has heard the notices too.
        self.registry_name, self.messages = "the registry", dict[Event, None]()
        matcher = replace(matcher, watch=self.watch.add)
        self._tables = self._run(matcher, queries, scheduler, review, report)

    def __next__(self) -> pa.Table:
        return next(self._tables)

    def close(self) -> None:
        self._tables.close()

    def _run(
        self, matcher: Matcher, queries: Input, scheduler: Any, review: Path | None, report: Path | None
    ) -> Generator[pa.Table, None, None]:
        if not (review or report or matcher.side_by_side) and queries.own is None:
            for results in matcher.run(queries, scheduler):
                self.counts.update(results["status"].to_pylist())
                yield results
            self.watch.finish()
            return
        from fastid.index.review import Review
        from fastid.index.shapes import Shape
        from fastid.report.markup import write_page
        from fastid.report.matches import MatchReport
        from fastid.tables.writing import write_table

        shape = Shape(matcher.snapshot, queries, explain=matcher.explain, side_by_side=matcher.side_by_side)
        judge = self.watch.judge
        doubtful, page = Review(judge.rates.threshold), MatchReport(matcher.snapshot, judge)
        collectors: list[Any] = [each for each, path in ((doubtful, review), (page, report)) if path]
        tables = replace(matcher, explain=matcher.explain or bool(collectors), side_by_side=True)
        with closing(tables.run(queries, scheduler)) as stream:  # type: ignore[type-var]
            for results in stream:
                self.counts.update(results["status"].to_pylist())
                for collector in collectors:
                    collector.add(results)
                yield shape.of(results)
        self.watch.finish()
        mapping = queries.reading.get("mapping") or {}
        if review:
            pairs = doubtful.table(mapping)
            write_table(pairs, review, verbatim=bool(queries.reading.get("verbatim")))
            self.n_reviewed, self.n_doubtful = len(pairs), doubtful.n_doubtful
        if report:
            said = list(self.messages) or [Event("warning", doubt) for doubt in self.watch.doubts]
            rates = self.watch.rates
            write_page(page.page(self.registry_name, queries.name, self.counts, rates, said, mapping), report)


def expected_rates(
    snapshot: Snapshot[Learned],
    target: Target,
    queries: Input | None,
    budget: float | None,
    engine: str,
    threads: int | None,
) -> ErrorRates:
    judge = judge_for(snapshot, target, budget=budget, engine=engine)
    watch = Watch(snapshot, judge)
    if queries is not None:
        from fastid.index.batch import read_queries

        searcher = searcher_for(snapshot, judge, engine=engine, threads=threads)
        for batch in read_queries(snapshot, queries, threads):
            for answers in searcher.answer_in_chunks(batch.records, threads):
                watch.add(answers)
    watch.finish()
    return watch.rates
