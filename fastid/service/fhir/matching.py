"""The operation Patient/$match: who a Patient may be, and how sure that is."""

from typing import NamedTuple
from uuid import uuid4

from fastid.errors import InputError
from fastid.index import lookup
from fastid.index.resolving import Terms, resolved
from fastid.mapping.pairing import align
from fastid.resolve.ids import people_of
from fastid.resolve.strangers import are_strangers
from fastid.service.fhir.elements import record_of
from fastid.service.fhir.identifiers import Identifiers
from fastid.service.fhir.outcomes import Resource
from fastid.service.fhir.patients import Stored, places_by_id, stored_at
from fastid.store.base import Store, in_memory
from fastid.tables.columns import listed
from fastid.tables.patients import OWN_SYSTEMS, column_of_system, identifiers_of, patient_values
from fastid.tables.source import Input

CERTAIN, PROBABLE, POSSIBLE = GRADES = "certain", "probable", "possible"

_LEAST = {CERTAIN: 0.99, PROBABLE: 0.5, POSSIBLE: 0.01}  # probability. Below the last, nobody is shown.


class Found(NamedTuple):
    """The score is None for someone who was found by an identifier that the model does not weigh."""

    stored: Stored
    grade: str
    score: float | None


class Matching:
    """`found` has each person once, the likeliest first. `unused` names what was not compared."""

    def __init__(self, store: Store, identifiers: Identifiers, patient: Resource) -> None:
        self._store, self._identifiers, self._snapshot = store, identifiers, identifiers.snapshot
        fields, values = self._snapshot.learned.fields, patient_values(patient)
        spare = align(fields, list(record_of(values, fields)), None, "the Patient").unused
        asked = [
            (system, value)
            for system, value in identifiers_of(patient)
            if system in OWN_SYSTEMS or (system and column_of_system(system) in spare)
        ]
        holders = [(each, held) for each in asked for held in identifiers.holders(*each)]
        for (_, value), held in holders:  # A system that repeats another stands for it.
            for alias in (column_of_system(system) for system, other in held.identifiers if other == value):
                if alias in fields.names and not values.get(alias):
                    values[alias] = [value]
        self._record = record_of(values, fields)
        self._is_compared = any(align(fields, list(self._record), None, "the Patient").used)
        if not self._is_compared and not any(identifiers.knows(system) for system, _ in asked):
            raise InputError(
                f"The Patient has nothing that this index compares. Give some of {listed(fields.names)}."
            )
        self.found, self.unused = self._by_the_model() if self._is_compared else ([], ())
        self.unused = tuple(
            key for key in self.unused if not any(key == column_of_system(each[0]) for each, _ in holders)
        )
        self._add_holders([(system in OWN_SYSTEMS, held) for (system, _), held in holders])

    def _by_the_model(self) -> tuple[list[Found], tuple[str, ...]]:
        match, people = lookup.identify(self._snapshot, self._record), dict[str, tuple[Stored, float]]()
        candidates = [each for each in match.candidates if each.probability >= _LEAST[POSSIBLE] / 10]
        records = stored_at(self._snapshot, places_by_id(self._snapshot, [each.id for each in candidates]))
        for candidate, stored in zip(candidates, records, strict=True):
            survivor = self._identifiers.survivor(stored) or stored
            first, score = people.get(survivor.person, (survivor, 0.0))
            people[survivor.person] = first, min(score + candidate.probability, 1.0)
        found = []
        heir = records and self._identifiers.survivor(records[0])
        for stored, score in sorted(people.values(), key=lambda each: -each[1]):
            if grade := next((grade for grade in GRADES if score >= _LEAST[grade]), None):
                # A Patient that was replaced speaks for its survivor, however unlike the two are.
                is_heir = stored == heir != records[0]
                is_too_sure = grade == CERTAIN and not (match.id and (is_heir or self._would_join(stored)))
                found.append(Found(stored, PROBABLE if is_too_sure else grade, score))
        return found, match.unused

    def _would_join(self, stored: Stored) -> bool:
        """Resolves the record, and commits nothing. So the index's rules and threshold have their say."""
        if self._identifiers.survivor(stored) is None:
            return False
        table = Input([self._record | {self._snapshot.id_column: uuid4().hex}], {})
        after, rows = resolved(
            self._store, self._snapshot, in_memory, table=table, terms=Terms(), may_wait=False
        )
        (row,) = rows.to_pylist()
        fellows = stored_at(after, after.registry.with_fellows(places_by_id(after, [row["id"]])))
        survivors = (self._identifiers.survivor(each) for each in fellows if each.id != row["id"])
        ids = [each.id for each in survivors if each]
        people = people_of(self._snapshot.registry.take(places_by_id(self._snapshot, ids)))
        return stored.person in people and row["probability"] >= _LEAST[CERTAIN]

    def _add_holders(self, holders: list[tuple[bool, Stored]]) -> None:
        """fastid's own id is certain, unless it is of several people or the rest of the Patient disagrees."""
        named: dict[str, Found] = {}
        for is_own, held in sorted(holders, key=lambda each: each[0]):
            survivor = self._identifiers.survivor(held)
            grade = POSSIBLE if self._contradicts(held) else CERTAIN if is_own and survivor else PROBABLE
            stored = survivor or held
            named[stored.person] = Found(stored, grade, None)
        weighed = {each.stored.person: each for each in self.found}
        for person, each in named.items():
            other = weighed.get(person, each)
            weighed[person] = other._replace(grade=min(each.grade, other.grade, key=GRADES.index))
        found = sorted(weighed.values(), key=lambda each: GRADES.index(each.grade))
        if len(found) > 1:
            found = [each._replace(grade=PROBABLE) if each.grade == CERTAIN else each for each in found]
        self.found = found

    def _contradicts(self, held: Stored) -> bool:
        if not self._is_compared:
            return False
        snapshot, reader = self._snapshot, lookup.reader_for(self._snapshot, self._record, None, None)
        ours, theirs = (
            reader.one(reader.cells(self._record)),
            snapshot.registry.take(places_by_id(snapshot, [held.id])),
        )
        return bool(are_strangers(snapshot.learned, snapshot.registry, ours, theirs)[0])
