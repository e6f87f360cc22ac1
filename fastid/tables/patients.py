"""Reads a FHIR Patient as a flat record, so that a bulk file of them is a table like any other."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from unicodedata import normalize
from zlib import crc32

from fastid.errors import InputError
from fastid.tables.lists import one_or_list

RECORD_SYSTEM = "urn:fastid:record"  # of the identifier that holds an id which FHIR does not allow
PERSON_SYSTEM = "urn:fastid:person"
NO_SYSTEM = "other_id"
ADDRESS_PARTS = {
    "city": "city",
    "district": "district",
    "state": "state",
    "postcode": "postalCode",
    "country": "country",
}
_COLUMNS = (
    *("first_name", "middle_name", "last_name", "birth_date", "sex", "street", *ADDRESS_PARTS),
    *("phone", "email", "multiple_birth", "birth_order"),
)
_CONTACTS = {"phone": "phone", "sms": "phone", "email": "email"}
_PAST = ("old", "maiden", "nickname", "temp")


def flattened(objects: Iterable[Any], name: str) -> Iterator[Any]:
    """If the first object is a FHIR resource, each must be a Patient. Other JSON passes as it is."""
    is_fhir = None
    for number, each in enumerate(objects, 1):
        if is_fhir is None:
            # A misspelt type is refused: read as plain JSON, the Patient would lose most of its values.
            kind = normalize("NFKC", str(each.get("resourceType"))) if isinstance(each, dict) else ""
            is_fhir = kind.strip(" .").lower() in ("patient", "bundle")
        if not is_fhir:
            yield each
            continue
        try:
            values = patient_values(each)
        except InputError as error:
            raise InputError(f"In record {number:,} of {name}: {error}") from None
        yield {column: one_or_list(found) for column, found in values.items()}


def patient_values(patient: Any) -> dict[str, list[str]]:
    """Every value, by column, the present ones first. Each system of identifiers has a column of its own."""
    if not isinstance(patient, dict) or patient.get("resourceType") != "Patient":
        raise InputError("The resourceType is not 'Patient'. Give Patients alone; in a file, one a line.")
    values: dict[str, list[str]] = {"id": [key]} if (key := _text(patient, "id")) else {}
    values |= {column: [] for column in _COLUMNS}
    for name in _objects(patient, "name"):
        given, family = " ".join(_texts(name, "given")), _text(name, "family")
        given, family = (given, family) if given or family else _split(_text(name, "text"))
        first, *middle = _texts(name, "given") or given.split() or [""]
        values["first_name"].append(first)
        values["middle_name"].append(" ".join(middle))
        values["last_name"].append(family)
    values["birth_date"].append(_text(patient, "birthDate"))
    values["sex"].append("" if (sex := _text(patient, "gender")) == "unknown" else sex)
    for address in _objects(patient, "address"):
        parts = {column: _text(address, element) for column, element in ADDRESS_PARTS.items()}
        street = " ".join(_texts(address, "line")) or ("" if any(parts.values()) else _text(address, "text"))
        for column, part in {"street": street, **parts}.items():
            values[column].append(part)
    for contact in _objects(patient, "telecom"):
        value = _text(contact, "value")
        if kind := _CONTACTS.get(_text(contact, "system") or ("email" if "@" in value else "phone")):
            values[kind].append(value)
    order = _text(patient, "multipleBirthInteger")
    values["multiple_birth"].append("true" if order else _text(patient, "multipleBirthBoolean"))
    values["birth_order"].append(order)
    for identifier in _objects(patient, "identifier"):
        system, value = _text(identifier, "system"), _text(identifier, "value")
        if value and system == RECORD_SYSTEM:
            values["id"] = [value]
        elif value and system != PERSON_SYSTEM:
            values.setdefault(column_of_system(system), []).append(value)
    return {column: list(dict.fromkeys(filter(None, found))) for column, found in values.items()}


def column_of_system(system: str) -> str:
    """Titles are paired without their punctuation, so a checksum tells the OIDs 1.23.4 and 1.2.34 apart."""
    checksum = f" {crc32(system.encode(errors='replace')):010}" if re.search(r"\d\W+\d", system) else ""
    return f"id:{system}{checksum}" if system else NO_SYSTEM


def system_of_column(column: str) -> str | None:
    return column[3:].partition(" ")[0] if column.startswith("id:") else None


def _split(name: str) -> tuple[str, str]:
    """The given names and the family name."""
    family, comma, given = name.partition(",")
    if not comma:
        given, _, family = name.rpartition(" ")
    return given, family.strip()


def _objects(parent: Mapping[str, Any], element: str) -> list[dict[str, Any]]:
    items = parent.get(element) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"The Patient's {element!r} is not a list of objects. Write it as FHIR R4 does.")
    return sorted(items, key=lambda item: item.get("use") in _PAST)


def _texts(parent: Mapping[str, Any], element: str) -> list[str]:
    items = parent.get(element) or []
    if not isinstance(items, list):
        raise InputError(f"The Patient's {element!r} is not a list. Write it as FHIR R4 does.")
    return [text for item in items if (text := _text({element: item}, element))]


def _text(parent: Mapping[str, Any], element: str) -> str:
    value = parent.get(element)
    if isinstance(value, dict | list):
        raise InputError(f"The Patient's {element!r} is not a single value. Write it as FHIR R4 does.")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value).strip()
