"""Reads a FHIR Patient as a flat record, so that a bulk file of them is a table like any other."""

import json
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any
from unicodedata import normalize
from zlib import crc32

from fastid.errors import InputError
from fastid.events import notice
from fastid.tables.lists import items_in, one_or_list
from fastid.tables.options import MAX_CELL_BYTES

OWN_SYSTEMS = RECORD_SYSTEM, PERSON_SYSTEM = "urn:fastid:record", "urn:fastid:person"
# Neither is ever a field: the Patient as it was given, and its names if none of them has parts.
KEPT_APART = RESOURCE, NAME_TEXT = "fhir_resource", "fhir_name_text"
NAME_PARTS = "first_name", "middle_name", "last_name"
MOST_SYSTEMS = 16  # of identifiers, that get a column each
NO_SYSTEM = "other_id"
ADDRESS_PARTS = {
    "city": "city",
    "district": "district",
    "state": "state",
    "postcode": "postalCode",
    "country": "country",
}
_COLUMNS = (
    *(*NAME_PARTS, NAME_TEXT, "birth_date", "sex", "street", *ADDRESS_PARTS),
    *("phone", "email", "multiple_birth", "birth_order"),
)
_HEAD_ROWS = 65_536  # from which a file's columns are chosen
_CONTACTS = {"phone": "phone", "sms": "phone", "email": "email"}
_PAST = ("old", "maiden", "nickname", "temp")


def is_fhir(first: Any) -> bool:
    """A misspelt type counts, and is refused: as plain JSON, the Patient would lose most of its values."""
    kind = normalize("NFKC", str(first.get("resourceType"))) if isinstance(first, dict) else ""
    return kind.strip(" .").lower() in ("patient", "bundle")


def flattened(patients: Iterable[tuple[Any, str]], name: str) -> Iterator[dict[str, str]]:
    """From each Patient and its JSON, records that all have the same keys."""
    records = (_flat(patient, text, number, name) for number, (patient, text) in enumerate(patients, 1))
    head = deque(islice(records, _HEAD_ROWS))
    systems = Counter(column for record in head for column in record if _is_identifier(column))
    common = {column for column, _ in systems.most_common(MOST_SYSTEMS)}
    columns = [*_COLUMNS, *(column for column in systems if column in common), RESOURCE]
    columns = ["id", *columns] if any("id" in record for record in head) else columns
    if any(record[NAME_TEXT] for record in head) and not any(map(_joined_name, head)):
        columns = [column for column in columns if column not in NAME_PARTS]
        columns[columns.index(NAME_TEXT)] = "name"
    left_out = set()
    for record in chain((head.popleft() for _ in range(len(head))), records):
        left_out |= record.keys() - common
        if "name" in columns:
            record["name"] = record[NAME_TEXT] or _joined_name(record)
        yield {column: record.get(column, "") for column in columns}
    if n_left_out := sum(map(_is_identifier, left_out)):
        notice(
            f"In {name}, the identifiers of {n_left_out:,} rarer or later systems are kept, and the service "
            "finds Patients by them, but they are not compared."
        )


def _flat(patient: Any, text: str, number: int, name: str) -> dict[str, str]:
    try:
        values = patient_values(patient)
    except InputError as error:
        raise InputError(f"In record {number:,} of {name}: {error}") from None
    if len(text) > MAX_CELL_BYTES and "photo" in patient:
        text = json.dumps({key: value for key, value in json.loads(text).items() if key != "photo"})
    return {column: one_or_list(found) for column, found in values.items()} | {RESOURCE: text}


def _is_identifier(column: str) -> bool:
    return column == NO_SYSTEM or system_of_column(column) is not None


def _joined_name(record: Mapping[str, str]) -> str:
    return " ".join(items_in(record[part])[0] for part in NAME_PARTS if record[part])


def patient_values(patient: Any) -> dict[str, list[str]]:
    """Every value, by column, the present ones first. Each system of identifiers has a column of its own."""
    if not isinstance(patient, dict) or patient.get("resourceType") != "Patient":
        raise InputError("The resourceType is not 'Patient'. Give Patients alone; in a file, one a line.")
    values: dict[str, list[str]] = {"id": [key]} if (key := _text(patient, "id")) else {}
    values |= {column: [] for column in _COLUMNS}
    for name in _objects(patient, "name"):
        (first, *middle), family = _texts(name, "given") or [""], _text(name, "family")
        if first or family:
            values["first_name"].append(first)
            values["middle_name"].append(" ".join(middle))
            values["last_name"].append(" ".join([family, *_texts(name, "suffix")]).strip())
    if not values["last_name"]:
        values[NAME_TEXT] = [_text(name, "text") for name in _objects(patient, "name")]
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
    for system, value in identifiers_of(patient):
        if system == RECORD_SYSTEM:
            values["id"] = [value]
        elif system != PERSON_SYSTEM:
            values.setdefault(column_of_system(system), []).append(value)
    _objects(patient, "link")  # The service follows them.
    return {column: list(dict.fromkeys(filter(None, found))) for column, found in values.items()}


def identifiers_of(patient: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The system, which may be empty, and the value of each."""
    pairs = ((_text(each, "system"), _text(each, "value")) for each in _objects(patient, "identifier"))
    return [(system, value) for system, value in pairs if value]


def column_of_system(system: str) -> str:
    """Titles are paired without their punctuation, so a checksum tells the OIDs 1.23.4 and 1.2.34 apart."""
    checksum = f" {crc32(system.encode(errors='replace')):010}" if re.search(r"\d\W+\d", system) else ""
    return f"id:{system}{checksum}" if system else NO_SYSTEM


def system_of_column(column: str) -> str | None:
    return column[3:].partition(" ")[0] if column.startswith("id:") else None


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
