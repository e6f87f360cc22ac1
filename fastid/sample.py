"""Invents a small task to try fastid on: households of people, and noisy records of them."""

import random
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import accumulate, islice
from typing import NamedTuple

import pyarrow as pa

from fastid.errors import InputError
from fastid.tables.arrays import text_table

_FIRST_NAMES = {  # A nickname follows its colon.
    "F": """Mary:Molly Elizabeth:Liz Anna:Annie Sarah:Sally Margaret:Peggy Katherine:Kate Jennifer:Jenny Maria
        Susan:Sue Patricia:Pat Rebecca:Becky Laura Emma Deborah:Debbie Victoria:Vicky Helen:Nell Fatima Olivia
        Christine:Chris Barbara:Barb Sofia Grace Abigail:Abby Priya Julia:Julie Mei Dorothy:Dot Hannah Amara
        Samantha:Sam Ruth Zoé Ingrid Josephine:Jo Yuki Eleanor:Ellie Leila Cynthia:Cindy Irene Inés Naomi
        Theresa:Tess Wanda Aisha Frances:Fran Olga Beatrice:Bea Carmen Judith:Judy Noor""",
    "M": """James:Jim John:Jack Robert:Bob Michael:Mike William:Bill David:Dave Thomas:Tom Joseph:Joe Omar
        Richard:Rick Daniel:Dan Charles:Charlie Matthew:Matt Anthony:Tony Paul Mark Andrew:Andy José Wei
        Edward:Ted Stephen:Steve Peter:Pete Samuel:Sam Benjamin:Ben George Nicholas:Nick Ahmed Henry:Harry
        Alexander:Alex Luis Timothy:Tim Ravi Patrick:Pat Ivan Gregory:Greg Kenji Lawrence:Larry Hugo Kwame
        Frederick:Fred Oscar Raymond:Ray Björn Vincent:Vince Mateo Walter:Walt Tariq Leonard:Leo Felix""",
}
_STEMS = """Ash Brad Cal Dun El Fair Gar Hal Ing Kel Lang Mar Nor Oak Pem Quin Rad Stan Thorn Up Van Whit Yar
    Black Cran Dal Fen Gold Hart Kirk Lind Mor New Pren Ross Shel Tal Wald Bel Cor"""
_SURNAME_ENDS = "son er ley man ton ford well ez ini ski berg ett ov ard ing o wick by ows ani"
_PLACE_ENDS = "field bury mouth haven bridge dale port stead"
_STREET_KINDS = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Lane": "Ln", "Drive": "Dr"}
_LAST_BIRTH = date(2024, 12, 31)
_MEMBER_SHARE = 2 / 3


class _Home(NamedTuple):
    street: str
    city: str
    postcode: str
    phone: str


class _Person(NamedTuple):
    first_name: str
    middle_name: str
    last_name: str
    birth_date: date
    sex: str
    home: _Home


_FIELDS = (*_Person._fields[:-1], *_Home._fields)


def make_sample(
    *, people: int = 2000, queries: int = 400, train: int = 1500, seed: int = 0
) -> dict[str, pa.Table]:
    """The tables train, registry, queries and truth, with `train`, `people` and `queries` rows.

    A third of the queries are strangers, many of them relatives of someone in the registry.
    The people in train are in no other table.
    """
    if min(people, queries, train) < 0:
        raise InputError("A sample cannot have fewer than 0 people, queries or training records.")
    world = _World(seed)
    rng, stream = world.rng, world.people()
    n_members = round(queries * _MEMBER_SHARE) if people else 0
    population = list(islice(stream, people + queries - n_members))
    rng.shuffle(population)
    registry = [
        [f"r{row}", *world.record(person, noise=0.15)] for row, person in enumerate(population[:people])
    ]

    members = (
        rng.sample(range(people), n_members)
        if n_members <= people
        else rng.choices(range(people), k=n_members)
    )
    asked = [*members, *range(people, len(population))]
    rng.shuffle(asked)
    questions = [[f"q{row}", *world.record(population[who], noise=1)] for row, who in enumerate(asked)]
    truth = [[f"q{row}", f"r{who}" if who < people else ""] for row, who in enumerate(asked)]

    labelled: list[list[str]] = []
    for entity, person in enumerate(world.people()):
        if len(labelled) >= train:
            break
        noises = [0.15, 1, 1, 1][: rng.choice((1, 2, 2, 3, 4))]
        labelled += [[f"e{entity}", *world.record(person, noise=noise)] for noise in noises]
    del labelled[train:]
    rng.shuffle(labelled)
    return {
        "train": text_table(
            ["id", "entity", *_FIELDS], [[f"t{row}", *cells] for row, cells in enumerate(labelled)]
        ),
        "registry": text_table(["id", *_FIELDS], registry),
        "queries": text_table(["id", *_FIELDS], questions),
        "truth": text_table(["query_id", "registry_id"], truth),
    }


class _Pool:
    """Values of which the first are common and the last rare, as names are."""

    def __init__(self, values: Sequence[str], rng: random.Random) -> None:
        self._values, self._rng = values, rng
        self._weights = list(accumulate(1 / (rank + 8) for rank in range(len(values))))

    def draw(self, *, unlike: Sequence[str] = ()) -> str:
        while (value := self._rng.choices(self._values, cum_weights=self._weights)[0]) in unlike:
            pass
        return value


class _World:
    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        entries = {
            sex: [entry.partition(":") for entry in text.split()] for sex, text in _FIRST_NAMES.items()
        }
        self.nicknames = {name: short for names in entries.values() for name, _, short in names if short}
        self.first_names = {sex: _Pool([name for name, _, _ in names], rng) for sex, names in entries.items()}
        surnames = [stem + end for stem in _STEMS.split() for end in _SURNAME_ENDS.split()]
        self.places = [stem + end for stem in _STEMS.split() for end in _PLACE_ENDS.split()]
        self.surnames = _Pool(rng.sample(surnames, len(surnames)), rng)
        cities = rng.sample(self.places, 40)
        self.cities = _Pool(cities, rng)
        self.districts = dict(zip(cities, rng.sample(range(10, 1000), len(cities)), strict=True))

    def people(self) -> Iterator[_Person]:
        while True:
            yield from self._household()

    def _household(self) -> list[_Person]:
        rng, home, surname = self.rng, self._home(), self.surnames.draw()
        members: list[_Person] = []

        def add(born: date, sex: str, last_name: str = surname) -> None:
            first = self.first_names[sex].draw(unlike=[member.first_name for member in members])
            middle = self.first_names[sex].draw(unlike=[first]) if rng.random() < 0.8 else ""
            members.append(_Person(first, middle, last_name, born, sex, home))

        born = date(1935, 1, 1) + timedelta(rng.randrange(65 * 365))
        add(born, rng.choice("FM"))
        if rng.random() < 0.6:
            sex = "F" if members[0].sex == "M" else "M"
            add(
                born + timedelta(rng.randint(-1800, 1800)),
                sex,
                surname if rng.random() < 0.7 else self.surnames.draw(),
            )
        father = next((member for member in members if member.sex == "M"), None)
        for _ in range(rng.choice((0, 0, 0, 1, 1, 2, 3))):
            birthday = born + timedelta(rng.randrange(23 * 365, 40 * 365))
            if birthday > _LAST_BIRTH:
                continue
            if father and rng.random() < 0.08:  # A junior
                members.append(father._replace(birth_date=birthday))
                father = None
                continue
            for _ in range(2 if rng.random() < 0.05 else 1):  # Twins
                add(birthday, rng.choice("FM"))
        return members

    def _home(self) -> _Home:
        rng, city = self.rng, self.cities.draw()
        number = rng.randint(1, rng.choice((60, 900)))
        street = f"{number} {rng.choice(self.places)} {rng.choice(list(_STREET_KINDS))}"
        return _Home(street, city, f"{self.districts[city]:03}{rng.randrange(12):02}", self._phone())

    def _phone(self) -> str:
        return f"555{self.rng.randrange(10**7):07}"

    def record(self, person: _Person, *, noise: float) -> list[str]:
        """The person as a clerk might enter them. `noise` scales the chance of every slip and change."""
        rng = self.rng

        def happens(chance: float) -> bool:
            return rng.random() < chance * noise

        first, middle, last, born, sex, home = person
        if happens(0.2):
            first = self.nicknames.get(first, first)
        if happens(0.3):
            middle = middle[:1]
        if sex == "F" and happens(0.05):
            last = rng.choice(("", f"{last}-")) + self.surnames.draw()
        if happens(0.02):
            first, last = last, first
        if happens(0.02) and born.day <= 12:
            born = born.replace(month=born.day, day=born.month)
        elif happens(0.06):
            born += timedelta(rng.choice((-3652, -365, -10, -1, 1, 10, 365)))
        street, city, postcode, phone = self._home()._replace(phone=home.phone) if happens(0.15) else home
        if happens(0.2):
            phone = self._phone()
        if happens(0.4):
            start, _, kind = street.rpartition(" ")
            street = f"{start} {_STREET_KINDS[kind]}"
        cells = [first, middle, last, born.isoformat(), sex, street, city, postcode, phone]
        typos = (0.12, 0.04, 0.12, 0, 0, 0.1, 0.05, 0.04, 0.05)
        gaps = (0.01, 0.25, 0.01, 0.05, 0.04, 0.08, 0.05, 0.08, 0.2)
        return [
            "" if happens(gap) else self._mistype(cell) if happens(typo) else cell
            for cell, typo, gap in zip(cells, typos, gaps, strict=True)
        ]

    def _mistype(self, text: str) -> str:
        if len(text) < 3:
            return text
        at = self.rng.randrange(1, len(text) - 1)
        start, char, following, rest = text[:at], text[at], text[at + 1], text[at + 2 :]
        wrong = self.rng.choice("0123456789" if char.isdigit() else "aeioulnrst")
        slips = [wrong + following, following + char]
        if not text.isdigit():
            slips += [following, char + char + following]
        return start + self.rng.choice(slips) + rest
