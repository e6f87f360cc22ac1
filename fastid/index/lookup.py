"""Looks up one record."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastid.errors import InputError
from fastid.events import harmless
from fastid.index.doubts import warn_once, warn_once_if_unfit
from fastid.index.watching import TOO_SPARSE, are_too_sparse
from fastid.schema.cleaning import says_nothing
from fastid.schema.reader import ENTITY, ID, Reader
from fastid.schema.schema import Schema
from fastid.score.explain import Reason, reasons
from fastid.score.learned import Learned
from fastid.score.rivals import AMBIGUOUS, MATCH, STATUSES, UNKNOWN, Policy
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.search.prototypes import retriever_for
from fastid.searcher import Answers, Searcher
from fastid.store.snapshot import Snapshot
from fastid.tables.cells import cell_text
from fastid.tables.columns import listed
from fastid.tables.source import Reading, read_options
from fastid_ext.records import Records

_MOST_KEPT_IN_ORDER = 2048  # The kernel keeps its hits sorted, which is slow for more.


class Neighbor(NamedTuple):
    """A person near a record: the id of their nearest record, and its distance."""

    id: str
    distance: float


class Candidate(NamedTuple):
    """Someone a record may be, and the probability that it is."""

    id: str
    distance: float
    probability: float


@dataclass(frozen=True)
class Match:
    """The answer for one record. `id` is None unless `status` is "match".

    `candidate_id` is the best candidate, accepted or not; `probability` and `distance` are that candidate's.
    `candidates` holds them all, the likeliest first. `unused` names the record's keys whose values were not
    compared: they are no field, or could not be read.
    """

    id: str | None
    candidate_id: str | None
    probability: float
    distance: float | None
    status: str
    candidates: tuple[Candidate, ...] = field(repr=False)
    _reasons: Mapping[str, list[Line]] = field(repr=False, compare=False)
    _threshold: float = field(default=0.5, repr=False, compare=False)
    unused: tuple[str, ...] = field(default=(), repr=False, compare=False)
    _entity: bytes = field(default=b"", repr=False, compare=False)

    @property
    def person_id(self) -> str | None:
        """The id of the person matched, which lasts. None unless `status` is "match"."""
        from fastid.people.ids import person_of

        return None if self.id is None else person_of(self.id.encode(), self._entity)

    def explain(self, candidate_id: str | None = None) -> str:
        """What spoke for and against the best candidate, or the one named."""
        if not self.candidates and candidate_id is None:
            nobody = "Unknown: nobody is near enough to be a candidate, or too many people fit so little."
            return "\n".join([nobody, *self._left_out()])
        candidate_id = self.candidates[0].id if candidate_id is None else candidate_id
        if candidate_id not in self._reasons:
            raise InputError("That id is not among this record's candidates. Choose one of match.candidates.")
        rows = [("field", "query", "registry", "finding", "speaks")]
        for reason, asked, held in self._reasons[candidate_id]:
            rows.append((reason.field, _shortened(asked), _shortened(held), reason.finding, reason.verdict))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return harmless("\n".join([self._verdict(candidate_id), "", *lines, *self._left_out()]))

    def _left_out(self) -> list[str]:
        return ["", f"Not used: {listed(self.unused)}."] if self.unused else []

    def _verdict(self, candidate_id: str) -> str:
        best, *others = self.candidates
        chance = next(_percent(c.probability) for c in self.candidates if c.id == candidate_id)
        if candidate_id != best.id:
            return f"Not {candidate_id} ({chance} likely): {best.id} fits at least as well."
        if self.status == STATUSES[MATCH]:
            return f"Match: {best.id} is {chance} likely to be this person."
        if self.status == STATUSES[AMBIGUOUS]:
            rival = f"{others[0].id} {_percent(others[0].probability)}"
            return f"Ambiguous: {best.id} is {chance} likely, and {rival}."
        needed = _percent(self._threshold)
        return f"Unknown: the best candidate, {best.id}, is {chance} likely; a match needs {needed}."


Line = tuple[Reason, str, str]  # with the query's text and the registry's


class _LazyReasons(Mapping[str, list[Line]]):
    """Each candidate's reasons. Raw records are slow to fetch, so they wait until asked for or copied."""

    def __init__(
        self, snapshot: Snapshot[Learned], answers: Answers, ids: list[str], cells: list[str]
    ) -> None:
        self._snapshot, self._answers, self._ids, self._cells = snapshot, answers, ids, cells

    def __getitem__(self, key: str) -> list[Line]:
        at = {each: position for position, each in enumerate(self._ids)}[key]
        (found,) = reasons(self._snapshot.learned, self._answers.evidence.take(slice(at, at + 1)))
        stored = self._snapshot.stored_cells(self._answers.candidates.places[at])
        return list(zip(found, self._cells, stored, strict=True))

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)


def _percent(share: float) -> str:
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else f"{share:.1%}"


def _shortened(cell: str) -> str:
    text = harmless(" ".join(cell.split()))
    return text if len(text) <= 40 else text[:39] + "…"


def reader_for(
    snapshot: Snapshot, record: Any, mapping: Mapping[str, str] | None, date_order: str | None
) -> Reader:
    if not hasattr(record, "keys"):
        raise InputError(
            f"A record is a dict of fields, and this is a {type(record).__name__}. For a table, call match()."
        )
    pairs = tuple(mapping.items()) if mapping else ()
    return _reader(snapshot.learned.fields, tuple(record.keys()), snapshot.id_column, pairs, date_order)


@lru_cache(maxsize=64)
def _reader(
    fields: Schema, keys: tuple[str, ...], id_column: str, mapping: tuple[Any, ...], date_order: str | None
) -> Reader:
    reading = Reading(id=id_column, mapping=dict(mapping), date_order=date_order)
    read_options(reading)
    return Reader(fields, keys, reading, "the record", stored=False)


def identify(snapshot: Snapshot, searcher: Searcher, reader: Reader, record: Mapping[str, Any]) -> Match:
    cells = reader.cells(record)
    answers = searcher.answer(reader.one(cells))
    unused = _warn_of_lookup(snapshot, reader, record, cells, answers.filled)
    if answers.winners[0] < 0:
        return Match(None, None, 0.0, None, STATUSES[UNKNOWN], (), {}, unused=unused)
    found, contest, status = answers.candidates, answers.contest, int(answers.statuses[0])
    chances = (answers.odds / (1.0 + contest.best[0] + contest.others[0])).tolist()
    ids = list(map(bytes.decode, found.records.column(ID)))
    ranked = list(map(Candidate, ids, found.distances.tolist(), chances))
    grounds = _LazyReasons(snapshot, answers, ids, cells), float(np.take(answers.policy.threshold, 0))
    best = ranked.pop(answers.winners[0])
    ranked.sort(key=lambda candidate: -candidate.probability)
    accepted = best.id if status == MATCH else None
    return Match(
        accepted,
        best.id,
        best.probability,
        best.distance,
        STATUSES[status],
        (best, *ranked),
        *grounds,
        unused,
        found.records.row(answers.winners[0])[ENTITY],
    )


def _warn_of_lookup(
    snapshot: Snapshot[Learned],
    reader: Reader,
    record: Mapping[str, Any],
    cells: list[str],
    filled: np.ndarray,
) -> tuple[str, ...]:
    """Gives the keys that were not used. A lost value can no longer speak against a wrong candidate."""
    learned, alignment, has = snapshot.learned, reader.alignment, filled[0].tolist()
    warn_once_if_unfit(snapshot)
    if learned.bands is None and _is_too_sparse(learned, tuple(has)):
        warn_once(learned, "sparse", TOO_SPARSE)
    unused = [key for key in alignment.unused if not says_nothing(cell_text(record[key]))]
    if unused and alignment.absent:
        warn_once(
            learned,
            f"keys {unused}",
            f"Not using {listed(unused)} of the record, which has no {listed(alignment.absent)}. To pair a "
            "key with a field, pass mapping={THEIRS: OURS}.",
        )
    for at, cell in enumerate(cells):
        if cell and not has[at] and not says_nothing(cell):
            unused += alignment.used[at]
            lost = learned.fields[at]
            warn_once(
                learned,
                f"field {lost.name}",
                f"The record's {lost.name!r} is a placeholder or no {lost.kind}, and counts as missing. "
                "Correct it if you can. For later records, see match.unused.",
            )
    return tuple(dict.fromkeys(unused))


@lru_cache(maxsize=256)
def _is_too_sparse(learned: Learned, filled: tuple[bool, ...]) -> bool:
    return are_too_sparse(learned, np.array([filled]))


def asked_limits(k: int, radius: float) -> Limits:
    if not isinstance(k, Integral) or k < 1 or not radius >= 0:
        raise InputError(f"k is {k} and radius is {radius}. Pass a k of 1 or more, and a radius from 0 up.")
    return Limits(min(k, 2**31), radius, np.inf)


def candidate_search(
    snapshot: Snapshot[Learned], k: int | None, radius: float | None, threads: int | None
) -> Callable[[Records], Candidates]:
    """The search that `match` makes, or with `k` or `radius` the one that `neighbors` does."""
    limits, retriever = snapshot.learned.limits, Retriever(snapshot.learned.metric, snapshot.registry)
    if k is None and radius is None:
        return partial(Searcher.of(snapshot.learned, retriever, Policy()).candidates, threads=threads)
    limits = asked_limits(limits.k if k is None else k, limits.radius if radius is None else radius)
    return lambda queries: retriever.search_all(queries, limits, threads)


def neighbors(snapshot: Snapshot, query: Records, k: int, radius: float, engine: str) -> list[Neighbor]:
    limits = asked_limits(k, radius)._replace(k=min(k, _MOST_KEPT_IN_ORDER))
    metric, registry = snapshot.learned.metric, snapshot.registry
    found = retriever_for(metric, registry, engine).search(query, limits)
    if k > len(found.distances) == _MOST_KEPT_IN_ORDER:
        rows = [(at, segment.live_rows()) for at, segment in enumerate(registry.segments)]
        places = np.concatenate([np.column_stack([np.full(len(live), at), live]) for at, live in rows])
        records, order = registry.take(places), np.arange(len(places))
        distances = metric.kernel.distances(query, 0 * order, records, order)
        found = Candidates.among(1, 0 * order, distances, places, records, asked_limits(k, radius))
    return list(map(Neighbor, map(bytes.decode, found.records.column(ID)), found.distances.tolist()))
