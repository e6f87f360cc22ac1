"""The kinds of a person's name: one part of it, or all of it."""

from __future__ import annotations

import string
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

import numpy as np

from fastid.fields.bytewise import positions_of, rows_at
from fastid.fields.field import Field, by_outcome, weighing_as
from fastid.fields.folding import mended, symbol_table
from fastid.fields.names.marks import MARKS, NO_MARKS, marked, one_cell, telling_marks, whole_name, with_order
from fastid.fields.names.nicknames import nickname_families
from fastid.fields.names.scripts import romanised
from fastid.fields.names.standins import NEWBORN_ENDINGS, StandIns, with_newborn_apart
from fastid.fields.names.words import NAME_WORDS, NameWords
from fastid.fields.placeholders import NO_CELL, Placeholders
from fastid.fields.roles import PART_ROLES, Role
from fastid.fields.samples import ColumnSample
from fastid.fields.several import SeveralValues
from fastid.fields.text import SpelledField
from fastid.tables.columns import name_role
from fastid_ext.compare import NAME_PARTS, SOUNDS, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import PlainCells, Tidier

FIRST_ELSEWHERE = frozenset("vorname prenom nombre nome voornaam fornamn imie imya".split())
LAST_ELSEWHERE = frozenset(
    "nachname nom apellido apellidos cognome achternaam efternamn nazwisko familiya".split()
)
_LETTERS = symbol_table(dropped="'`")
_TITLE_WORDS = frozenset(
    ["name", "names", "surname", "forename", "nickname", "alias", "maiden", "patronymic"]
)
_THING_WORDS = frozenset(
    "street road city town place county country state region district company employer school hospital "
    "clinic file user".split()
)
# A part is missing by `StandIns`, which sees the whole name. Null is a surname.
_NO_CELL = Placeholders(as_given=tuple(mark for mark in NO_CELL if mark != "null"))
_RESPELLINGS = [
    pair.split(b":") for pair in b"y:i ou:u kh:h ph:f c:k w:v x:ks ee:i ks:x i:y u:ou f:ph".split()
]
_CONFLICTS = {
    Outcome.SOUNDS_SAME: "another spelling of the same sound",
    Outcome.SOUNDS_ALIKE: "sounds alike",
    Outcome.OTHER_GENERATION: "another generation, as Jr is to Sr",
    Outcome.OTHER_BIRTH_ORDER: "another of twins or triplets",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class NameKind(Field):
    """The tables that a part of a name and a whole one are both read with."""

    placeholders: Placeholders = _NO_CELL
    words: NameWords = NAME_WORDS
    stand_ins: StandIns = StandIns()

    kind = "name"
    priors = by_outcome(OTHER_GENERATION=-8, OTHER_BIRTH_ORDER=-20)

    def is_partial(self, value: bytes) -> bool:
        return sum(len(word) > 1 for word in value.split()) < 1 + (self.role is Role.FULL_NAME)

    def telling_parts(self, cells: Records) -> Records:
        return telling_marks(cells)


class NameField(NameKind, SpelledField):
    comparison = NAME_PARTS
    outcomes = SpelledField.outcomes | _CONFLICTS | {Outcome.MOVED: "stands in another part of the name"}
    mistakes = by_outcome(
        SLIP=0.09,
        TWO_SLIPS=0.02,
        WORDS_WITHIN=0.04,
        NICKNAME=0.04,
        INITIAL=0.02,
        DIFFERENT=0.03,
        SOUNDS_SAME=0.02,
    )
    fallbacks = weighing_as(SOUNDS_SAME=Outcome.SLIP, SOUNDS_ALIKE=Outcome.SLIP, MOVED=Outcome.MISSING)

    @cached_property
    def _tidier(self) -> Tidier:
        return self.placeholders.tidier(_LETTERS)

    @cached_property
    def _ordinary(self) -> Tidier:
        """It passes the ordinary names of one word."""
        others = self.stand_ins.no_name | self.words.titles | self.words.lone_generations
        if self.role not in PART_ROLES:  # No other field shows its placeholders for what they are.
            others |= self.stand_ins.hints
        placeholders = replace(self.placeholders, tidied=(*self.placeholders.tidied, *others))
        return placeholders.tidier(_LETTERS, absent_endings=NEWBORN_ENDINGS * (self.role == Role.GIVEN_NAME))

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        words = set(sample.words)
        for word in sample.words:  # as in "mothersname" and "streetname"
            if word.endswith("name"):
                words |= {"name", word.removesuffix("name")}
        named = words & (_TITLE_WORDS | FIRST_ELSEWHERE | LAST_ELSEWHERE)
        return bool(named or name_role(sample.column) is not None) and not words & _THING_WORDS

    def clean(self, text: str) -> bytes:
        return one_cell([self.clean_value(value) for value in self.values_in(text)])

    def plain_cells(self) -> PlainCells:
        """None of them may be part of a placeholder."""
        hints = self.stand_ins.hints
        hints -= self.stand_ins.middle_initials if self.role == Role.MIDDLE_NAME else frozenset()
        return PlainCells([[string.ascii_letters]], [self._ordinary, Tidier(symbol_table(), absent=hints)])

    def clean_usual(self, cells: Records) -> tuple[Records, np.ndarray | bool]:
        tidied = self._ordinary.column(cells)
        emptied = (tidied.sizes()[:, 0] == 0) & (cells.sizes()[:, 0] > 0)
        return tidied, emptied | rows_at(tidied, positions_of(tidied, b" "))

    def clean_value(self, text: str) -> bytes:
        """A part keeps its placeholders, which only the whole name shows for what they are."""
        script, homophone = 0, ""
        if not text.isascii():
            if self.placeholders.is_in_other_script(text):
                return b""
            text, script, homophone = romanised(mended(text), family=self.role == Role.FAMILY_NAME)
        words, generation = self.words.own_words(self._tidier.one(text.encode()).decode().split())
        value = (
            " ".join(words) if self.role in PART_ROLES else self.stand_ins.real_full_name(" ".join(words))[0]
        )
        value = with_newborn_apart(value) if self.role == Role.GIVEN_NAME else value
        return marked(value.encode(), f"{chr(ord('A') + script)}{generation}.{homophone}".encode())

    def spoil_cell(self, cell: bytes, mistake: Outcome, rng: Random) -> bytes:
        values, _, marks = cell.partition(MARKS)
        return marked(super().spoil_cell(values, mistake, rng), marks or NO_MARKS) if values else cell

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        if mistake == Outcome.NICKNAME:
            return rng.choice(nickname_families().get(value) or [value])
        if mistake == Outcome.INITIAL:
            return value[:1]
        if mistake != Outcome.SOUNDS_SAME:
            return super().spoil(value, mistake, rng)
        for old, new in rng.sample(_RESPELLINGS, 6):
            value = value.replace(old, new, 1)
        return value


class FullNameField(NameKind, SeveralValues):
    """All of a name. One that has no columns of its own is joined from the parts, once those are cleaned."""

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

    @cached_property
    def _parts(self) -> list[NameField]:
        return [replace(NameField(**self.settings()), role=role) for role in PART_ROLES]

    @property
    def derived(self) -> bool:
        return not self.columns

    def clean(self, text: str) -> bytes:
        return b"" if self.derived else one_cell([self.clean_value(value) for value in self.values_in(text)])

    def clean_value(self, text: str) -> bytes:
        parts = [
            field.clean_value(part)
            for field, part in zip(self._parts, self.words.split_name(text), strict=True)
        ]
        value, _, marks = whole_name(parts).partition(MARKS)
        name, order = self.stand_ins.real_full_name(value.decode())
        return marked(name.encode(), with_order(marks or NO_MARKS, order))

    def spoil_cell(self, cell: bytes, mistake: Outcome, rng: Random) -> bytes:
        return self._parts[0].spoil_cell(cell, mistake, rng)

    def invent(self, rng: Random) -> bytes:
        return b"%s %s" % (super().invent(rng), super().invent(rng))
