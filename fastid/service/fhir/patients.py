"""Records and people as the Patients that are served."""

from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fastid.fields.records import ID
from fastid.index.golden import Person
from fastid.resolve.ids import as_keys, people_of, texts
from fastid.service.fhir.elements import element_of, patient_from_fields
from fastid.service.fhir.ids import fhir_id
from fastid.service.fhir.outcomes import Resource
from fastid.store.snapshot import Snapshot
from fastid.tables.patients import OWN_SYSTEMS, PERSON_SYSTEM, RECORD_SYSTEM, RESOURCE, identifiers_of

_decode = msgspec.json.Decoder(Resource, float_hook=Decimal).decode  # FHIR's 1.50 is not 1.5.
# A person's element comes whole from the record that has their best value of the first of these columns.
_LEADS = {
    "name": ("last_name", "name", "first_name"),
    "birthDate": ("birth_date",),
    "gender": ("sex",),
    "address": ("street", "postcode", "city"),
    "multipleBirth": ("birth_order", "multiple_birth"),
    "deceased": (),
}


class Stored(NamedTuple):
    """A record's id, its person's, and the Patient that it was given as or that its fields make."""

    id: str
    person: str
    given: Resource

    @property
    def served(self) -> Resource:
        own = [{"system": RECORD_SYSTEM, "value": self.id}, {"system": PERSON_SYSTEM, "value": self.person}]
        return self.given | {"id": fhir_id(self.id), "identifier": [*self.given_identifiers, *own]}

    @property
    def given_identifiers(self) -> list[Resource]:
        return [each for each in self.given.get("identifier") or () if each.get("system") not in OWN_SYSTEMS]

    @property
    def identifiers(self) -> list[tuple[str, str]]:
        return identifiers_of(self.served)


def stored_at(snapshot: Snapshot, places: np.ndarray) -> list[Stored]:
    records, rows = snapshot.registry.take(places), snapshot.registry.raw(places).to_pylist()
    patients = (
        _given(row) or patient_from_fields(snapshot, at, row) for at, row in zip(places, rows, strict=True)
    )
    return list(map(Stored, texts(records, ID), people_of(records), patients))


def _given(row: dict[str, Any]) -> Resource | None:
    """None unless the column holds a Patient: an ordinary table may have one of that name."""
    try:
        patient = _decode(row.get(RESOURCE) or "")
    except msgspec.DecodeError:
        return None
    return patient if patient.get("resourceType") == "Patient" else None


def places_by_id(snapshot: Snapshot, ids: list[str]) -> np.ndarray:
    """Of those that are stored, in order."""
    which, places = snapshot.registry.find(ID, as_keys(ids))
    return places[np.argsort(which)]


def person_as_patient(snapshot: Snapshot, person: Person) -> Resource:
    """The best values, and a link to each record."""
    records = {each.id: each for each in stored_at(snapshot, places_by_id(snapshot, list(person.record_ids)))}
    fields = snapshot.learned.fields
    best = {
        element_of(field): source
        for field, columns in zip(fields, snapshot.alignment(fields).used, strict=True)
        for column in columns
        if (source := person.sources.get(column)) in records
    }

    def in_order(*leads: str) -> list[Resource]:
        return [records[key].given for key in (*(best[lead] for lead in leads if lead in best), *records)]

    patient: Resource = {**_about(person.id), "active": True}
    known = {
        (each.get("system"), each.get("value")): each
        for r in records.values()
        for each in r.given_identifiers
    }
    patient["identifier"] += known.values()
    for element, leads in _LEADS.items():
        choices = (
            {name: each[name] for name in each if name.startswith(element)} for each in in_order(*leads)
        )
        patient |= next(filter(None, choices), {})
    for kind in ("phone", "email"):
        lists = (
            [one for one in each.get("telecom") or () if one.get("system") == kind] for each in in_order(kind)
        )
        if contacts := next(filter(None, lists), None):
            patient["telecom"] = patient.get("telecom", []) + contacts
    return patient | {"link": [{"other": reference_to(key), "type": "seealso"} for key in records]}


def merged_away(snapshot: Snapshot, former: str, person: str) -> Resource:
    """Where a record has the same id as the person, a reference would lead to that record."""
    other: Resource = {"identifier": {"system": PERSON_SYSTEM, "value": person}}
    other |= {} if len(places_by_id(snapshot, [person])) else reference_to(person)
    return _about(former) | {"active": False, "link": [{"other": other, "type": "replaced-by"}]}


def reference_to(key: str) -> Resource:
    return {"reference": f"Patient/{fhir_id(key)}"}


def _about(person: str) -> Resource:
    identifier = {"system": PERSON_SYSTEM, "value": person}
    return {"resourceType": "Patient", "id": fhir_id(person), "identifier": [identifier]}
