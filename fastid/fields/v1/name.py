"""A person's name, or a part of it."""

from functools import cache
from random import Random

from fastid.fields.field import by_outcome
from fastid.fields.folding import symbol_table
from fastid.fields.placeholders import MISSING_MARKS, MISSING_WORDS
from fastid.fields.v1.text import WordsField
from fastid_ext.compare import NAMES, Outcome
from fastid_ext.text.tidy import Tidier

FIRST_ELSEWHERE = frozenset("vorname prenom nombre nome voornaam fornamn imie imya".split())
LAST_ELSEWHERE = frozenset(
    "nachname nom apellido apellidos cognome achternaam efternamn nazwisko familiya".split()
)


class NameField(WordsField):
    kind = "name"
    comparison = NAMES
    mistakes = by_outcome(
        SLIP=0.09, TWO_SLIPS=0.02, WORDS_WITHIN=0.04, NICKNAME=0.04, INITIAL=0.02, DIFFERENT=0.03
    )
    tidier = Tidier(
        symbol_table(dropped="'`"),
        absent=MISSING_WORDS,
        absent_as_given=[mark for mark in MISSING_MARKS if mark != "null"],
    )

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        if mistake == Outcome.NICKNAME:
            return rng.choice(nickname_families().get(value) or [value])
        return value[:1] if mistake == Outcome.INITIAL else super().spoil(value, mistake, rng)


@cache
def nickname_families() -> dict[bytes, list[bytes]]:
    """Each formal name with its nicknames, cleaned."""
    from nicknames import NickNamer

    clean = NameField("").clean
    return {
        clean(name): sorted(filter(None, map(clean, short)))
        for name, short in sorted(NickNamer().nickname_lookup.items())
    }
