"""The kinds of a person's name: one part of it, or all of it."""

from __future__ import annotations

import string
from collections.abc import Sequence
from random import Random

import numpy as np

from fastid.fields.bytewise import positions_of, rows_at
from fastid.fields.field import ParsedField, Sample, by_outcome, weighing_as
from fastid.fields.folding import symbol_table
from fastid.fields.names.scripts import romanised
from fastid.fields.names.words import LONE_GENERATIONS, TITLES, own_words, split_name
from fastid.fields.placeholders import (
    HINTS,
    IN_OTHER_SCRIPTS,
    MIDDLE_INITIALS,
    NO_CELL,
    NO_NAME,
    real_full_name,
)
from fastid.fields.roles import PART_ROLES, Role
from fastid.fields.several import BETWEEN, SeveralValues, TidiedValues, joined
from fastid.fields.v1 import name as v1
from fastid.tables.columns import name_role
from fastid_ext.compare import NAME_PARTS, SOUNDS, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import PlainCells, Tidier

MARKS = b"\x1e"  # They follow a cell's values: see names.pxd.
NO_MARKS = b"A.."

_NAME_WORDS = frozenset(["name", "names", "surname", "forename", "nickname", "alias", "maiden", "patronymic"])
_THING_WORDS = frozenset(
    "street road city town place county country state region district company employer school hospital "
    "clinic file user".split()
)
_AS_GIVEN = [mark for mark in NO_CELL if mark != "null"]
_PLAIN = Tidier(symbol_table(dropped="'`"), absent_as_given=_AS_GIVEN)
_RESPELLINGS = [
    pair.split(b":") for pair in b"y:i ou:u kh:h ph:f c:k w:v x:ks ee:i ks:x i:y u:ou f:ph".split()
]
_CONFLICTS = {
    Outcome.SOUNDS_SAME: "another spelling of the same sound",
    Outcome.SOUNDS_ALIKE: "sounds alike",
    Outcome.OTHER_GENERATION: "another generation, as Jr is to Sr",
    Outcome.OTHER_BIRTH_ORDER: "another of twins or triplets",
}


class NameField(TidiedValues, v1.NameField):
    comparison = NAME_PARTS
    outcomes = v1.NameField.outcomes | _CONFLICTS | {Outcome.MOVED: "stands in another part of the name"}
    mistakes = dict(v1.NameField.mistakes) | dict(by_outcome(SOUNDS_SAME=0.02))
    fallbacks = weighing_as(SOUNDS_SAME=Outcome.SLIP, SOUNDS_ALIKE=Outcome.SLIP, MOVED=Outcome.MISSING)
    priors = by_outcome(OTHER_GENERATION=-8, OTHER_BIRTH_ORDER=-20)
    # It passes the ordinary names of one word.
    tidier = Tidier(
        symbol_table(dropped="'`"), absent=[*NO_NAME, *TITLES, *LONE_GENERATIONS], absent_as_given=_AS_GIVEN
    )

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        words = set(sample.words)
        for word in sample.words:  # as in "mothersname" and "streetname"
            if word.endswith("name"):
                words |= {"name", word.removesuffix("name")}
        named = words & (_NAME_WORDS | v1.FIRST_ELSEWHERE | v1.LAST_ELSEWHERE)
        return bool(named or name_role(sample.column) is not None) and not words & _THING_WORDS

    def usual_role(self) -> Role:
        return Role.OTHER_NAME

    def clean(self, text: str) -> bytes:
        return one_cell([self.clean_value(value) for value in self.values_in(text)])

    def plain_cells(self) -> PlainCells:
        """None of them may be part of a placeholder."""
        hints = HINTS - MIDDLE_INITIALS if self.role == Role.MIDDLE_NAME else HINTS
        return PlainCells([[string.ascii_letters]], [self.tidier, Tidier(symbol_table(), absent=hints)])

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        tidied = self.tidier.column(cells)
        emptied = (tidied.sizes()[:, 0] == 0) & (cells.sizes()[:, 0] > 0)
        return tidied, emptied | rows_at(tidied, positions_of(tidied, b" "))

    def clean_value(self, text: str) -> bytes:
        """A part keeps its placeholders, which only the whole name shows for what they are."""
        script, homophone = 0, ""
        if not text.isascii():
            if text.strip().lower() in IN_OTHER_SCRIPTS:
                return b""
            text, script, homophone = romanised(text, family=self.role == Role.FAMILY_NAME)
        words, generation = own_words(_PLAIN.one(text.encode()).decode().split())
        value = " ".join(words) if self.role in PART_ROLES else real_full_name(" ".join(words))[0]
        return marked(value.encode(), f"{chr(ord('A') + script)}{generation}.{homophone}".encode())

    def spoil_cell(self, cell: bytes, mistake: Outcome, rng: Random) -> bytes:
        values, _, marks = cell.partition(MARKS)
        return marked(super().spoil_cell(values, mistake, rng), marks or NO_MARKS) if values else cell

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        if mistake != Outcome.SOUNDS_SAME:
            return super().spoil(value, mistake, rng)
        for old, new in rng.sample(_RESPELLINGS, 6):
            value = value.replace(old, new, 1)
        return value


class FullNameField(SeveralValues, ParsedField):
    """All of a name. One that has no columns of its own is joined from the parts, once those are cleaned."""

    kind = "name"
    version = 3  # Beside version 2 of a part.
    comparison = SOUNDS
    is_words = True
    outcomes = _CONFLICTS | {
        Outcome.WORDS_WITHIN: "one has all the words of the other",
        Outcome.WORDS_ALIKE: "the words are alike",
        Outcome.SHARED_WORD: "a word in common",
        Outcome.SIMILAR: "similar",
        Outcome.FAINT: "only a little alike",
    }
    mistakes = by_outcome(SLIP=0.15, TWO_SLIPS=0.05, WORDS_WITHIN=0.1, DIFFERENT=0.02)
    fallbacks = weighing_as(SOUNDS_SAME=Outcome.WORDS_ALIKE, SOUNDS_ALIKE=Outcome.WORDS_ALIKE)
    priors = NameField.priors

    @property
    def derived(self) -> bool:
        return not self.columns

    def usual_role(self) -> Role:
        return Role.FULL_NAME

    def clean(self, text: str) -> bytes:
        return b"" if self.derived else one_cell([self.clean_value(value) for value in self.values_in(text)])

    def clean_value(self, text: str) -> bytes:
        parts = [field.clean_value(part) for field, part in zip(_PARTS, split_name(text), strict=True)]
        value, _, marks = whole_name(parts).partition(MARKS)
        name, order = real_full_name(value.decode())
        return marked(name.encode(), with_order(marks or NO_MARKS, order))

    def spoil_cell(self, cell: bytes, mistake: Outcome, rng: Random) -> bytes:
        return _PARTS[0].spoil_cell(cell, mistake, rng)

    def invent(self, rng: Random) -> bytes:
        return b"%s %s" % (super().invent(rng), super().invent(rng))


_PARTS = [NameField("", role=role) for role in PART_ROLES]


def marked(value: bytes, marks: bytes) -> bytes:
    return value if marks == NO_MARKS or not (value or marks[1:3] != b"..") else value + MARKS + marks


def script_of(cell: bytes) -> bytes:
    return (cell.partition(MARKS)[2] or NO_MARKS)[:1]


def with_order(marks: bytes, order: str) -> bytes:
    return marks[:2] + order.encode() + marks[3:] if order else marks


def one_cell(cells: Sequence[bytes]) -> bytes:
    """Several cleaned cells as one."""
    if len(cells) == 1:
        return cells[0]
    return marked(joined(cell.partition(MARKS)[0] for cell in cells), _marks_of(cells))


def whole_name(parts: Sequence[bytes]) -> bytes:
    """The cleaned parts in one cell. Of several values, the first ones go together, and so on."""
    whole = b" ".join(filter(None, parts))
    if MARKS not in whole and BETWEEN not in whole:
        return whole
    lists = [values.split(BETWEEN) for part in parts if (values := part.partition(MARKS)[0])]
    longest = max(map(len, lists), default=0)
    names = (b" ".join(values[min(at, len(values) - 1)] for values in lists) for at in range(longest))
    return marked(joined(names), _marks_of(parts))


def _marks_of(cells: Sequence[bytes]) -> bytes:
    marks = [cell.partition(MARKS)[2] or NO_MARKS for cell in cells] or [NO_MARKS]
    return bytes(max(each[at] for each in marks) for at in range(3)) + b"".join(each[3:] for each in marks)
