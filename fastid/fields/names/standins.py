"""The names that stand in for an unknown person's, or for a newborn's. They are listed as once tidied."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fastid.fields.names.marks import newborn_mark
from fastid.fields.placeholders import NO_ANSWER, UNKNOWN, phrases

NO_NAME = NO_ANSWER + phrases(
    "no name, noname, no first name, no given name, no middle name, no last name, no surname, name unknown, "
    "first name, last name, firstname, lastname, surname, not named, unnamed, nameless, n n, nn, n a, "
    "nomen nescio, ohne namen, kein name, namenlos, vorname, nachname, sans nom, sans prenom, sin nombre, "
    "sin apellido, no identificado, no identificada, sem nome, nao identificado, nao identificada, "
    "senza nome, geen naam, naamloos, bez imeni, isimsiz, tanpa nama"
)
_NO_NAME_WORDS = frozenset(
    UNKNOWN
    + phrases(
        "fnu, lnu, mnu, nfn, nln, nmn, nmi, noname, unnamed, mustermann, musterfrau, fulano, fulana, "
        "mengano, mengana, zutano, zutana, sicrano, sicrana, zztest, zzztest, testpatient"
    )
)
# Each half of these may be someone's real name.
_NOBODIES = frozenset(
    phrases(
        "john doe, jane doe, j doe, baby doe, male doe, female doe, jane roe, richard roe, joe bloggs, "
        "john q public, a n other, max mustermann, erika mustermann, maria musterfrau, fulano de tal, "
        "fulana de tal, fulano tal, fulana tal, pinco pallino, monsieur x, madame x, mr x, test test, "
        "test patient, test user, test person, dummy patient, dummy dummy, mickey mouse, donald duck, "
        "unk unk, none none, null null, nan nan, x x, xx xx, first last, firstname lastname, "
        "first name last name, vorname nachname, no name no name, trauma male, trauma female"
    )
    + NO_NAME
)
_BABIES = phrases(
    "baby, babygirl, babyboy, bg, infant, newborn, new born, neonate, twin, triplet, stillborn, saugling, "
    "neugeborenes, zwilling, bebe, nouveau ne, nouveau nee, jumeau, jumelle, recien nacido, recien nacida, "
    "recem nascido, recem nascida, rn, neonato, neonata, gemelo, gemela, gemelar, gemeo, tweeling, "
    "noworodek, novorozhdennyy, novorozhdennaya, bayi"
)
_GIRLS = phrases("girl, female, madchen, fille, nina, menina, femenino, feminino")
_BOYS = phrases("boy, male, junge, garcon, nino, menino, masculino")
# A ward's BabyGirlA, Jessicasgirl1 or 2Wendysboy. Boyd and Abbosboy are names.
_RUN_TOGETHER = re.compile(
    r"\b(?:([1-4])\w+s|baby|\w+s(?=girl|boy ?[a-c1-4]\b))(girl|boy)([a-d1-4]?)\b|\b(twin)([ab])\b"
)
NEWBORN_ENDINGS = (*(sex + end for sex in ("girl", "boy") for end in ("", *"abcd1234")), "twina", "twinb")


def with_newborn_apart(name: str) -> str:
    """A tidied given name, with a newborn's stand-in written in separate words."""
    return _RUN_TOGETHER.sub(
        lambda found: " ".join(filter(None, ("baby", *found.group(2, 4, 1, 3, 5)))), name
    )


class RealName(NamedTuple):
    """What is left of a name. `birth_order` is a newborn's mark, or is empty."""

    given: str
    family: str
    birth_order: str = ""


@dataclass(frozen=True)
class StandIns:
    no_name: frozenset[str] = frozenset(NO_NAME)  # a whole part
    no_name_words: frozenset[str] = _NO_NAME_WORDS  # wherever they stand
    nobodies: frozenset[str] = _NOBODIES
    beside_unknown: frozenset[str] = frozenset(
        phrases("male, female, man, woman, person, patient, adult, name")
    )
    no_given_name: frozenset[str] = frozenset(phrases("male, female, girl, child, patient, test, unk, none"))
    babies: tuple[str, ...] = _BABIES
    girls: tuple[str, ...] = _GIRLS
    boys: tuple[str, ...] = _BOYS
    orders: tuple[str, ...] = ("a 1 i one", "b 2 ii two", "c 3 iii three", "d 4 iv four")  # of birth

    @cached_property
    def hints(self) -> frozenset[str]:
        """Every placeholder has one of these words, besides any middle initial."""
        return self.no_name_words.union(
            self.no_given_name,
            ["boy"],
            (name.split()[-1] for name in (*self.nobodies, *self.babies)),
            (baby + order for baby in self.babies for order in "1234"),
            (name.split()[0] for name in self.nobodies if len(name.split()[-1]) == 1),
        )

    @cached_property
    def middle_initials(self) -> frozenset[str]:
        """The hints that say nothing in a middle name."""
        return frozenset(word for word in self.hints if len(word) == 1) - self.no_name - self.no_name_words

    @cached_property
    def _order_of(self) -> dict[str, int]:
        return {word: order for order, words in enumerate(self.orders, 1) for word in words.split()}

    @cached_property
    def _newborn(self) -> re.Pattern[str]:
        baby, sex, order = (
            "|".join(map(re.escape, each)) for each in (self.babies, self.girls + self.boys, self._order_of)
        )
        return re.compile(
            rf"\b(?:(?:{sex}) )?(?:{baby}|(?:girl|boy)(?= (?:{order}|of)\b))(?: (?:{baby}|{sex}))*"
            rf"(?: ?(?P<order>[1-4])| (?P<word>{order}))?(?: (?:{baby}|{sex}))*(?: (?:of|von|de|di) \w+)?\b"
        )

    def may_be_placeholder(self, name: str) -> bool:
        """A quick test of one tidied part. If it fails for every part, the methods below change nothing."""
        return not self.hints.isdisjoint(name.split())

    def real_name(self, given: str, family: str) -> RealName:
        """Tidied given and family names without their placeholders. Either may be empty.

        John Doe is nobody, but Mary Doe is someone, and so is a person whose family name is Baby or Null.
        """
        if f"{given} {family}" in self.nobodies or f"{family} {given}" in self.nobodies:
            return RealName("", "")
        known_given, known_family = self._known(given), self._known(family)
        if (known_given != given and family in self.beside_unknown) or (
            known_family != family and given in self.beside_unknown
        ):
            return RealName("", "")
        given, order = self._without_newborn(
            "" if known_given in self.no_given_name else known_given, lone_word=True
        )
        family, other_order = self._without_newborn(known_family, lone_word=False)
        return RealName(given, family, order or other_order)

    def real_full_name(self, name: str) -> tuple[str, str]:
        """A tidied whole name without its placeholders, and the order of birth that it gave."""
        first, _, rest = name.partition(" ")
        known = self._known(name)
        if (
            name in self.nobodies
            or f"{rest} {first}" in self.nobodies
            or (known != name and known in self.beside_unknown)
        ):
            return "", ""
        return self._without_newborn(known, lone_word=" " in known and bool(self._newborn.match(known)))

    def _known(self, name: str) -> str:
        return (
            ""
            if name in self.no_name
            else " ".join(word for word in name.split() if word not in self.no_name_words)
        )

    def _without_newborn(self, name: str, *, lone_word: bool) -> tuple[str, str]:
        """`lone_word` says that one word such as Baby is enough. The mother's first name goes too."""
        for found in self._newborn.finditer(name):
            if lone_word or found["order"] or " " in found[0]:
                rest = name[: found.start()].split() + name[found.end() :].split()
                words = set(found[0].replace("baby", "baby ").rstrip("1234").split())
                is_girl, is_boy = (not words.isdisjoint(each) for each in (self.girls, self.boys))
                order = self._order_of.get(found["order"] or found["word"], 0)
                return " ".join(rest), newborn_mark(order, is_girl=is_girl, is_boy=is_boy)
        return name, ""
