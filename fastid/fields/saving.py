"""A model's fields as its file holds them: JSON values, and arrays at any depth."""

from typing import Any

from fastid.errors import NewerFormatError
from fastid.fields.field import Field
from fastid.fields.kinds import KINDS, kind_for
from fastid.fields.roles import Role
from fastid.fields.schema import CLEANING_REVISION, Schema


def saved_fields(fields: Schema) -> dict[str, Any]:
    return {
        "fields": [{"kind": field.kind, **field.as_data()} for field in fields],
        "postponed": fields.postponed,
        "profile": fields.profile,
        "revision": CLEANING_REVISION,
    }


def loaded_fields(saved: dict[str, Any]) -> Schema:
    """Today's code cleans for a model of any earlier revision, with that model's own tables."""
    if saved["revision"] > CLEANING_REVISION or saved["profile"] not in ("person", "organisation", "thing"):
        raise NewerFormatError("fields that this fastid does not know")
    return Schema(map(loaded_field, saved["fields"]), saved["postponed"], saved["profile"])


def loaded_field(saved: dict[str, Any]) -> Field:
    if saved["kind"] not in KINDS or saved["role"] not in list(Role):
        raise NewerFormatError("fields that this fastid does not know")
    return kind_for(saved["kind"], Role(saved["role"]))(saved["name"]).with_data(saved)
