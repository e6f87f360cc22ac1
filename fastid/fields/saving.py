"""A model's fields as its file holds them: JSON values, and arrays at any depth."""

from typing import Any

from fastid.errors import NewerFormatError
from fastid.fields.field import Field
from fastid.fields.kinds import VERSIONS
from fastid.fields.roles import Role
from fastid.fields.schema import VERSION, Schema


def saved_fields(fields: Schema) -> dict[str, Any]:
    return {
        "fields": [{"kind": field.kind, "version": field.version, **field.settings()} for field in fields],
        "version": fields.version,
        "postponed": fields.postponed,
    }


def loaded_fields(saved: dict[str, Any]) -> Schema:
    if saved["version"] > VERSION:
        raise NewerFormatError("fields that this fastid does not know")
    return Schema(map(loaded_field, saved["fields"]), saved["version"], saved["postponed"])


def loaded_field(saved: dict[str, Any]) -> Field:
    settings: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()
    }
    kind = VERSIONS.get((settings.pop("kind"), settings.pop("version")))
    if kind is None:
        raise NewerFormatError("fields that this fastid does not know")
    return kind(**{**settings, "role": Role(settings["role"])})
