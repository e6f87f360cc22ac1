"""The fields of a model of format 1 or 2, as today's kinds and with today's tables of words."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastid.fields.code import OF_A_HOUSEHOLD
from fastid.fields.dates.titles import date_parts, is_of_birth
from fastid.fields.field import Field
from fastid.fields.folding import fold
from fastid.fields.names.kind import FIRST_ELSEWHERE, LAST_ELSEWHERE, NameKind
from fastid.fields.names.letters import starting_counts
from fastid.fields.number import NumberField
from fastid.fields.roles import PART_ROLES, Role
from fastid.fields.saving import loaded_field
from fastid.fields.schema import Schema
from fastid.fields.text import TextField
from fastid.fields.titles import Titles
from fastid.tables.columns import FIRST, FULL, LAST, column_key, name_role
from fastid_ext.compare import Outcome

_FIRST_RELEASE_YEAR = 2026
_ANOTHERS = Titles(
    "alias aka maiden nickname kin", "mother father parent spouse guardian maiden former previous"
)


def old_fields(header: dict[str, Any]) -> Schema:
    """`header` is the file's own, with each field's arrays among its settings."""
    if not _is_of_first_release(header):
        return Schema(map(loaded_field, map(_naming_nobody, header["fields"])), header["postponed"])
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
        for field, role in zip(fields, _roles_by_title(fields), strict=True)
    )


def _naming_nobody(field: dict[str, Any]) -> dict[str, Any]:
    """Format 2 kept the numbers and mailboxes that many records shared."""
    return field if field["kind"] == "name" else field | {"fillers": []}


def _roles_by_title(fields: list[Field]) -> list[Role]:
    """Those that the first release's weights were learned under."""
    names = {at: _name_part(field.name) for at, field in enumerate(fields) if field.kind == "name"}
    own = [at for at in names if fields[at].name not in _ANOTHERS]
    if len(own) == 2 and all(names[at] is None for at in own):
        names |= dict(zip(own, (FIRST, LAST), strict=True))
    if LAST in names.values() and FIRST not in names.values():  # Beside a surname, "name" is a first name.
        names |= {at: FIRST for at in names if column_key(fields[at].name) == "name"}
    roles = list(map(_usual_role, fields))
    for part, at in {part: at for at, part in reversed(names.items()) if part is not None}.items():
        roles[at] = Role.FULL_NAME if part == FULL else PART_ROLES[part]
    return roles


def _usual_role(field: Field) -> Role:
    if field.kind == "date" or (isinstance(field, NumberField) and field.is_year):
        return Role.BIRTH if is_of_birth(field.name) else Role.NONE
    if field.kind == "code":
        return Role.HOUSEHOLD if field.name in OF_A_HOUSEHOLD else Role.IDENTIFIER
    return Role.OTHER_NAME if field.kind == "name" else Role.NONE


def _name_part(title: str) -> int | None:
    key = column_key(fold(title))
    return FIRST if key in FIRST_ELSEWHERE else LAST if key in LAST_ELSEWHERE else name_role(key)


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
