"""Pairs a Patient's elements with an index's fields by their roles, in both directions."""

import re
from datetime import date
from typing import Any
from urllib.parse import quote

import numpy as np

from fastid.fields.field import Field
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.fields.several import BETWEEN
from fastid.fields.titles import Titles, words_of
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import FULL, MIDDLE, column_key, name_role
from fastid.tables.lists import items_in, one_or_list
from fastid.tables.patients import (
    ADDRESS_PARTS,
    NAME_PARTS,
    NAME_TEXT,
    NO_SYSTEM,
    column_of_system,
    system_of_column,
)

_FIELD_SYSTEM = "urn:fastid:field:"
_GENDERS = {b"m": "male", b"f": "female", b"other": "other"}
_BY_ROLE = {Role.GIVEN_NAME: "first_name", Role.FAMILY_NAME: "last_name"}
_BY_PART: dict[int | None, str] = {MIDDLE: "middle_name", FULL: "name"}
_BY_KIND = {"phone": "phone", "email": "email", "address": "street"}
# For what has no role or kind of its own, and for the fields of models that knew fewer kinds.
_BY_TITLE = {
    "sex": Titles("sex gender geschlecht sexe sexo sesso geslacht"),
    "postcode": Titles("zip plz cp cap cep", "postcode postal zipcode postleitzahl"),
    "city": Titles("city town suburb ort stadt wohnort ville ciudad citta cidade woonplaats"),
    "district": Titles("district county"),
    "state": Titles("state province bundesland"),
    "country": Titles("country"),
    "phone": Titles("tel mobile", "phone"),
    "email": Titles("mail", "email"),
    "street": Titles("street address"),
    "multiple_birth": Titles("", "multiplebirth"),
    "birth_order": Titles("", "birthorder"),
}
_OF_SOMETHING_ELSE = Titles("birth born mother father spouse guardian employer", "birthplace")


def element_of(field: Field) -> str | None:
    """The column of a flattened Patient that holds what this field does."""
    if system_of_column(field.name) or field.name in (NO_SYSTEM, "multiple_birth", "birth_order"):
        return field.name
    if field.role == Role.BIRTH:
        return "birth_date" if field.kind == "date" else None
    if field.role.names:
        return _BY_ROLE.get(field.role) or _BY_PART.get(name_role(field.name))
    if field.name in _OF_SOMETHING_ELSE:
        return None
    titled = next((element for element, titles in _BY_TITLE.items() if field.name in titles), None)
    numbered = field.role == Role.IDENTIFIER or field.kind == "identifier"
    own = column_of_system(_FIELD_SYSTEM + quote(field.name, safe="")) if numbered else None
    return _BY_KIND.get(field.kind) or titled or own


def record_of(values: dict[str, list[str]], fields: Schema) -> dict[str, str]:
    """A flattened Patient under the fields' names. The library tries to pair what is left."""
    record, taken = {}, {"id", NAME_TEXT}
    if whole := values.get(NAME_TEXT):
        parts = zip(*map(fields.naming.words.split_name, whole), strict=True)
        values = values | {
            column: list(filter(None, part)) for column, part in zip(NAME_PARTS, parts, strict=True)
        }
    for field in fields:
        element = element_of(field)
        if element not in values and element and _FIELD_SYSTEM in element:
            element = next((column for column in values if names_field(column, field)), None)
        if element and values.get(element):
            record[field.name] = values[element]
            taken.add(element)
    record = {column: found for column, found in values.items() if found and column not in taken} | record
    return {key: one_or_list(found) for key, found in record.items()}


def names_field(column: str, field: Field) -> bool:
    """As the system http://hl7.org/fhir/sid/us-ssn names the field `ssn`."""
    last = re.split("[/:]", (system_of_column(column) or "").rstrip("/"))[-1]
    words = words_of(field.name) - {"id", "no", "nr", "number", "patient"}
    return column_key(last) == column_key(field.name) or (bool(words) and words <= words_of(last))


def patient_from_fields(snapshot: Snapshot, place: np.ndarray, row: dict[str, str | None]) -> dict[str, Any]:
    """A record that was not given as a Patient, as far as FHIR has elements for it. `row` is as given."""
    cleaned = snapshot.registry.take(place[None]).row(0)
    values: dict[str, list[str]] = {}
    for field, cell, clean in zip(
        snapshot.learned.fields, snapshot.stored_cells(place), cleaned, strict=False
    ):
        element = element_of(field)
        if element == "birth_date":
            found = [_fhir_date(clean.split(BETWEEN)[0].decode())]
        elif element == "sex":
            found = [_GENDERS.get(clean, "")]
        else:
            found = field.values_in(cell) if clean else []
        values.setdefault(element or "", []).extend(filter(None, map(str.strip, found)))
    # A Patient's elements that tell nobody apart are stored, but are no fields.
    for column, text in row.items():
        if text and column not in values and (column in _BY_TITLE or system_of_column(column)):
            values[column] = items_in(text)
    return _patient(values)


def _patient(values: dict[str, list[str]]) -> dict[str, Any]:
    def rows(*columns: str) -> list[tuple[str, ...]]:
        """Nothing says which of several streets is in which town, so each of several values stands alone."""
        lists = [values.get(column, []) for column in columns]
        found = [tuple(each[0] if len(each) == 1 else "" for each in lists)]
        for at, each in enumerate(lists):
            found += [tuple(value * (at == n) for n in range(len(lists))) for value in each if len(each) > 1]
        return found

    def first(column: str) -> str:
        return "".join(values.get(column, [])[:1])

    identifiers = []
    for column, found in values.items():
        if (system := system_of_column(column) or "") or column == NO_SYSTEM:
            identifiers += [{"system": system, "value": value} for value in found]
    names = rows("first_name", "middle_name", "last_name", "name")
    order = int(first("birth_order")) if re.fullmatch("[0-9]{1,2}", first("birth_order")) else None
    is_multiple = {"true": True, "false": False}.get(first("multiple_birth"))
    patient = {
        "resourceType": "Patient",
        "identifier": identifiers,
        "name": [{"text": text, "family": last, "given": given} for *given, last, text in names],
        "telecom": [
            {"system": kind, "value": value}
            for kind in ("phone", "email")
            for (value,) in rows(kind)
            if value
        ],
        "gender": first("sex") if first("sex") in _GENDERS.values() else None,
        "birthDate": first("birth_date"),
        "address": [
            {"line": [street], **dict(zip(ADDRESS_PARTS.values(), parts, strict=True))}
            for street, *parts in rows("street", *ADDRESS_PARTS)
        ],
        "multipleBirthInteger": order,
        "multipleBirthBoolean": is_multiple if order is None else None,
    }
    return _without_blanks(patient)


def _without_blanks(value: Any) -> Any:
    blanks: tuple[Any, ...] = (None, "", [], {})
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_blanks(item)) not in blanks}
    if isinstance(value, list):
        return [kept for item in value if (kept := _without_blanks(item)) not in blanks]
    return value


def _fhir_date(digits: str) -> str:
    """As much of YYYYMMDD, from the start, as is known and possible."""
    parts = [digits[:4], digits[4:6], digits[6:8]]
    for n_known in (3, 2, 1):
        try:
            date(*map(int, [*parts[:n_known], "1", "1"][:3]))
        except ValueError:
            continue
        return "-".join(parts[:n_known])
    return ""
