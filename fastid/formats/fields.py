"""The fields of a model of format 1 or 2, as today's kinds and with today's tables of words."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastid.fields.dates.titles import date_parts
from fastid.fields.field import Field
from fastid.fields.names.kind import NameKind
from fastid.fields.names.letters import starting_counts
from fastid.fields.roles import PART_ROLES, Role
from fastid.fields.saving import loaded_field
from fastid.fields.schema import Schema
from fastid.fields.text import TextField
from fastid.profiles.person import roles_of
from fastid_ext.compare import Outcome

_FIRST_RELEASE_YEAR = 2026


def old_fields(header: dict[str, Any]) -> Schema:
    """`header` is the file's own, with each field's arrays among its settings."""
    if not _is_of_first_release(header):
        return Schema(map(loaded_field, header["fields"]), header["postponed"])
    year = max(field.get("last_year", _FIRST_RELEASE_YEAR) for field in header["fields"])
    # Its weights were learned on each table's own codes, so where those differed they distrust an agreement.
    added = {"last_year": year, "guesses_codes": False}
    fields = [loaded_field(added | field | {"role": Role.NONE}) for field in header["fields"]]
    # The file does not say which kinds the user chose. Retraining keeps them, but where a newer one may suit.
    parts = {part for each in date_parts([field.name for field in fields]).values() for part in each}
    return Schema(
        _as_text(field)
        if role.names and role not in PART_ROLES
        else replace(
            field, role=role, declared=field.kind not in ("text", "code") and field.name not in parts
        )
        for field, role in zip(fields, roles_of(fields), strict=True)
    )


def _as_text(name: Field) -> Field:
    """Today a name is one slip from any that shares a word, which these weights take for a match."""
    return TextField(name.name, role=Role.OTHER_NAME, placeholders=NameKind.placeholders, short_forms=())


def with_later_outcomes(
    header: dict[str, Any], arrays: dict[str, np.ndarray], fields: Schema
) -> dict[str, np.ndarray]:
    """The file's arrays, with weights and letters for what the first release could not find in a name."""
    if not _is_of_first_release(header):
        return arrays
    levels, slopes = (
        np.zeros((len(fields), Outcome.OTHER_BIRTH_ORDER + 1, *arrays[name].shape[2:]))
        for name in ("weights.levels", "weights.slopes")
    )
    n_known = arrays["weights.levels"].shape[1]
    levels[:, :n_known], slopes[:, :n_known] = arrays["weights.levels"], arrays["weights.slopes"]
    for at, field in enumerate(fields):
        if field.role.names:
            for outcome, fallback in field.fallbacks.items():
                levels[at, outcome], slopes[at, outcome] = levels[at, fallback], slopes[at, fallback]
            for outcome, prior in field.priors.items():
                levels[at, outcome] = prior
    letters = {"scorer.letters": starting_counts()} if any(fields.is_name) else {}
    return arrays | letters | {"weights.levels": levels, "weights.slopes": slopes}


def _is_of_first_release(header: dict[str, Any]) -> bool:
    """The second release saved such a model again in format 2."""
    return bool(header.get("version", 1) == 1)
