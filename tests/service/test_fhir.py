"""FHIR, through real clients. They accept made-up codes, so the tests check those."""

import json
import re
from collections import Counter
from operator import itemgetter

import pytest
from fhirclient.client import FHIRClient
from fhirclient.models.bundle import Bundle
from fhirclient.models.fhirelementfactory import FHIRElementFactory
from fhirclient.models.patient import Patient
from fhirpy import SyncFHIRClient
from fhirpy.base.exceptions import OperationOutcome

import fastid
from fastid.fields.kinds import KINDS
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.mapping.pairing import align
from fastid.service.fhir.elements import record_of
from fastid.service.fhir.identifiers import Identifiers
from fastid.service.fhir.matching import Matching
from fastid.tables import patients, read_batches, read_table
from fastid.tables.patients import patient_values
from tests.resolve.kit import ANN
from tests.service.kit import serving

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MATCH = "/fhir/Patient/$match"
SSN = "http://hl7.org/fhir/sid/us-ssn"
RED, BLUE = "urn:oid:1.23.4", "https://blue.example/mrn"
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
    found = [entry for entry in bundle.get("entry", []) if entry["search"]["mode"] == "match"]
    return {entry["resource"]["id"]: entry["search"]["extension"][0]["valueCode"] for entry in found}


def own(patient, system):
    (value,) = (each["value"] for each in patient["identifier"] if each["system"] == f"urn:fastid:{system}")
    return value


def as_given(patient):
    theirs = [each for each in patient["identifier"] if not each["system"].startswith("urn:fastid:")]
    return {name: value for name, value in (patient | {"identifier": theirs}).items() if value != []}


def named(given, family, born, **more):
    return {
        "resourceType": "Patient",
        "name": [{"family": family, "given": [given]}],
        "birthDate": born,
    } | more


def numbered(system, value):
    return [{"system": system, "value": value}]


class Client:
    """Asks through fhirpy. fhirclient's models must take each reply whole."""

    def __init__(self, service):
        self.service, self.real = service, SyncFHIRClient(f"{service.url}/fhir", f"Bearer {service.token}")

    def ask(self, path, method="get", data=None, **parameters):
        return valid(self.real.execute(path, method, data, parameters))

    def match(self, patient, **parameters):
        return grades(self.ask("Patient/$match", "post", patient, **parameters))

    def feed(self, system, value, patient):
        patient = {"identifier": numbered(system, value)} | patient
        return self.ask("Patient", "put", patient, identifier=f"{system}|{value}")

    def search(self, identifier):
        return [
            valid(each.serialize())["id"]
            for each in self.real.resources("Patient").search(identifier=identifier)
        ]

    def pix(self, source, *targets):
        found = self.ask("Patient/$ihe-pix", sourceIdentifier=source, targetSystem=list(targets))
        names = {"targetIdentifier": "valueIdentifier", "targetId": "valueReference"}
        return {"|".join(each[names[each["name"]]].values()) for each in found.get("parameter", [])}

    def refused(self, status, method, path, body=None, **options):
        (issue,) = valid(self.service.expect(status, method, f"/fhir/{path}", body, **options))["issue"]
        assert issue["severity"] == "error"
        return issue["code"]


def valid(resource):
    resource = json.loads(json.dumps(resource))
    assert FHIRElementFactory.instantiate(resource["resourceType"], resource).as_json() == resource
    return resource


@pytest.fixture(scope="module")
def clinic(make_folder):
    with serving(folder := make_folder(), "--writable") as service:
        yield Client(service), fastid.Index.open(folder)


def write(path, patients):
    path.write_text("".join(json.dumps(patient) + "\n" for patient in patients))
    return path


def test_both_clients_get_the_librarys_answers(reader, index, model, sample):
    smart, client = FHIRClient({"app_id": "test", "api_base": f"{reader.url}/fhir"}).server, Client(reader)
    smart.session.headers["Authorization"] = f"Bearer {reader.token}"
    seen = Counter()
    for query in [row for row in sample["queries"].slice(0, 25).to_pylist() if row["first_name"]]:
        match, patient = index.identify(query), as_patient(query)
        response = smart.post_json("Patient/$match", parameters(patient))
        bundle, graded = Bundle(response.json()), client.match(patient)
        assert (response.headers["content-type"], bundle.type) == ("application/fhir+json", "searchset")
        assert [(e.resource.id, e.search.score) for e in bundle.entry or [] if e.search.mode == "match"] == [
            (c.id, c.probability) for c in match.candidates if c.probability >= 0.01
        ]
        assert bundle.total == len(graded) and graded == grades(response.json())
        if "certain" in graded.values():
            trial = fastid.Index.build(sample["registry"], model=model)
            trial.resolve(query | {"id": "asked"})
            assert graded == {match.id: "certain"} and match.id in trial.person("asked").record_ids
        seen.update(graded.values() or ["nobody"])
    assert {"certain", "nobody"} <= seen.keys() <= {"certain", "probable", "possible", "nobody"}
    served = Patient.read("r1", smart).as_json()
    assert as_given(served) == as_patient(sample["registry"].slice(1, 1).to_pylist()[0])
    assert (own(served, "record"), own(served, "person")) == ("r1", index.person("r1").id)
    with pytest.raises(OperationOutcome):
        client.match({"resourceType": "Observation"})


def test_the_statement_lists_what_may_be_asked(reader, clinic):
    for client, writes in ((Client(reader), set()), (clinic[0], {"create", "update"})):
        statement = client.ask("metadata")
        (patient,) = statement["rest"][0]["resource"]
        assert (statement["fhirVersion"], statement["kind"]) == ("4.0.1", "instance")
        assert {each["code"] for each in patient["interaction"]} == {"read", "search-type"} | writes
        assert [each["name"] for each in patient["operation"]] == ["match", "ihe-pix"]
        assert patient["searchParam"] == [{"name": "identifier", "type": "token"}]
        assert patient.get("conditionalUpdate", False) == bool(writes)
    assert Client(reader).refused(403, "POST", "Patient", IRIS) == "forbidden"


def test_a_doubtful_match_is_never_certain(clinic):
    client, index = clinic
    twin = {"first_name": "Odile", "last_name": "Farthingale", "birth_date": "1966-02-03"}
    index.add([twin | {"id": key, "entity": key} for key in ("twin-1", "twin-2")])
    asked = {
        "resourceType": "Patient",
        "name": [{"text": "Dr. Odile Farthingale"}],
        "birthDate": "1966-02-03",
    }
    assert client.match(asked) == {"twin-1": "possible", "twin-2": "possible"}
    assert len(client.match(parameters(asked, count=1))) == len(client.match(asked, count=1)) == 1
    assert client.match(parameters(asked, onlyCertainMatches=True)) == {}
    assert client.match(asked, onlyCertainMatches="true") == {}
    last = client.ask("Patient/$match", "post", asked | {"identifier": numbered(SSN, "1")})["entry"][-1]
    assert last["search"] == {"mode": "outcome"} and SSN in last["resource"]["issue"][0]["diagnostics"]


def test_what_resolve_would_not_join_is_not_certain(model):
    index = fastid.Index.build([ANN | {"id": "ann"}], model=model)

    def graded():
        identifiers = Identifiers(index._store, index._now())
        patient = named(ANN["first_name"], ANN["last_name"], ANN["birth_date"])
        return [each.grade for each in Matching(index._store, identifiers, patient).found]

    assert graded() == ["certain"] and len(index) == 1
    index.resolve(threshold=1 - 1e-15)
    assert graded() == ["probable"]


def test_a_junior_is_not_the_senior(clinic):
    def corwin(suffix):
        name = {"family": "Haldane", "given": ["Corwin"], "suffix": [suffix]}
        return {
            "resourceType": "Patient",
            "name": [name],
            "address": IRIS["address"],
            "telecom": IRIS["telecom"],
        }

    senior = clinic[0].ask("Patient", "post", corwin("Sr"))["id"]
    assert clinic[0].match(corwin("Sr"))[senior] in ("certain", "probable")
    assert clinic[0].match(corwin("Jr")).get(senior) in (None, "possible")


def test_a_person_is_fed_found_and_cross_referenced(clinic):
    client, index = clinic
    wren = named("Wren", "Okonedo", "1977-08-09", gender="female", telecom=IRIS["telecom"][:1])
    whole = wren | {"active": True, "deceasedBoolean": False, "identifier": numbered(RED, "R,1|")}
    whole["name"] = [
        wren["name"][0] | {"use": "official", "period": {"start": "2001"}},
        {"given": ["Birdie"]},
    ]
    created = client.service.ask("POST", "/fhir/Patient", whole | {"id": "r1"})
    red = valid(created.json())
    assert (created.status_code, created.headers["location"].rpartition("/")[2]) == (201, red["id"])
    assert red == client.ask(f"Patient/{red['id']}") and as_given(red) == whole | {"id": red["id"]} != "r1"
    blue, person = client.feed(BLUE, "B1", wren), own(red, "person")
    moved = client.feed(BLUE, "B1", wren | {"address": IRIS["address"]})
    assert (moved["id"], own(moved, "person")) == (blue["id"], person) and "address" in moved
    assert client.ask(f"Patient/{blue['id']}", "put", moved) == moved
    both = sorted([red["id"], blue["id"]])
    assert list(index.person(person_id=person).record_ids) == both

    assert client.search(f"{BLUE}|B1") == client.search("B1") == [blue["id"]]
    assert client.search(rf"{RED}|R\,1\|") == client.search(f"urn:fastid:record|{red['id']}") == [red["id"]]
    assert client.search(f"{RED}|B1") == client.search(f"{BLUE}|b1") == []
    pages = client.real.resources("Patient").search(identifier=f"urn:fastid:person|{person}").limit(1)
    assert [each.id for each in pages.fetch_all()] == both

    others = {f"{RED}|R,1|", f"Patient/{red['id']}"}
    ours = {f"urn:fastid:person|{person}", *(f"urn:fastid:record|{key}" for key in both)}
    assert client.pix(f"{BLUE}|B1") == others | ours
    assert client.pix(f"{BLUE}|B1", RED) == client.pix(f"{BLUE}|B1", RED, BLUE) == others
    assert client.pix(f"{BLUE}|B1", BLUE) == set()
    for status, code, query in [
        (404, "not-found", f"{BLUE}|B2"),
        (400, "code-invalid", "urn:oid:9.9|B1"),
        (403, "code-invalid", f"{BLUE}|B1&targetSystem=urn:oid:9.9"),
    ]:
        assert client.refused(status, "GET", f"Patient/$ihe-pix?sourceIdentifier={query}") == code

    best = client.ask(f"Patient/{person}")
    assert best["link"] == [{"other": {"reference": f"Patient/{key}"}, "type": "seealso"} for key in both]
    assert best["name"] in (whole["name"], wren["name"]) and best["address"] == IRIS["address"]
    assert {each["value"] for each in best["identifier"]} == {person, "R,1|", "B1"}
    by_id = {"resourceType": "Patient", "identifier": numbered("urn:fastid:person", person)}
    assert list(client.match(by_id).values()) == ["certain"]
    assert list(client.match(named("Hugo", "Stavely", "1950-01-02") | by_id).values()) == ["possible"]

    client.ask("Patient", "post", named("Hugo", "Stavely", "1950-01-02", identifier=numbered(BLUE, "B1")))
    assert client.refused(412, "PUT", f"Patient?identifier={BLUE}|B1", moved) == "multiple-matches"
    assert client.refused(409, "GET", f"Patient/$ihe-pix?sourceIdentifier={BLUE}|B1") == "conflict"
    assert client.refused(400, "PUT", f"Patient?identifier={BLUE}|B7", moved) == "invalid"
    stranger = named("Hugo", "Stavely", "1950-01-02", id=red["id"])
    assert client.refused(409, "PUT", f"Patient/{red['id']}", stranger) == "conflict"


def test_a_replaced_patient_leads_to_its_survivor(clinic):
    client, _ = clinic
    old = named("Maud", "Ellery", "1941-10-12", address=[{"line": ["9 Weir Lane"], "city": "Yarby"}])
    survivor, former = (
        client.feed(RED, "M1", named("Tilda", "Crake", "1914-12-10")),
        client.feed(RED, "M2", old),
    )
    link = {"other": {"identifier": numbered(RED, "M1")[0]}, "type": "replaced-by"}
    person = own(client.feed(RED, "M2", old | {"active": False, "link": [link]}), "person")
    (gone,) = {own(survivor, "person"), own(former, "person")} - {person}
    merged = client.ask(f"Patient/{gone}")
    assert merged["active"] is False and [each["type"] for each in merged["link"]] == ["replaced-by"]
    assert merged["link"][0]["other"]["reference"] == f"Patient/{person}"
    assert client.match(old) == {survivor["id"]: "certain"}
    assert client.pix(f"{RED}|M2", RED) == {f"{RED}|M1", f"Patient/{survivor['id']}"}
    link["other"] = {"reference": "Patient/nobody"}
    assert client.refused(422, "POST", "Patient", old | {"link": [link]}) == "invalid"


def test_a_decimal_keeps_its_precision(clinic):
    extension = ', "extension": [{"url": "urn:example:height", "valueDecimal": 1.50}]}'
    body = json.dumps(named("Edda", "Varnish", "1990-01-30"))[:-1] + extension
    headers = {"Content-Type": "application/fhir+json"}
    assert (
        '"valueDecimal":1.50'
        in clinic[0].service.ask("POST", "/fhir/Patient", data=body, headers=headers).text
    )


def test_several_values_make_no_address_that_was_never_given(clinic):
    client, index = clinic
    index.add({"id": "mover", "last_name": "Pell", "street": ["1 Ash Row", "2 Elm Row"], "city": "Yarby"})
    lines = [{"line": ["1 Ash Row"]}, {"line": ["2 Elm Row"]}]
    assert client.ask("Patient/mover")["address"] == [{"city": "Yarby"}, *lines]


def test_only_json_is_spoken(reader):
    client = Client(reader)
    assert client.refused(406, "GET", "Patient/r1?_format=xml") == "not-supported"
    assert (
        client.refused(406, "GET", "metadata", headers={"Accept": "application/fhir+xml"}) == "not-supported"
    )
    assert reader.get("/fhir/Patient/r1?_format=json", headers={"Accept": "application/xml"})["id"] == "r1"


def test_any_id_can_be_read_back(writer, changing):
    ids = ["ward:7/ü", "b32.AA", "..", "ü" * 50]
    record = {"first_name": "Ulla", "last_name": "Wrenfield", "birth_date": "1950-02-31", "city": "Yarby"}
    fastid.Index.open(changing).add([record | {"id": key, "entity": key} for key in ids])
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
        ("/fhir/Patient", None, 400, "invalid"),
        ("/fhir/Patient?identifier=a|1&family=Roe", None, 400, "invalid"),
        ("/fhir/Patient?identifier=a|1,a|2", None, 400, "invalid"),
        (f"{MATCH}?onlyCertain=true", IRIS, 400, "invalid"),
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
    whole = [row for row in rows if row["last_name"] and " " not in row["first_name"] + row["last_name"]][:20]
    texts = [
        {"name": [{"text": f"{row['last_name']}, {row['first_name']} {row['middle_name'] or ''}"}]}
        for row in whole
    ]
    for step in (1, 2):
        mixed = [as_patient(row) | (texts[at] if at % step == 0 else {}) for at, row in enumerate(whole)]
        assert index.match(write(tmp_path / "texts.ndjson", mixed)) == index.match(whole)
    ours, theirs = (fastid.Index.build([], model=model).resolve(table) for table in (path, rows))
    assert ours.drop_columns("person_id") == theirs.drop_columns("person_id")
    with pytest.raises(fastid.InputError, match=r"record 2 of .*not 'Patient'"):
        read_table(write(path, [IRIS, {"resourceType": "Observation"}]))


def test_a_bulk_file_may_have_any_number_of_systems_at_any_row(tmp_path, monkeypatch):
    monkeypatch.setattr(patients, "_HEAD_ROWS", 200)
    many = [IRIS | {"id": str(n), "identifier": numbered(f"urn:clinic:{n % 150}", "7")} for n in range(5000)]
    path = write(tmp_path / "Patient.ndjson", [*many, IRIS])
    tables = list(read_batches(path, batch_rows=100))
    assert {sum(name.startswith("id:") for name in table.column_names) for table in tables} == {16}
    assert json.loads(tables[-1]["fhir_resource"][-1].as_py()) == IRIS


def test_an_index_of_patients_keeps_them_whole_and_each_system_apart(sample, tmp_path):
    given = [as_patient(row) for row in sample["registry"].slice(0, 60).to_pylist()]
    for number, patient in enumerate(given):
        systems = RED, BLUE, f"urn:clinic:{number}"
        patient["identifier"] = [{"system": each, "value": str(10**7 + number * 594_211)} for each in systems]
    old = named("Maud", "Ellery", "1941-10-12", id="old", identifier=numbered(RED, "99887766"))
    old["link"] = [{"other": {"reference": "Patient/iris"}, "type": "replaced-by"}]
    index = fastid.Index.build(write(tmp_path / "Patient.ndjson", [IRIS, old, *given]), trees=0)
    assert not [name for name in index.model.fields if name.startswith("fhir")]
    identifiers = Identifiers(index._store, index._now())
    assert [as_given(each.served) for each in identifiers.holders(SSN, "417263958")] == [IRIS]

    def matched(patient):
        return [(each.stored.id, *each[1:]) for each in Matching(index._store, identifiers, patient).found]

    def by_number(system):
        return matched({"resourceType": "Patient", "identifier": numbered(system, str(10**7 + 59 * 594_211))})

    for system in (RED, BLUE, "urn:clinic:59"):
        assert [key for key, _, chance in by_number(system) if chance > 0.5] == [given[59]["id"]]
    assert [key for key, *_ in matched({key: old[key] for key in old if key != "link"})] == ["iris"]
    assert identifiers.survivor(*identifiers.holders(RED, "99887766")).id == "iris"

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
    index.remove("iris")
    assert Identifiers(index._store, index._now()).holders(SSN, "417263958") == []
