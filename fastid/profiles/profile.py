"""What every profile provides. A new one is listed in `known.PROFILES`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fastid.fields.field import Field
from fastid.fields.roles import Role, SharedBy
from fastid.fields.schema import Schema
from fastid.fields.words.kind import WordsField
from fastid.profiles.contents import Contents
from fastid.profiles.meaning import Meaning
from fastid_ext.text.records import Records


@dataclass(frozen=True)
class LookAlike:
    """Another entity that is easily taken for a record's own, as a twin is."""

    name: str
    differs_in: Callable[[Role], bool]  # beside the values that nobody shares
    # From records, and as many strangers' to take values from: a look-alike of each record
    invent: Callable[[Records, Records, Schema, np.random.Generator], Records]
    needs: Callable[[Field], bool] = lambda field: field.role.calls  # With no such field, there are none.

    def telling(self, fields: Schema) -> list[bool]:
        return [self.differs_in(field.role) for field in fields]


@dataclass(frozen=True)
class Profile:
    """What fastid knows of one sort of entity before it sees a table."""

    name: str
    singular: str
    plural: str
    meanings: Callable[[Contents], dict[str, Meaning]]  # of a table's columns
    with_roles: Callable[[Sequence[Field]], list[Field]]
    look_alikes: tuple[LookAlike, ...]
    shows_kin: Callable[[Field], bool]  # whether a second value there may be a twin's or a branch's
    helpful: tuple[tuple[str, Role], ...]  # the columns that tell most, in words
    comes_in_series: bool = False  # whether any number of a group have like titles, as a maker's products do
    prose: type[Field] = WordsField  # the kind of a column of several words that no other kind suits
    # From the fields and the same rows of each one's column: the fields, with the table's own placeholders
    with_placeholders: Callable[[Schema, Mapping[str, Sequence[str]]], Schema] = lambda fields, _: fields

    def schema(
        self, fields: Sequence[Field], samples: Mapping[str, Sequence[str]], postponed: Sequence[str] = ()
    ) -> Schema:
        return self.with_placeholders(Schema(self.with_roles(fields), postponed, self.name), samples)

    def telling(self, fields: Schema) -> list[bool]:
        """The fields in which some look-alike differs, and one entity's own records should not."""
        return [
            role.lasts
            and (role.shared_by is SharedBy.NOBODY or any(each.differs_in(role) for each in self.look_alikes))
            for role in (field.role for field in fields)
        ]
