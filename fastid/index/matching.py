"""A match of many queries from start to end: its results, what to expect of them, and its files."""

import os
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fastid.index.batch import Matcher
from fastid.index.review import Review, record_columns
from fastid.index.searching import judge_for
from fastid.report.matches import MatchReport
from fastid.score.calibration import ErrorRates
from fastid.score.decision import Decision, Judge
from fastid.score.learned import Learned
from fastid.store.snapshot import Snapshot
from fastid.tables.source import Input
from fastid.tables.writing import write_bytes, write_table

Path = str | os.PathLike[str]


class Batches(Iterator[pa.Table]):
    """The results, a table at a time. The review file and the report are written after the last."""

    def __init__(
        self,
        matcher: Matcher,
        judge: Judge,
        queries: Input,
        scheduler: Any,
        review: Path | None,
        report: Path | None,
    ) -> None:
        self.judge = judge
        self._tables = self._run(matcher, queries, scheduler, review, report)

    def __next__(self) -> pa.Table:
        return next(self._tables)

    def close(self) -> None:
        self._tables.close()

    def _run(
        self, matcher: Matcher, queries: Input, scheduler: Any, review: Path | None, report: Path | None
    ) -> Generator[pa.Table, None, None]:
        if review is None and report is None:
            yield from matcher.run(queries, scheduler)
            return
        mapping, counts = queries.reading.get("mapping") or {}, Counter[str]()
        doubtful, page = (
            Review(self.judge.rates.threshold),
            MatchReport(matcher.snapshot, self.judge, mapping),
        )
        tables = replace(matcher, explain=True, side_by_side=True).run(queries, scheduler)
        with closing(tables):  # type: ignore[type-var]
            for results in tables:
                counts.update(results["status"].to_pylist())
                doubtful.add(results)
                page.add(results)
                unasked = [] if matcher.side_by_side else record_columns(results.column_names)
                yield results.drop_columns(unasked + ["explanation"] * (not matcher.explain))
        if review is not None:
            write_table(doubtful.table(mapping), review)
        if report is not None:
            write_bytes(page.page("the registry", queries.name, counts, []).encode(errors="replace"), report)


def expected_rates(
    snapshot: Snapshot[Learned],
    decision: Decision,
    queries: Input | None,
    budget: float | None,
    engine: str,
    threads: int | None,
) -> ErrorRates:
    return judge_for(snapshot, decision, budget=budget, engine=engine).rates
