"""The answer for one record, and its explanation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastid.errors import InputError
from fastid.events import harmless
from fastid.fields.records import ID, lone_record
from fastid.mapping.reader import Reader
from fastid.model.explain import Reason, reasons
from fastid.model.learned import Learned
from fastid.model.rivals import AMBIGUOUS, MATCH, STATUSES
from fastid.model.searcher import Answers, Searcher
from fastid.resolve.ids import find_records, person_of
from fastid.store.snapshot import Snapshot
from fastid.tables.cells import cell_text
from fastid.tables.columns import listed
from fastid.tables.source import Reading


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
        return None if self.id is None else person_of(self.id.encode(), self._entity)

    def explain(self, candidate_id: str | int | Mapping[str, Any] | None = None) -> str:
        """What spoke for and against the best candidate; or any stored record, by its id; or a dict."""
        if not self.candidates and candidate_id is None:
            nobody = "Unknown: nobody is near enough to be a candidate, or too many people fit so little."
            return "\n".join([nobody, *self._left_out()])
        other = self.candidates[0].id if candidate_id is None else candidate_id
        other = other if isinstance(other, Mapping) else cell_text(other)
        if isinstance(other, str) and other in self._reasons:
            verdict, found = self._verdict(other), self._reasons[other]
        elif isinstance(self._reasons, LazyReasons):
            chance, found = self._reasons.beside(other)
            name = f"{other} is no candidate. It" if isinstance(other, str) else "That record"
            verdict = f"{name} would be {_percent(chance)} likely to be the same, were there no rival."
        else:
            raise InputError("A copy of a match explains only its candidates. Choose one of those.")
        rows = [("field", "query", "registry", "finding", "speaks")]
        for reason, asked, held in found:
            rows.append((reason.field, _shortened(asked), _shortened(held), reason.finding, reason.verdict))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return harmless("\n".join([verdict, "", *lines, *self._left_out()]))

    def _left_out(self) -> list[str]:
        return ["", f"Not used: {listed(self.unused)}."] if self.unused else []

    def _verdict(self, candidate_id: str) -> str:
        best, *others = self.candidates
        chance = next(_percent(c.probability) for c in self.candidates if c.id == candidate_id)
        if candidate_id != best.id:
            return f"Not {candidate_id} ({chance} likely): {best.id} fits at least as well."
        if self.status == STATUSES[MATCH]:
            return f"Match: {best.id} is {chance} likely to be the same."
        if self.status == STATUSES[AMBIGUOUS]:
            rival = f"{others[0].id} {_percent(others[0].probability)}"
            return f"Ambiguous: {best.id} is {chance} likely, and {rival}."
        needed = _percent(self._threshold)
        return f"Unknown: the best candidate, {best.id}, is {chance} likely; a match needs {needed}."


Line = tuple[Reason, str, str]  # with the query's text and the registry's


class LazyReasons(Mapping[str, list[Line]]):
    """Each candidate's reasons. Few are ever read, so they are worked out when asked for or copied."""

    def __init__(
        self,
        snapshot: Snapshot[Learned],
        searcher: Searcher,
        texts: list[str],
        cells: list[bytes],
        candidates: tuple[Candidate, ...],
    ) -> None:
        self._asked, self._candidates = (snapshot, searcher, texts, cells), candidates

    @cached_property
    def _answers(self) -> Answers:
        _, searcher, _, cells = self._asked
        return searcher.answer(lone_record(cells))

    @cached_property
    def _positions(self) -> dict[str, int]:
        places = {key.decode(): at for at, key in enumerate(self._answers.candidates.records.column(ID))}
        return {each.id: places[each.id] for each in self._candidates}

    def beside(self, other: str | Mapping[str, Any]) -> tuple[float, list[Line]]:
        """The probability and the reasons of a stored record or a dict that is no candidate."""
        snapshot, searcher, texts, cells = self._asked
        if isinstance(other, str):
            places = find_records(snapshot, [other])
            held, record = snapshot.stored_cells(places[0]), snapshot.registry.take(places)
        else:
            reading = Reading(id=snapshot.id_column)
            reader = Reader(snapshot.learned.fields, list(other), reading, "the record", stored=False)
            record = reader.one(held := reader.cells(other))
        evidence, (odds,) = searcher.score(query := lone_record(cells), np.zeros(1, np.int64), record)
        (found,) = reasons(snapshot.learned, evidence, (query, record))
        return odds / (1 + odds), list(zip(found, texts, held, strict=True))

    def __getitem__(self, key: str) -> list[Line]:
        at, (snapshot, _, texts, cells) = self._positions[key], self._asked
        sides = lone_record(cells), self._answers.candidates.records.take([at])
        (found,) = reasons(snapshot.learned, self._answers.evidence.take(slice(at, at + 1)), sides)
        return list(
            zip(found, texts, snapshot.stored_cells(self._answers.candidates.places[at]), strict=True)
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)


def _percent(share: float) -> str:
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else f"{share:.1%}"


def _shortened(cell: str) -> str:
    text = harmless(" ".join(cell.split()))
    return text if len(text) <= 40 else text[:39] + "…"
