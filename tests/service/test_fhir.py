"""FHIR, through real clients. They accept made-up codes, so the tests check those."""

import json
import re
from operator import itemgetter

import pytest
from fhirclient.client import FHIRClient
from fhirclient.models.bundle import Bundle
from fhirclient.models.patient import Patient
from fhirpy import SyncFHIRClient
from fhirpy.base.exceptions import OperationOutcome

import fastid
from fastid.fields.kinds import KINDS
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.mapping.pairing import align
from fastid.resolve.judging import find_records
from fastid.service.elements import patient_at, record_of
from fastid.tables import read_table
from fastid.tables.patients import patient_values

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MATCH = "/fhir/Patient/$match"
SSN = "http://hl7.org/fhir/sid/us-ssn"
IRIS = {
    "resourceType": "Patient",
    "id": "iris",
    "text": {"status": "generated", "div": "<div>Iris</div>"},
    "identifier": [{"system": SSN, "value": "417263958"}, {"system": "urn:oid:1.23.4", "value": "55501234"}],
    "name": [{"use": "maiden", "family": "Quarrel"}, {"family": "Tennant", "given": ["Iris", "May"]}],
    "telecom": [{"system": "phone", "value": "07700 900418"}, {"system": "url", "value": "iris.example"}],
    "gender": "female",
    "birthDate": "1984-03",
    "address": [{"line": ["4 Oak Road", "Flat 2"], "city": "Dunmere", "postalCode": "04217"}],
    "multipleBirthInteger": 2,
}


def as_patient(row):
    def filled(**elements):
        return {name: value for name, value in elements.items() if value and value != [{}]}

    given = [row["first_name"], row["middle_name"]] if row["first_name"] else []
    return filled(
        resourceType="Patient",
        id=row["id"],
        name=[filled(family=row["last_name"], given=list(filter(None, given)))],
        birthDate=row["birth_date"],
        gender={"F": "female", "M": "male"}.get(row["sex"]),
        address=[
            filled(line=row["street"] and [row["street"]], city=row["city"], postalCode=row["postcode"])
        ],
        telecom=row["phone"] and [{"system": "phone", "value": row["phone"]}],
    )


def parameters(patient, **options):
    kinds = {bool: "valueBoolean", int: "valueInteger", str: "valueString"}
    more = [{"name": name, kinds[type(value)]: value} for name, value in options.items()]
    return {"resourceType": "Parameters", "parameter": [{"name": "resource", "resource": patient}, *more]}


def grades(bundle):
    return [entry["search"]["extension"][0]["valueCode"] for entry in bundle.get("entry", [])]


def write(path, patients):
    path.write_text("".join(json.dumps(patient) + "\n" for patient in patients))
    return path


def test_both_clients_get_the_librarys_answers(reader, index, sample):
    smart = FHIRClient({"app_id": "test", "api_base": f"{reader.url}/fhir"}).server
    smart.session.headers["Authorization"] = bearer = f"Bearer {reader.token}"
    statement, other = smart.capabilityStatement, SyncFHIRClient(f"{reader.url}/fhir", bearer)
    assert (statement.fhirVersion, statement.kind, statement.rest[0].mode) == ("4.0.1", "instance", "server")
    assert statement.rest[0].resource[0].operation[0].name == "match"
    for query in [row for row in sample["queries"].slice(0, 25).to_pylist() if row["first_name"]]:
        match, patient = index.identify(query), as_patient(query)
        response = smart.post_json("Patient/$match", parameters(patient))
        bundle = Bundle(response.json())
        assert (response.headers["content-type"], bundle.type) == ("application/fhir+json", "searchset")
        entries = [entry for entry in bundle.entry or [] if entry.search.mode == "match"]
        assert [(e.resource.id, e.search.score) for e in entries] == [
            (c.id, c.probability) for c in match.candidates
        ]
        certain = [e.resource.id for e in entries if e.search.extension[0].valueCode == "certain"]
        assert certain == [match.id] * bool(match.id) and bundle.total == len(entries)
        assert other.execute("Patient/$match", data=patient)["total"] == bundle.total
    stored = as_patient(sample["registry"].slice(1, 1).to_pylist()[0])
    assert (
        Patient.read("r1", smart).as_json()
        == other.reference("Patient", "r1").to_resource().serialize()
        == stored
    )
    with pytest.raises(OperationOutcome):
        other.execute("Patient/$match", data={"resourceType": "Observation"})


def test_doubt_nobody_and_a_warning(writer, changing):
    twin = {"first_name": "Odile", "last_name": "Farthingale", "birth_date": "1966-02-03"}
    fastid.Index.open(changing).add([twin | {"id": "twin-1"}, twin | {"id": "twin-2"}])
    asked = {"resourceType": "Patient", "name": [{"text": "Farthingale, Odile"}], "birthDate": "1966-02-03"}
    assert grades(writer.post(MATCH, asked))[:2] == ["possible"] * 2
    assert len(grades(writer.post(MATCH, parameters(asked, count=1)))) == 1
    nobody = {"resourceType": "Bundle", "type": "searchset", "total": 0}
    assert writer.post(MATCH, parameters(asked, onlyCertainMatches=True)) == nobody
    last = writer.post(MATCH, asked | {"identifier": IRIS["identifier"]})["entry"][-1]
    assert last["search"] == {"mode": "outcome"} and SSN in last["resource"]["issue"][0]["diagnostics"]


def test_any_id_can_be_read_back(writer, changing):
    ids = ["ward:7/ü", "b32.AA", "..", "ü" * 50]
    record = {"first_name": "Ulla", "last_name": "Wrenfield", "birth_date": "1950-02-31", "city": "Yarby"}
    fastid.Index.open(changing).add([record | {"id": key} for key in ids])
    asked = {
        "resourceType": "Patient",
        "name": [{"family": "Wrenfield", "given": ["Ulla"]}],
        "birthDate": "1950-02-31",
    }
    entries = writer.post(MATCH, parameters(asked, count=4))["entry"]
    assert sorted(patient_values(entry["resource"])["id"][0] for entry in entries) == sorted(ids)
    for url, resource in map(itemgetter("fullUrl", "resource"), entries):
        assert re.fullmatch(r"[A-Za-z0-9.-]{1,64}", resource["id"]) and resource["birthDate"] == "1950-02"
        assert writer.get(url.removeprefix(writer.url)) == resource


@pytest.mark.parametrize(
    ("path", "body", "status", "code"),
    [
        ("/fhir/Patient/nobody", None, 404, "not-found"),
        ("/fhir/Patient/b32.ü", None, 404, "not-found"),
        ("/fhir/Observation", None, 404, "not-found"),
        (MATCH, {"resourceType": "Patient"}, 422, "invalid"),
        (MATCH, IRIS | {"name": "Iris Tennant"}, 422, "invalid"),
        (MATCH, IRIS | {"name": [{"given": "Iris"}]}, 422, "invalid"),
        (MATCH, parameters(IRIS, count=0), 400, "invalid"),
        (MATCH, parameters(IRIS, onlyCertainMatches="yes"), 400, "invalid"),
    ],
)
def test_a_failure_is_an_operation_outcome(reader, path, body, status, code):
    outcome = reader.expect(status, "POST" if body else "GET", path, body)
    assert outcome["resourceType"] == "OperationOutcome" and "Iris" not in str(outcome)
    assert (outcome["issue"][0]["severity"], outcome["issue"][0]["code"]) == ("error", code)


def test_elements_go_to_fields_by_their_roles():
    fields = [
        ("Vorname", "name", Role.GIVEN_NAME),
        ("Nachname", "name", Role.FAMILY_NAME),
        ("geboren", "date", Role.BIRTH),
        ("admitted", "date", Role.NONE),
        ("PLZ", "code", Role.HOUSEHOLD),
        ("birth_city", "text", Role.NONE),
        ("Handy", "phone", Role.HOUSEHOLD),
        ("SSN", "identifier", Role.IDENTIFIER),
        ("passport", "identifier", Role.IDENTIFIER),
    ]
    schema = Schema(KINDS[kind](name, role=role) for name, kind, role in fields)
    record = record_of(patient_values(IRIS), schema)
    cells = align(schema, list(record), None, "").record(record)
    assert cells == [
        "Iris",
        '["Tennant", "Quarrel" ]',
        "1984-03",
        "",
        "04217",
        "",
        "07700 900418",
        "417263958",
        "",
    ]


@pytest.mark.parametrize("kind", ["patient", " Patient ", "Patient.", "Ｐatient"])
def test_a_misspelt_resource_type_is_refused(index, kind, tmp_path):
    path = write(tmp_path / "Patient.ndjson", [{"resourceType": kind, "name": [{"family": "Roe"}]}])
    with pytest.raises(fastid.InputError, match=r"record 1 of .*not 'Patient'"):
        index.match(path)


def test_a_bulk_file_matches_and_resolves_as_its_table_does(index, model, sample, tmp_path):
    rows = [row for row in sample["queries"].slice(0, 100).to_pylist() if row["first_name"]]
    path = write(tmp_path / "Patient.ndjson", map(as_patient, rows))
    assert index.match(path) == index.match(rows)
    ours, theirs = (fastid.Index.build([], model=model).resolve(table) for table in (path, rows))
    assert ours.drop_columns("person_id") == theirs.drop_columns("person_id")
    with pytest.raises(fastid.InputError, match=r"record 2 of .*not 'Patient'"):
        read_table(write(path, [IRIS, {"resourceType": "Observation"}]))


def test_an_index_of_patients_keeps_every_value_and_each_system_apart(sample, tmp_path):
    patients = [as_patient(row) for row in sample["registry"].slice(0, 30).to_pylist()]
    for number, patient in enumerate(patients):
        patient["identifier"] = [{"system": "urn:oid:1.23.4", "value": str(10**7 + number * 594_211)}]
    index = fastid.Index.build(write(tmp_path / "Patient.ndjson", [*patients, IRIS]), trees=0)
    snapshot = index._now()
    stored = patient_at(snapshot, find_records(snapshot, ["iris"])[0])
    assert patient_values(Patient(stored).as_json()) == patient_values(IRIS)

    def finding(system):
        asked = {
            "resourceType": "Patient",
            "name": [{"family": "Quarrel", "given": ["Iris"]}],
            "birthDate": "1984",
        }
        asked["identifier"] = [{"system": system, "value": "55501234"}]
        (row,) = index.match(write(tmp_path / "asked.ndjson", [asked]), explain=True).to_pylist()
        assert row["candidate_id"] == "iris"
        return row["explanation"].partition("Missing")[0]

    assert "1.23.4" in finding("urn:oid:1.23.4") and "1.23.4" not in finding("urn:oid:1.2.34")
