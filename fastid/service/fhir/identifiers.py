"""Finds the records that hold an identifier, as it was given, whether or not the model compares it."""

import weakref
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fastid.resolve.ids import places_of
from fastid.service.fhir.elements import element_of, names_field
from fastid.service.fhir.ids import original_id
from fastid.service.fhir.patients import Stored, places_by_id, stored_at
from fastid.store.base import Store
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot
from fastid.tables.patients import (
    OWN_SYSTEMS,
    PERSON_SYSTEM,
    RECORD_SYSTEM,
    RESOURCE,
    column_of_system,
    identifiers_of,
    system_of_column,
)
from fastid.threads import spans

_STEP_ROWS = 16_384


class _Identified(msgspec.Struct):
    identifier: Any = None


class _Listing(NamedTuple):
    """The sorted hashes of the values of a segment's identifiers, the row of each, and all their systems."""

    hashes: np.ndarray
    rows: np.ndarray
    systems: frozenset[str]


_decode = msgspec.json.Decoder(_Identified).decode
_listings: dict[int, _Listing] = {}  # by the identity of a segment's codes, which outlast removals from it


class Identifiers:
    """Of one snapshot. The first search reads each segment, and later ones only those that are new."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self.snapshot = store, snapshot

    def knows(self, system: str) -> bool:
        listings = map(self._listing, self.snapshot.registry.segments)
        return system in OWN_SYSTEMS or any(self._spellings(system) & each.systems for each in listings)

    def holders(self, system: str | None, value: str) -> list[Stored]:
        """In the order of their ids. With no `system`, it may be any."""
        found = stored_at(self.snapshot, self.places(system, value))
        if system not in OWN_SYSTEMS:
            found = [
                each
                for each in found
                if any(self.are_same((system, value), held) for held in each.identifiers)
            ]
        return sorted({each.id: each for each in found}.values())

    def are_same(self, asked: tuple[str | None, str], held: tuple[str, str]) -> bool:
        return asked[1] == held[1] and (asked[0] is None or held[0] in self._spellings(asked[0]))

    def fellows(self, stored: Stored) -> list[Stored]:
        """Every record of its person."""
        places = self.snapshot.registry.with_fellows(places_by_id(self.snapshot, [stored.id]))
        return sorted(stored_at(self.snapshot, places))

    def replacement(self, patient: dict[str, Any]) -> list[Stored] | None:
        """The records that its link replaced-by names, or None if it has no such link."""
        links = (link for link in patient.get("link") or () if link.get("type") == "replaced-by")
        if not isinstance(other := next((link.get("other") for link in links), None), dict):
            return None
        for system, value in identifiers_of({"identifier": [other.get("identifier") or {}]}):
            return self.holders(system, value)
        key = str(other.get("reference")).partition("/_history")[0].rpartition("Patient/")[2]
        return self.holders(RECORD_SYSTEM, original_id(self.snapshot.registry, key))

    def survivor(self, stored: Stored) -> Stored | None:
        """The record that stands for it now. None if it was replaced by one that cannot be told."""
        seen = set()
        while (found := self.replacement(stored.given)) is not None:
            seen.add(stored.id)
            found = [each for each in found if each.id not in seen]
            if len({each.person for each in found}) != 1:
                return None
            stored = found[0]
        return stored

    def places(self, system: str | None, value: str) -> np.ndarray:
        """Of the holders, and perhaps of a few others."""
        parts, registry = [np.zeros((0, 2), np.int64)], self.snapshot.registry
        if system in (None, RECORD_SYSTEM):
            parts.append(places_by_id(self.snapshot, [value]))
        if system in (None, PERSON_SYSTEM):
            with self._store.reading() as (_, ledger):
                parts.append(places_of(registry, [ledger.aliases([value]).get(value, value)]))
        for number, segment in enumerate(() if system in OWN_SYSTEMS else registry.segments):
            hashes, rows, _ = self._listing(segment)
            start, stop = (hashes.searchsorted(hash(value), side) for side in ("left", "right"))  # type: ignore[call-overload]
            rows = np.setdiff1d(rows[start:stop], segment.removed)
            parts.append(np.column_stack([np.full(len(rows), number), rows]))
        return np.concatenate(parts)

    def _spellings(self, system: str) -> set[str]:
        """An ordinary table's field has a system of fastid's, and answers to one that names it too."""
        named = (
            field for field in self.snapshot.learned.fields if names_field(column_of_system(system), field)
        )
        return {system, *filter(None, (system_of_column(element_of(field) or "") for field in named))}

    def _listing(self, segment: Segment) -> _Listing:
        if (key := id(codes := segment.arrays["codes"])) not in _listings:
            _listings[key] = self._list(segment)
            weakref.finalize(codes, _listings.pop, key, None)
        return _listings[key]

    def _list(self, segment: Segment) -> _Listing:
        fields, parts, systems = self.snapshot.learned.fields, [np.zeros((0, 2), np.int64)], set()
        numbered = [
            (system, field, column)
            for field, column in zip(fields, self.snapshot.alignment(fields).sources, strict=True)
            if column and (system := system_of_column(element_of(field) or ""))
        ]
        for span in spans(segment.n_rows, _STEP_ROWS):
            table, found = segment.raw(np.arange(segment.n_rows)[span]), []
            resources = table[RESOURCE].to_pylist() if RESOURCE in table.column_names else [None] * len(table)
            for row, text in enumerate(resources):
                with suppress(msgspec.DecodeError):
                    held = identifiers_of({"identifier": _decode(text).identifier}) if text else []
                    found += [(system, value, row) for system, value in held]
            for system, field, column in numbered:
                for row, cell in enumerate(table[column].to_pylist() if column in table.column_names else ()):
                    if cell and not resources[row]:
                        found += [(system, value.strip(), row) for value in field.values_in(cell)]
            systems |= {system for system, _, _ in found}
            parts.append(
                np.array([(hash(value), span.start + row) for _, value, row in found], np.int64).reshape(
                    -1, 2
                )
            )
        hashes, rows = np.concatenate(parts).T
        return _Listing(hashes[order := np.argsort(hashes)], rows[order], frozenset(systems))
