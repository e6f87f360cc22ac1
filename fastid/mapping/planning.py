"""Decides which columns make each field, before the kinds of the rest are detected."""

import shlex
from collections.abc import Mapping

import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.field import Field
from fastid.fields.kinds import KINDS
from fastid.fields.names.words import NAME_WORDS
from fastid.fields.placeholders import says_nothing
from fastid.fields.samples import ColumnSample
from fastid.fields.schema import Schema
from fastid.mapping.feeding import with_feeders
from fastid.mapping.pairing import IGNORE, align, pair_titles
from fastid.profiles.contents import Contents
from fastid.profiles.headings import read_title
from fastid.profiles.known import profile_for
from fastid.profiles.meaning import NAME_PARTS, Meaning, Topic
from fastid.tables.columns import find_column, listed
from fastid.tables.patients import KEPT_APART

_SAMPLE_ROWS = 20_000
_N_RUNS, _RUN_ROWS = 20, 250


def plan_fields(table: pa.Table, kinds: Mapping[str, str]) -> Schema:
    """`kinds` are the user's, by column. A field whose kind is still open is a plain `Field`."""
    asked, some = _checked(table.column_names, kinds), table.slice(0, _SAMPLE_ROWS)
    contents = contents_of(table, [name for name in table.column_names if asked.get(name) != IGNORE])
    profile = profile_for(contents, asked)
    meanings = profile.meanings(contents)
    clutter = [name for name, each in meanings.items() if each.topic is Topic.ROW and name not in asked]
    if clutter:
        notice(
            f"Not using {listed(clutter)}: such a column is about the row, and not about who it is. To use "
            "one, pass --field NAME=KIND."
        )
    fields = {
        name: KINDS.get(asked.get(name, ""), Field)(
            name, columns=(name,), meaning=meaning.title, declared=name in asked
        )
        for name, meaning in meanings.items()
        if name not in clutter
    }
    for kind in (kind for kind in KINDS.values() if kind.n_parts > 1):
        named = tuple(name for name in fields if asked.get(name) == kind.kind)
        groups = kind.parts_among([name for name in fields if asked.get(name, kind.kind) == kind.kind])
        for name, parts in (groups or {" ".join(named): named}).items():
            if len(parts) != kind.n_parts or name in fields:
                continue
            meaning = Meaning(read_title(name).topic, meanings[parts[0]].whose).title
            whole = kind(name, columns=parts, meaning=meaning, declared=parts == named)
            cells = align(Schema([whole]), parts, None, "").table(some)[0].to_pylist()
            if kind.suits(ColumnSample(name, _filled(cells))):
                notice(f"Reading {listed(parts)} as one {kind.kind}. To keep them apart, pass --field.")
                fields = {other: field for other, field in fields.items() if other not in parts}
                fields[name] = whole
    fields = with_feeders(
        _with_names_split(fields, some), {name: len(each.values) for name, each in contents.items()}
    )
    return Schema(fields.values(), profile=profile.name)


def contents_of(table: pa.Table, titles: list[str]) -> Contents:
    """Runs of rows from all over the table, as a sorted one keeps each person's and household's together."""
    starts = range(0, len(table), max(len(table) // _N_RUNS, _RUN_ROWS))
    runs = [table.select(titles).slice(start, _RUN_ROWS) for start in starts]
    return Contents(
        {title: [cell or "" for run in runs for cell in run[title].to_pylist()] for title in titles}
    )


def _checked(columns: list[str], kinds: Mapping[str, str]) -> dict[str, str]:
    asked = {column: IGNORE for column in KEPT_APART if column in columns}
    for name, kind in kinds.items():
        column = find_column(columns, name)
        if column is None:
            raise InputError(f"A kind was given for {name!r}, but the columns are {listed(columns)}.")
        if kind not in KINDS and kind != IGNORE:
            raise InputError(
                f"The kind {kind!r} of {name!r} is unknown. Choose from {listed([*KINDS, IGNORE])}."
            )
        asked[column] = kind
    return asked


def _with_names_split(fields: dict[str, Field], table: pa.Table) -> dict[str, Field]:
    """A full name gives way to its parts, so that their order, a title or a lost middle name do no harm."""
    own = {field.meaning: name for name, field in fields.items()}
    if Topic.FULL not in own or Topic.GIVEN in own or Topic.FAMILY in own:
        return fields
    if fields[full := own[Topic.FULL]].declared:
        return fields
    filled = _filled(table[full].to_pylist())
    if sum(bool(NAME_WORDS.split_name(cell)[0]) for cell in filled[:2000]) <= 0.6 * len(filled[:2000]):
        return fields
    topics = {topic.replace(" ", "_"): topic for topic in NAME_PARTS[:3] if topic not in own}
    split = pair_titles([full], list(topics), mapping={full: "full_name"}).table(table)
    parts = {
        title: Field(title, columns=(full,), meaning=topic.value)
        for (title, topic), column in zip(topics.items(), split, strict=True)
        if any(column.to_pylist())
    }
    flag = f"--field {shlex.quote(full)}=name"
    notice(f"Splitting {full!r} into {listed(list(parts))}. To keep it whole, pass {flag}.")
    return parts | {name: field for name, field in fields.items() if name != full}


def _filled(cells: list[str | None]) -> list[str]:
    return [cell for cell in cells if cell and not says_nothing(cell)]
