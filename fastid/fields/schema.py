"""A model's fields."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from fastid.fields.field import Field
from fastid.fields.names import completion
from fastid.fields.names.kind import NameKind
from fastid.fields.names.marks import whole_name
from fastid.fields.roles import PART_ROLES, Role, SharedBy
from fastid_ext.text.records import Records

# Raise it when the code that cleans a value changes, so that stored records are cleaned again. A change to a
# table of words needs nothing, as each model keeps its own.
CLEANING_REVISION = 2


class Schema(tuple[Field, ...]):
    """The fields, in the order of the records' columns.

    `postponed` names the columns that had too little in them to be fields; retraining looks at them again.
    `profile` names what the records are of.
    """

    postponed: tuple[str, ...]
    profile: str

    def __new__(
        cls, fields: Iterable[Field], postponed: Iterable[str] = (), profile: str = "person"
    ) -> Schema:
        schema = super().__new__(cls, fields)
        schema.postponed, schema.profile = tuple(postponed), profile
        return schema

    def with_fields(self, fields: Iterable[Field]) -> Schema:
        return Schema(fields, self.postponed, self.profile)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two schemas only if they clean every stored record alike.

        The order of day and month is left out, since each stored record remembers its own.
        """
        digest = hashlib.blake2b(b"%d" % CLEANING_REVISION, digest_size=12)
        for field in self:
            settings = {k: v for k, v in field.as_data().items() if k not in ("order", "declared")}
            digest.update(json.dumps([field.kind, settings], default=np.ndarray.tolist).encode())
        return digest.hexdigest()

    @property
    def names(self) -> list[str]:
        return [field.name for field in self]

    @property
    def n_pieces(self) -> int:
        """Of evidence. A name is one, however many its parts."""
        return self.is_name.count(False) + any(self.is_name)

    def having(self, roles: Collection[Role]) -> list[bool]:
        return [field.role in roles for field in self]

    @property
    def is_name(self) -> list[bool]:
        return [field.role.names for field in self]

    @property
    def singles_out(self) -> bool:
        """Whether any field can. Categories hang together, and a home or a workplace is a whole group's."""
        return any(
            field.role.identifies or (field.role.shared_by is SharedBy.MANY and not field.is_coarse)
            for field in self
        )

    @cached_property
    def swappable(self) -> tuple[int, int] | None:
        """The positions of the given and the family name, which clerks sometimes swap."""
        at = {field.role: position for position, field in reversed(list(enumerate(self)))}
        both = Role.GIVEN_NAME in at and Role.FAMILY_NAME in at
        return (at[Role.GIVEN_NAME], at[Role.FAMILY_NAME]) if both else None

    @cached_property
    def name_parts(self) -> tuple[int, int, int]:
        """The positions of the given, middle and family name, or -1."""
        at = {field.role: position for position, field in enumerate(self) if field.comparison.by_words}
        given, middle, family = (at.get(role, -1) for role in PART_ROLES)
        return given, middle, family

    @cached_property
    def naming(self) -> NameKind:
        """Its tables serve whatever spans the parts of a name."""
        return next((field for field in self if isinstance(field, NameKind)), NameKind(""))

    @cached_property
    def derived(self) -> int | None:
        """The position of the whole name, if it is made from the parts."""
        return next((at for at, field in enumerate(self) if field.derived), None)

    @cached_property
    def filled_together(self) -> list[tuple[int, ...]]:
        """The fields that may hold a stand-in name. Their `fillers` go together by position."""
        alone = [(at,) for at, field in enumerate(self) if field.role == Role.FULL_NAME and not field.derived]
        return [self.swappable, *alone] if self.swappable else list(alone)

    @cached_property
    def _fillers(self) -> list[tuple[tuple[int, ...], list[bytes]]]:
        return [
            (group, [part.encode() for part in parts])
            for group in self.filled_together
            for parts in zip(*(self[at].fillers for at in group), strict=True)
        ]

    @cached_property
    def completes_plain(self) -> bool:
        """Whether `complete` may change a record whose cells were all plain."""
        return bool(self._fillers) or self.derived is not None

    def complete(self, cells: list[bytes]) -> None:
        """Does to one cleaned record what needs several of its fields."""
        for group, filler in self._fillers:
            if [cells[at] for at in group] == filler:
                for at in group:
                    cells[at] = b""
        if self.name_parts == (-1, -1, -1):
            return
        stand_ins = self.naming.stand_ins
        parts = [cells[at] if at >= 0 else b"" for at in self.name_parts]
        if any(map(completion.is_suspect, (stand_ins,) * 3, parts, range(3))):
            parts = completion.real_parts(stand_ins, parts)
            for at, part in zip(self.name_parts, parts, strict=True):
                if at >= 0:
                    cells[at] = part
        if self.derived is not None:
            cells[self.derived] = whole_name(parts)

    def completed(self, columns: list[Records]) -> list[Records]:
        """`complete` for the columns of many records."""
        columns = list(columns)
        for group, filler in self._fillers:
            hits = [_holds(columns[at], part) for at, part in zip(group, filler, strict=True)]
            rows = np.where(np.all(hits, axis=0), len(hits[0]), np.arange(len(hits[0])))
            for at in group:
                columns[at] = Records.concatenate([columns[at], Records.from_cells([b""], 1)]).take(rows)
        if max(self.name_parts) < 0:
            return columns
        nothing = Records.from_cells([b""], 1).take(np.zeros(len(columns[0]), np.int64))
        parts = [columns[at] if at >= 0 else nothing for at in self.name_parts]
        parts = completion.real_columns(self.naming.stand_ins, parts)
        new = dict(zip(self.name_parts, parts, strict=True))
        if self.derived is not None:
            new[self.derived] = completion.whole_column(parts)
        return [new.get(at, column) for at, column in enumerate(columns)]

    def assembled(self, columns: Iterable[Records | list[bytes]]) -> Records:
        """The records of cleaned columns that were changed, with the derived field to match."""
        each = [c if isinstance(c, Records) else Records.from_cells(c, 1) for c in columns]
        return Records.from_columns(each if self.derived is None else self.completed(each))


def _holds(column: Records, value: bytes) -> np.ndarray:
    rows = np.flatnonzero(column.sizes()[:, 0] == len(value))
    for at, byte in enumerate(value):
        rows = rows[column.data[column.offsets[rows] + at] == byte]
    return np.bincount(rows, minlength=len(column)) > 0
