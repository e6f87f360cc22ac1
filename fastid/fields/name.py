"""A person's name, or a part of it."""

from fastid.fields.base import Field, Sample
from fastid.fields.cleaning import MISSING_MARKS, MISSING_WORDS, fold, symbol_table
from fastid.tables.columns import FIRST, LAST, column_key, name_role
from fastid_ext.features import Style
from fastid_ext.tidy import Tidier

_FIRST_ELSEWHERE = frozenset("vorname prenom nombre nome voornaam fornamn imie imya".split())
_LAST_ELSEWHERE = frozenset(
    "nachname nom apellido apellidos cognome achternaam efternamn nazwisko familiya".split()
)
_NAME_WORDS = frozenset(["name", "names", "surname", "forename", "nickname", "alias", "maiden"])
_THING_WORDS = frozenset(
    "street road city town place county country state region district company employer school hospital "
    "clinic file user".split()
)


class NameField(Field):
    kind = "name"
    style = Style.NAME
    tidier = Tidier(
        symbol_table(dropped="'`"),
        absent=MISSING_WORDS,
        absent_as_given=[mark for mark in MISSING_MARKS if mark != "null"],
    )

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        words = set(sample.words)
        for word in sample.words:  # as in "mothersname" and "streetname"
            if word.endswith("name"):
                words |= {"name", word.removesuffix("name")}
        named = words & (_NAME_WORDS | _FIRST_ELSEWHERE | _LAST_ELSEWHERE)
        return bool(named or name_role(sample.column) is not None) and not words & _THING_WORDS


def swappable_names(fields: tuple[Field, ...]) -> tuple[int, int] | None:
    """The positions of the first and the last name, which clerks sometimes swap."""
    keys = {
        position: column_key(fold(f.name)) for position, f in enumerate(fields) if isinstance(f, NameField)
    }
    first, last = (
        next((at for at, key in keys.items() if name_role(key) == role or key in elsewhere), None)
        for role, elsewhere in ((FIRST, _FIRST_ELSEWHERE), (LAST, _LAST_ELSEWHERE))
    )
    if first is not None and last is not None:
        return first, last
    return (min(keys), max(keys)) if len(keys) == 2 and "fullname" not in keys.values() else None


def nickname_families() -> dict[bytes, list[bytes]]:
    """Each formal name with its nicknames, cleaned."""
    from nicknames import NickNamer

    clean = NameField("").clean
    return {
        clean(name): sorted(filter(None, map(clean, short)))
        for name, short in sorted(NickNamer().nickname_lookup.items())
    }
