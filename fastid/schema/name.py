"""A person's name, or a part of it."""

from fastid.schema.cleaning import MISSING_MARKS, symbol_table
from fastid.schema.field import Role, Sample
from fastid.schema.placeholders import NO_NAME
from fastid.schema.several import TidiedValues
from fastid.schema.v1 import name as v1
from fastid.schema.v1.name import FIRST_ELSEWHERE, LAST_ELSEWHERE, nickname_families
from fastid.tables.columns import name_role
from fastid_ext.tidy import Tidier

__all__ = ["NameField", "nickname_families"]

_NAME_WORDS = frozenset(["name", "names", "surname", "forename", "nickname", "alias", "maiden"])
_THING_WORDS = frozenset(
    "street road city town place county country state region district company employer school hospital "
    "clinic file user".split()
)


class NameField(TidiedValues, v1.NameField):
    tidier = Tidier(
        symbol_table(dropped="'`"),
        absent=NO_NAME,
        absent_as_given=[mark for mark in MISSING_MARKS if mark != "null"],
    )

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        words = set(sample.words)
        for word in sample.words:  # as in "mothersname" and "streetname"
            if word.endswith("name"):
                words |= {"name", word.removesuffix("name")}
        named = words & (_NAME_WORDS | FIRST_ELSEWHERE | LAST_ELSEWHERE)
        return bool(named or name_role(sample.column) is not None) and not words & _THING_WORDS

    def usual_role(self) -> Role:
        return Role.OTHER_NAME
