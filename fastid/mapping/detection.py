"""Chooses the fields: which columns describe a person, and of what kind each is."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.cells import as_records
from fastid.fields.field import Field
from fastid.fields.kinds import KINDS
from fastid.fields.names.kind import NameField
from fastid.fields.placeholders import says_nothing
from fastid.fields.roles import SharedBy
from fastid.fields.samples import ColumnSample
from fastid.fields.schema import Schema
from fastid.fields.several import values_for
from fastid.fields.text import TextField
from fastid.fields.words.kind import WordsField
from fastid.fields.words.organisation import OrganisationField
from fastid.profiles.headings import meaning_of
from fastid.profiles.known import profile_of
from fastid.profiles.meaning import NAMES, Meaning, Topic
from fastid.profiles.profile import Profile
from fastid_ext.compare.mahalanobis import FIELD_LIMIT, SKETCHED_FIELDS

if TYPE_CHECKING:
    import pyarrow as pa


_OF_SUBJECTS: dict[Topic, type[Field]] = {Topic.ORGANISATION: OrganisationField, Topic.HEADLINE: WordsField}
_SAMPLE_ROWS = 20_000
_ENOUGH_ROWS = 50  # In fewer, a column may be constant or repeat another by chance.


def choose_fields(
    columns: Mapping[str, pa.ChunkedArray],
    planned: Schema,
    same: Mapping[str, Iterable[tuple[str, str]]] | None = None,
) -> Schema:
    """A field for each useful column. `planned` is from `plan_fields`; `same` holds cells of one person."""
    fields: list[Field] = []
    variety: dict[str, float] = {}
    seen: dict[tuple[str, ...], str] = {}
    postponed: list[str] = []
    samples = {name: _some_cells(column) for name, column in columns.items()}
    if all(len(set(cells)) == 1 for cells in samples.values()):  # Copies of one record show what it does.
        samples = {name: cells[:1] for name, cells in samples.items()}
    for name, cells in samples.items():
        column, plan = columns[name], planned[planned.names.index(name)]
        values = [cell for cell in cells if not says_nothing(cell)] or _some_filled(column)
        if not plan.declared and (flaw := _flaw(column, cells, values, seen)):
            notice(
                f"Not using the column {name!r}: {flaw}. To use it, pass --field {shlex.quote(name)}=KIND."
            )
            postponed += plan.columns
            continue
        seen[cells] = name
        sample = ColumnSample(name, values, (same or {}).get(name, ()))
        kind = (
            type(plan) if type(plan) is not Field else _kind_of(sample, meaning_of(plan), profile_of(planned))
        )
        field = kind.fit(values_for(kind, sample))
        fields.append(replace(field, columns=plan.columns, meaning=plan.meaning, declared=plan.declared))
        variety[name] = _chance_of_agreeing(values, len(cells))
    _check_count(fields)
    notice("Fields: " + ", ".join(f"{field.name} ({field.kind})" for field in fields) + ".")
    if len(fields) > SKETCHED_FIELDS:  # The search filters on the first fields, so those should tell most.
        fields.sort(key=lambda field: variety[field.name])
    return profile_of(planned).schema(fields, samples, postponed)


def _kind_of(sample: ColumnSample, meaning: Meaning, profile: Profile) -> type[Field]:
    """The kinds know a column by the plain title of what it holds, if that is known."""
    if meaning.topic in _OF_SUBJECTS:
        return _OF_SUBJECTS[meaning.topic]
    if meaning.topic not in (Topic.TRAIT, Topic.SOME_NAME, Topic.ROW):
        sample = replace(sample, column=meaning.title)
    found = next(
        kind
        for kind in KINDS.values()
        if (kind is not NameField or meaning.topic in NAMES)
        and kind.suits(values_for(kind, sample if kind.counts_values else sample.thinned))
    )
    is_prose = found is TextField and meaning.role.shared_by is not SharedBy.LOCALS
    return profile.prose if is_prose and sample.share(lambda value: " " in value) > 0.5 else found


def _some_cells(column: pa.ChunkedArray) -> tuple[str, ...]:
    step, first, cells = len(column) // _SAMPLE_ROWS + 1, 0, []
    for chunk in column.chunks:
        cells += as_records(chunk).take(np.arange(-first % step, len(chunk), step)).column(0)
        first += len(chunk)
    return tuple(cell.decode().strip() for cell in cells)


def _some_filled(column: pa.ChunkedArray) -> list[str]:
    """For a column so sparse that the sample met nothing."""
    cells = as_records(column)
    filled = cells.take(np.flatnonzero(cells.sizes())[:_SAMPLE_ROWS]).column(0)
    return [text for cell in filled if not says_nothing(text := cell.decode().strip())]


def _flaw(
    column: pa.ChunkedArray, cells: tuple[str, ...], values: list[str], seen: dict[tuple[str, ...], str]
) -> str | None:
    if cells and not values:
        return "it holds only placeholders" if any(cells) else "it is empty"
    if len(cells) < _ENOUGH_ROWS:
        return None
    if len(set(cells)) == 1 and len(column.unique()) == 1:
        return "it holds one value only"
    return f"it repeats {seen[cells]!r}" if cells in seen and any(cells) else None


def _chance_of_agreeing(values: list[str], n_cells: int) -> float:
    """Counts a missing cell as telling nothing."""
    shares = np.array(list(Counter(values).values()), float) / max(n_cells, 1)
    return float((shares**2).sum() + (1 - shares.sum()) ** 2)


def _check_count(fields: list[Field]) -> None:
    if not fields:
        raise InputError("No column is left to compare. Give a table with columns that describe a person.")
    if len(fields) > FIELD_LIMIT:
        raise InputError(
            f"There are {len(fields):,} fields, and the limit is {FIELD_LIMIT}. Leave some out with "
            "--field NAME=ignore. An embedding goes in one cell, with spaces between its numbers."
        )
