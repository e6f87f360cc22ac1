"""Gives each record and person an id that FHIR allows."""

import re
from base64 import b32decode, b32encode
from hashlib import sha256

from fastid.fields.records import ENTITY, ID
from fastid.store.registry import Registry

_ENCODED, _HASHED = "b32.", "sha."
_FHIR_ID = re.compile(r"(?!b32\.|sha\.|\.+$)[A-Za-z0-9.-]{1,64}")


def fhir_id(key: str) -> str:
    """The id itself if FHIR allows it, or else in base 32, or a hash if that is too long."""
    if _FHIR_ID.fullmatch(key):
        return key
    encoded = _ENCODED + b32encode(key.encode()).decode().rstrip("=")
    return encoded if len(encoded) <= 64 else _HASHED + sha256(key.encode()).hexdigest()[:40]


def original_id(registry: Registry, asked: str) -> str:
    """Undoes `fhir_id`. For a hash, that reads every id."""
    if asked.startswith(_HASHED):
        for segment in registry.segments:
            records = segment.take(segment.live_rows())
            for key in (*records.column(ID), *records.column(ENTITY)):
                if len(key) > 37 and fhir_id(key.decode()) == asked:
                    return key.decode()
    elif asked.startswith(_ENCODED):
        letters = asked.removeprefix(_ENCODED)
        try:
            return b32decode(letters + "=" * (-len(letters) % 8)).decode()
        except ValueError:
            return asked
    return asked
