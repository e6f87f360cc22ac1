"""The fields of a model of format 1 or 2."""

from typing import Any

from fastid.fields.roles import Role
from fastid.fields.saving import loaded_field
from fastid.fields.schema import Schema
from fastid.fields.v1.roles import with_roles


def old_fields(header: dict[str, Any]) -> Schema:
    """`header` is the file's own, with each field's arrays among its settings."""
    # Format 1 does not say which kinds the user chose.
    each = [{"version": 1, "declared": True, "role": Role.NONE, **settings} for settings in header["fields"]]
    fields = list(map(loaded_field, each))
    fields = with_roles(fields) if header["format"] == 1 else fields
    return Schema(fields, header.get("version", 1), header.get("postponed", ()))
