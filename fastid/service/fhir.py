"""FHIR R4: the operation Patient/$match, reading a Patient, and the statement of capabilities."""

from asyncio import to_thread
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import uuid4

from fastid.api.index import Index, snapshot_of
from fastid.errors import InputError
from fastid.index import lookup
from fastid.mapping.pairing import align
from fastid.resolve.ids import find_records
from fastid.service.api import found
from fastid.service.elements import fhir_id, patient_at, record_id, record_of
from fastid.service.web import Access, RefusalError, Request, Route
from fastid.tables.columns import listed
from fastid.tables.patients import patient_values
from fastid.version import __version__

BASE = "/fhir"
MEDIA_TYPE = "application/fhir+json"

_GRADE = "http://hl7.org/fhir/StructureDefinition/match-grade"
_GRADES = ((0.5, "probable"), (0.01, "possible"), (0.0, "certainly-not"))  # by least probability
_CODES = {401: "login", 403: "forbidden", 404: "not-found", 405: "not-supported", 408: "timeout"}
_CODES |= {413: "too-long", 415: "not-supported", 500: "exception", 503: "transient"}

Resource = dict[str, Any]


def failure(refusal: RefusalError) -> Resource:
    return _outcome("error", _CODES.get(refusal.status, "invalid"), str(refusal))


def _outcome(severity: str, code: str, text: str) -> Resource:
    return {
        "resourceType": "OperationOutcome",
        "issue": [{"severity": severity, "code": code, "diagnostics": text}],
    }


class Fhir:
    def __init__(self, index: Index) -> None:
        self._index, self._started = index, datetime.now(UTC).isoformat(timespec="seconds")

    def routes(self) -> list[Route]:
        route = partial(Route, gives=Resource, media_type=MEDIA_TYPE)
        return [
            route("GET", f"{BASE}/metadata", Access.OPEN, self.capabilities),
            route("POST", f"{BASE}/Patient/$match", Access.READ, self.match_patient, Resource),
            route("GET", f"{BASE}/Patient/{{id}}", Access.READ, self.read_patient),
        ]

    async def capabilities(self, request: Request) -> Resource:
        """The CapabilityStatement."""
        match = {"name": "match", "definition": "http://hl7.org/fhir/OperationDefinition/Patient-match"}
        patient = {"type": "Patient", "interaction": [{"code": "read"}], "operation": [match]}
        return {
            "resourceType": "CapabilityStatement",
            "status": "active",
            "date": self._started,
            "kind": "instance",
            "software": {"name": "fastid", "version": __version__},
            "implementation": {"description": "An index of people", "url": request.origin + BASE},
            "fhirVersion": "4.0.1",
            "format": [MEDIA_TYPE, "json"],
            "rest": [{"mode": "server", "resource": [patient]}],
        }

    async def read_patient(self, request: Request) -> Resource:
        """A record as a Patient."""
        snapshot = snapshot_of(self._index)
        (place,) = await found(lambda: find_records(snapshot, [record_id(snapshot, request.key)]))
        return patient_at(snapshot, place)

    async def match_patient(self, request: Request) -> Resource:
        """Takes a Patient, or Parameters that hold one. Gives a Bundle of candidates, the likeliest first."""
        return await to_thread(self._match, request.origin, *_parameters(request.body))

    def _match(self, origin: str, patient: Any, only_certain: bool, count: int | None) -> Resource:
        snapshot = snapshot_of(self._index)  # One for all: a candidate may be removed before it is fetched.
        record = record_of(patient_values(patient), snapshot.learned.fields)
        if not any(align(snapshot.learned.fields, list(record), None, "the Patient").used):
            wanted = listed(snapshot.learned.fields.names)
            raise InputError(f"The Patient has nothing that this index compares. Give some of {wanted}.")
        match = lookup.identify(snapshot, record)
        kept = [c for c in match.candidates if c.id == match.id or not only_certain][:count]
        entries: list[Resource] = []
        for candidate in kept:
            grade = next(grade for least, grade in _GRADES if candidate.probability >= least)
            extension = {"url": _GRADE, "valueCode": "certain" if candidate.id == match.id else grade}
            entries.append(
                {
                    "fullUrl": f"{origin}{BASE}/Patient/{fhir_id(candidate.id)}",
                    "resource": patient_at(snapshot, find_records(snapshot, [candidate.id])[0]),
                    "search": {"extension": [extension], "mode": "match", "score": candidate.probability},
                }
            )
        if kept and match.unused:
            warning = _outcome("warning", "informational", f"Not compared: {listed(match.unused)}.")
            entries.append({"fullUrl": uuid4().urn, "resource": warning, "search": {"mode": "outcome"}})
        bundle = {"resourceType": "Bundle", "type": "searchset", "total": len(kept)}
        return bundle | {"entry": entries} if entries else bundle


def _parameters(body: Resource) -> tuple[Any, bool, int | None]:
    if body.get("resourceType") != "Parameters":
        return body, False, None
    given = body.get("parameter")
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        raise RefusalError(400, "The Parameters have no list 'parameter'. Give one, with the Patient.")
    named = {str(each.get("name")): each for each in given}
    if len(named) < len(given) or set(named) - {"onlyCertainMatches", "count"} != {"resource"}:
        raise RefusalError(
            400, "Give the parameter 'resource', and at most 'onlyCertainMatches' and 'count', once each."
        )
    only_certain = named["onlyCertainMatches"].get("valueBoolean") if "onlyCertainMatches" in named else False
    count = named.get("count", {}).get("valueInteger")
    if not isinstance(only_certain, bool):
        raise RefusalError(400, "'onlyCertainMatches' needs a valueBoolean.")
    if "count" in named and (type(count) is not int or count < 1):
        raise RefusalError(400, "'count' needs a valueInteger from 1 up.")
    return named["resource"].get("resource"), only_certain, count
