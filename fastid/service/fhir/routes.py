"""FHIR's routes. The statuses of $ihe-pix and of the conditional update follow IHE's ITI-83 and ITI-104."""

from asyncio import to_thread
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlencode
from uuid import uuid4

from fastid.api.index import Index, snapshot_of, store_of
from fastid.errors import InputError
from fastid.index.lookup import reader_for
from fastid.service.api import found
from fastid.service.fhir import queries
from fastid.service.fhir.elements import record_of
from fastid.service.fhir.identifiers import Identifiers
from fastid.service.fhir.ids import fhir_id, original_id
from fastid.service.fhir.matching import CERTAIN, Matching
from fastid.service.fhir.outcomes import BASE, MEDIA_TYPE, Resource, UnknownSystemError, outcome
from fastid.service.fhir.patients import (
    Stored,
    merged_away,
    person_as_patient,
    places_by_id,
    reference_to,
    stored_at,
)
from fastid.service.messages import Arrival
from fastid.service.web import Access, RefusalError, Reply, Request, Route, encode
from fastid.service.writer import Writer
from fastid.tables.columns import listed
from fastid.tables.patients import (
    MOST_SYSTEMS,
    PERSON_SYSTEM,
    RECORD_SYSTEM,
    RESOURCE,
    identifiers_of,
    patient_values,
    system_of_column,
)
from fastid.version import __version__

_GRADE = "http://hl7.org/fhir/StructureDefinition/match-grade"
_PATIENT = {
    "type": "Patient",
    "interaction": [{"code": "read"}, {"code": "search-type"}],
    "searchParam": [{"name": "identifier", "type": "token"}],
    "operation": [
        {"name": "match", "definition": "http://hl7.org/fhir/OperationDefinition/Patient-match"},
        {
            "name": "ihe-pix",
            "definition": "https://profiles.ihe.net/ITI/PIXm/OperationDefinition/IHE.PIXm.pix",
        },
    ],
}
_FED = {
    "interaction": [*_PATIENT["interaction"], {"code": "create"}, {"code": "update"}],
    "conditionalUpdate": True,
    "updateCreate": False,
}


class Fhir:
    def __init__(self, index: Index, writer: Writer, *, writable: bool) -> None:
        self._index, self._writer, self._writable = index, writer, writable
        self._started = datetime.now(UTC).isoformat(timespec="seconds")

    def routes(self) -> list[Route]:
        route = partial(Route, gives=Resource, media_type=MEDIA_TYPE, asks=queries.Asking)
        path, read, write = f"{BASE}/Patient", Access.READ, Access.WRITE
        return [
            route("GET", f"{BASE}/metadata", Access.OPEN, self.capabilities),
            route("POST", f"{path}/$match", read, self.match_patient, Resource, asks=queries.Narrowing),
            route("GET", f"{path}/$ihe-pix", read, self.cross_reference, asks=queries.CrossReferencing),
            route("GET", f"{path}/{{id}}", read, self.read_patient),
            route("GET", path, read, self.search_patients, asks=queries.Searching),
            route("POST", path, write, self.create_patient, Resource),
            route("PUT", path, write, self.feed_patient, Resource, asks=queries.Identifying),
            route("PUT", f"{path}/{{id}}", write, self.update_patient, Resource),
        ]

    async def capabilities(self, request: Request) -> Resource:
        """The CapabilityStatement."""
        return {
            "resourceType": "CapabilityStatement",
            "status": "active",
            "date": self._started,
            "kind": "instance",
            "software": {"name": "fastid", "version": __version__},
            "implementation": {"description": "An index of people", "url": request.origin + BASE},
            "fhirVersion": "4.0.1",
            "format": [MEDIA_TYPE, "json"],
            "rest": [{"mode": "server", "resource": [_PATIENT | _FED if self._writable else _PATIENT]}],
        }

    async def read_patient(self, request: Request) -> Resource:
        """A record as it was given, or else a person's best values."""
        return await found(self._read, request.key)

    async def search_patients(self, request: Request) -> Resource:
        """The Patients that hold an identifier."""
        asked = request.query
        holders = await to_thread(self._identifiers().holders, *queries.token(asked.identifier))
        entries = [_entry(request, each) for each in holders[asked.offset :][: asked.count]]
        pages = {"self": asked.offset}
        if entries and (end := asked.offset + asked.count) < len(holders):
            pages["next"] = end
        same = urlencode({"identifier": asked.identifier, "_count": asked.count})
        url = f"{request.origin}{BASE}/Patient?{same}&_offset="
        links = [{"relation": relation, "url": f"{url}{offset}"} for relation, offset in pages.items()]
        return _bundle(entries, len(holders)) | {"link": links}

    async def cross_reference(self, request: Request) -> Resource:
        """The other identifiers and Patients of the person who holds an identifier."""
        return await to_thread(self._cross_reference, request.query)

    async def match_patient(self, request: Request) -> Resource:
        """Takes a Patient, or Parameters that hold one. Gives a Bundle of candidates, the likeliest first."""
        patient, only_certain, count = queries.match_parameters(request.body, request.query)
        matching = await to_thread(Matching, store_of(self._index), self._identifiers(), patient)
        kept = [each for each in matching.found if each.grade == CERTAIN or not only_certain][:count]
        entries = [_entry(request, each.stored) for each in kept]
        for entry, (_, grade, score) in zip(entries, kept, strict=True):
            entry["search"]["extension"] = [{"url": _GRADE, "valueCode": grade}]
            entry["search"] |= {} if score is None else {"score": score}
        if kept and matching.unused:
            warning = outcome("warning", "informational", f"Not compared: {listed(matching.unused)}.")
            entries.append({"fullUrl": uuid4().urn, "resource": warning, "search": {"mode": "outcome"}})
        return _bundle(entries, len(kept))

    async def create_patient(self, request: Request) -> Reply:
        """Store a Patient under a new id, with its person or as a new one."""
        return await self._writer.in_turn(self._store, request, None)

    async def feed_patient(self, request: Request) -> Reply:
        """Update the Patient that holds an identifier, or store a new one if none does."""

        def feed() -> Reply:
            identifiers, asked = self._identifiers(), queries.token(request.query.identifier)
            holders = identifiers.holders(*asked)
            if len(holders) > 1:
                raise RefusalError(412, "Several Patients hold that identifier. Give one that only this has.")
            is_held = any(identifiers.are_same(asked, each) for each in identifiers_of(request.body))
            if not (is_held or (holders and asked[0] == RECORD_SYSTEM)):
                raise RefusalError(400, "The Patient lacks the identifier in the address. Give it in both.")
            return self._store(request, holders[0].id if holders else None)

        return await self._writer.in_turn(feed)

    async def update_patient(self, request: Request) -> Reply:
        """Update a stored Patient."""

        def update() -> Reply:
            snapshot = snapshot_of(self._index)
            if not len(places_by_id(snapshot, [key := original_id(snapshot.registry, request.key)])):
                raise RefusalError(404, "No record has that id. POST a new Patient, and it will get one.")
            if request.body.get("id") != request.key:
                raise RefusalError(400, "The Patient's id is not the one in the address. Give it in both.")
            return self._store(request, key)

        return await self._writer.in_turn(update)

    def _identifiers(self) -> Identifiers:
        """A request keeps to one snapshot: a record may be removed between being found and being fetched."""
        return Identifiers(store_of(self._index), snapshot_of(self._index))

    def _read(self, asked: str) -> Resource:
        snapshot = snapshot_of(self._index)
        key = original_id(snapshot.registry, asked)
        for stored in stored_at(snapshot, places_by_id(snapshot, [key])):
            return stored.served
        person = self._index.person(person_id=key)
        return (
            person_as_patient(snapshot, person) if person.id == key else merged_away(snapshot, key, person.id)
        )

    def _cross_reference(self, asked: queries.CrossReferencing) -> Resource:
        identifiers, (system, value) = self._identifiers(), queries.token(asked.source_identifier)
        if not system or not identifiers.knows(system):
            raise UnknownSystemError(400, "sourceIdentifier Assigning Authority not found")
        if not all(map(identifiers.knows, targets := asked.target_system)):
            raise UnknownSystemError(403, "targetSystem not found")
        if not (holders := identifiers.holders(system, value)):
            raise RefusalError(404, "sourceIdentifier Patient Identifier not found")
        survivors = {each.person: each for held in holders for each in [identifiers.survivor(held) or held]}
        if len(survivors) > 1:
            raise RefusalError(
                409, "Several people hold that identifier. Link them, or correct their records."
            )
        numbers, patients = dict[tuple[str, str], None](), []
        for each in identifiers.fellows(*survivors.values()):
            if identifiers.replacement(each.given) is not None:  # Its source no longer uses its numbers.
                continue
            wanted = [
                held
                for held in each.identifiers
                if held[0] and not identifiers.are_same((system, value), held)
                if any(identifiers.are_same((target, held[1]), held) for target in targets or [held[0]])
            ]
            numbers |= dict.fromkeys(wanted)
            is_source = system != PERSON_SYSTEM and each in holders
            if wanted and not is_source:
                patients.append({"name": "targetId", "valueReference": reference_to(each.id)})
        known = [
            {"name": "targetIdentifier", "valueIdentifier": {"system": s, "value": v}} for s, v in numbers
        ]
        return {"resourceType": "Parameters"} | ({"parameter": known + patients} if known else {})

    def _store(self, request: Request, key: str | None) -> Reply:
        """Under a new id if `key` is None."""
        identifiers, values = self._identifiers(), patient_values(request.body)
        snapshot = identifiers.snapshot
        record = record_of(values, snapshot.learned.fields)
        if sum(map(bool, map(system_of_column, snapshot.columns))) >= MOST_SYSTEMS:
            spare = set(reader_for(snapshot, record, None, None).alignment.unused) - set(snapshot.columns)
            record = {
                name: cell for name, cell in record.items() if not (name in spare and system_of_column(name))
            }
        record |= {snapshot.id_column: key or str(uuid4()), RESOURCE: encode(request.body).decode()}
        if (replacement := identifiers.replacement(request.body)) is not None:
            if len(people := {each.person for each in replacement if each.id != key}) != 1:
                raise InputError("The link replaced-by names no one stored person. Send the survivor first.")
            record[snapshot.entity_column or "entity"] = people.pop()
        row = self._writer.resolve_now(Arrival(record))  # type: ignore[arg-type]
        (stored,) = self._identifiers().holders(RECORD_SYSTEM, row["id"])
        return Reply(stored.served, 200 if key else 201, {b"location": _url(request, stored).encode()})


def _url(request: Request, stored: Stored) -> str:
    return f"{request.origin}{BASE}/Patient/{fhir_id(stored.id)}"


def _entry(request: Request, stored: Stored) -> Resource:
    return {"fullUrl": _url(request, stored), "resource": stored.served, "search": {"mode": "match"}}


def _bundle(entries: list[Resource], total: int) -> Resource:
    bundle = {"resourceType": "Bundle", "type": "searchset", "total": total}
    return bundle | {"entry": entries} if entries else bundle
