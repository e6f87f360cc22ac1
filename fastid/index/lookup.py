"""Looks up one record."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastid.decide.decision import Answers, Judge
from fastid.decide.explain import reasons
from fastid.decide.rivals import AMBIGUOUS, MATCH, STATUSES, UNKNOWN
from fastid.errors import InputError
from fastid.fields.base import Field
from fastid.fields.reader import ENTITY, ID, Reader, Reading, read_options
from fastid.search.metric import Limits
from fastid.store.state import State
from fastid.threads import spans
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
    `candidates` holds them all, the likeliest first.
    """

    id: str | None
    candidate_id: str | None
    probability: float
    distance: float | None
    status: str
    candidates: tuple[Candidate, ...] = field(repr=False)
    _grounds: _Grounds | None = field(repr=False, compare=False)

    def explain(self, candidate_id: str | None = None) -> str:
        """What spoke for and against the best candidate, or the one named."""
        if self._grounds is None:
            raise InputError("This Match was copied from another process. Call explain() where it was made.")
        if not self.candidates and candidate_id is None:
            return "Unknown: nobody in the registry is near enough to be a candidate."
        return self._grounds.explain(self, self.candidates[0].id if candidate_id is None else candidate_id)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_grounds": None}  # They hold the whole registry.


class _Grounds(NamedTuple):
    state: State
    answers: Answers
    cells: list[str]
    threshold: float

    def explain(self, match: Match, candidate_id: str) -> str:
        found, learned = self.answers.candidates, self.state.learned
        ids = [key.decode() for key in found.records.column(ID)]
        if candidate_id not in ids:
            raise InputError("That id is not among this record's candidates. Choose one of match.candidates.")
        pair = slice(at := ids.index(candidate_id), at + 1)
        stored = self.state.stored_cells(found.places[at])
        rows = [("field", "query", "registry", "finding", "speaks")]
        for reason, asked, held in zip(
            reasons(learned, self.answers.evidence.take(pair))[0], self.cells, stored, strict=True
        ):
            rows.append((reason.field, _shortened(asked), _shortened(held), reason.finding, reason.verdict))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self._verdict(match, candidate_id), "", *lines])

    def _verdict(self, match: Match, candidate_id: str) -> str:
        best, *others = match.candidates
        chance = next(_percent(c.probability) for c in match.candidates if c.id == candidate_id)
        if candidate_id != best.id:
            return f"Not {candidate_id} ({chance} likely): {best.id} fits at least as well."
        if match.status == STATUSES[MATCH]:
            return f"Match: {best.id} is {chance} likely to be this person."
        if match.status == STATUSES[AMBIGUOUS]:
            rival = f"{others[0].id} {_percent(others[0].probability)}"
            return f"Ambiguous: {best.id} is {chance} likely, and {rival}."
        needed = _percent(self.threshold)
        return f"Unknown: the best candidate, {best.id}, is {chance} likely; a match needs {needed}."


def _percent(share: float) -> str:
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else f"{share:.1%}"


def _shortened(cell: str) -> str:
    text = " ".join(cell.split())
    return text if len(text) <= 40 else text[:39] + "…"


def reader_for(
    state: State, record: Any, mapping: Mapping[str, str] | None, date_order: str | None
) -> Reader:
    if not hasattr(record, "keys"):
        raise InputError(
            f"A record is a dict of fields, and this is a {type(record).__name__}. For a table, call match()."
        )
    pairs = tuple(mapping.items()) if mapping else ()
    return _reader(state.learned.fields, tuple(record.keys()), state.id_column, pairs, date_order)


@lru_cache(maxsize=64)
def _reader(
    fields: tuple[Field, ...],
    keys: tuple[str, ...],
    id_column: str,
    mapping: tuple[Any, ...],
    date_order: str | None,
) -> Reader:
    reading = Reading(id=id_column, mapping=dict(mapping), date_order=date_order)
    read_options(reading)
    return Reader(fields, keys, reading, "the record")


def identify(state: State, reader: Reader, record: Mapping[str, Any], judge: Judge, engine: str) -> Match:
    cells = reader.cells(record)
    answers = state.answer(reader.one(cells), judge, engine)
    grounds = _Grounds(state, answers, cells, judge.rates.threshold)
    if answers.winners[0] < 0:
        return Match(None, None, 0.0, None, STATUSES[UNKNOWN], (), grounds)
    found, contest, status = answers.candidates, answers.contest, int(answers.statuses[0])
    chances = (answers.odds / (1.0 + contest.best[0] + contest.others[0])).tolist()
    listed = list(
        map(Candidate, map(bytes.decode, found.records.column(ID)), found.distances.tolist(), chances)
    )
    best = listed.pop(answers.winners[0])
    listed.sort(key=lambda candidate: -candidate.probability)
    accepted = best.id if status == MATCH else None
    return Match(
        accepted, best.id, best.probability, best.distance, STATUSES[status], (best, *listed), grounds
    )


def asked_limits(k: int, radius: float) -> Limits:
    if not isinstance(k, Integral) or k < 1 or not radius >= 0:
        raise InputError(f"k is {k} and radius is {radius}. Pass a k of 1 or more, and a radius from 0 up.")
    return Limits(min(k, 2**31), radius, np.inf)


def neighbors(state: State, query: Records, k: int, radius: float, engine: str) -> list[Neighbor]:
    limits = asked_limits(k, radius)._replace(k=min(k, _MOST_KEPT_IN_ORDER))
    found = state.registry.ready_for(engine).search(query, limits, engine)
    if k > len(found.distances) == _MOST_KEPT_IN_ORDER:
        return _sort_everyone(state, query, radius)[:k]
    return list(map(Neighbor, map(bytes.decode, found.records.column(ID)), found.distances.tolist()))


def _sort_everyone(state: State, query: Records, radius: float) -> list[Neighbor]:
    hits: list[tuple[float, bytes, bytes]] = []
    for segment in state.registry.segments:
        live = segment.live_rows()
        for rows in spans(len(live), 65_536):
            records, order = segment.take(live[rows]), np.arange(rows.stop - rows.start)
            distances = state.learned.metric.kernel.distances(query, 0 * order, records, order)
            near = records.take(np.flatnonzero(distances <= radius))
            hits += zip(
                distances[distances <= radius].tolist(), near.column(ID), near.column(ENTITY), strict=True
            )
    people: dict[tuple[bytes, bytes], Neighbor] = {}
    for distance, key, entity in sorted(hits):
        people.setdefault((entity, b"" if entity else key), Neighbor(key.decode(), distance))
    return list(people.values())
