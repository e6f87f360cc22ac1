"""Write an invented population as an identification task. Standard library only.

    python -m bench.make_people TABLES OUT --people 1000000 [--profile clinic|profile15]

OUT gets train.csv, registry.csv, queries.csv and truth.csv. The benchmarks' page describes them and TABLES.

clinic     A patient index: households share a surname, address and phone; there are twins and
           juniors; people move, marry and use nicknames; clerks mistype, swap and skip fields.
profile15  The 15 attributes of Hamer & Dupont's experiment, with independent typing noise.
"""

import argparse
import bisect
import csv
import datetime
import itertools
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

STRANGER_SHARE = 0.3
KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
SOUNDS = (("ph", "f"), ("ck", "k"), ("ie", "y"), ("ee", "ea"), ("ll", "l"), ("tt", "t"),
          ("son", "sen"), ("c", "k"), ("y", "i"), ("z", "s"), ("nn", "n"), ("man", "mann"))  # fmt: skip
STREET_KINDS = {"Street": "St", "Avenue": "Ave", "Road": "Rd", "Lane": "Ln", "Drive": "Dr"}

T = TypeVar("T")
Person = dict[str, str]


class Urn(Generic[T]):
    """Draws values in proportion to their weights."""

    def __init__(self, values: Sequence[T], weights: Sequence[float], rng: random.Random) -> None:
        self.values, self.rng = values, rng
        self.edges = list(itertools.accumulate(weights))

    def draw(self) -> T:
        return self.values[bisect.bisect(self.edges, self.rng.random() * self.edges[-1])]


def read_table(path: Path) -> list[list[str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


class World:
    """What both profiles share: name frequencies and typing errors."""

    columns: tuple[str, ...]

    def __init__(self, rng: random.Random, tables: Path) -> None:
        self.rng, self.tables = rng, tables
        self.surnames = self.name_urn("surnames.csv")
        self.given = {"F": self.name_urn("female_names.csv"), "M": self.name_urn("male_names.csv")}

    def people(self) -> Iterator[Person]:
        raise NotImplementedError

    def observe(self, person: Person, *, later: bool) -> Person:
        """The person as one clerk wrote them down; `later` lets their life have moved on."""
        raise NotImplementedError

    def name_urn(self, table: str) -> Urn[str]:
        rows = read_table(self.tables / table)
        return Urn([name for name, _ in rows], [float(weight) for _, weight in rows], self.rng)

    def zipf(self, values: Sequence[T]) -> Urn[T]:
        return Urn(values, [1 / (rank + 5) for rank in range(len(values))], self.rng)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def below(self, limit: int) -> int:
        return int(self.rng.random() * limit)

    def pick(self, values: Sequence[T]) -> T:
        return values[self.below(len(values))]

    def mistype(self, text: str) -> str:
        if len(text) < 3:
            return text
        at, kind = self.below(len(text) - 1), self.rng.random()
        if kind < 0.2:
            sounds = [(a, b) for pair in SOUNDS for a, b in (pair, pair[::-1]) if a in text]
            if sounds:
                return text.replace(*self.pick(sounds), 1)
        if kind < 0.4:
            return text[:at] + text[at + 1] + text[at] + text[at + 2 :]
        if kind < 0.6:
            return text[: at + 1] + text[at + 2 :]
        row = next((row for row in KEYBOARD if text[at].lower() in row), KEYBOARD[0])
        beside = row[(row.find(text[at].lower()) + self.pick((-1, 1))) % len(row)]
        return text[:at] + beside + text[at + (kind < 0.85) :]

    def misdial(self, digits: str) -> str:
        at = self.below(len(digits) - 1)
        if self.chance(0.3):
            return digits[:at] + digits[at + 1] + digits[at] + digits[at + 2 :]
        return digits[:at] + str(self.below(10)) + digits[at + 1 :]

    def mistype_sometimes(self, text: str, probability: float) -> str:
        while self.chance(probability):
            text, probability = self.mistype(text), 0.25
        return text


class Clinic(World):
    columns = ("first_name", "middle_name", "last_name", "birth_date", "sex",
               "street", "city", "postcode", "phone")  # fmt: skip
    missing: ClassVar = {"first_name": 0.005, "middle_name": 0.3, "last_name": 0.003, "birth_date": 0.02,
               "sex": 0.02, "street": 0.06, "city": 0.03, "postcode": 0.06, "phone": 0.25}  # fmt: skip

    def __init__(self, rng: random.Random, tables: Path) -> None:
        super().__init__(rng, tables)
        self.nicknames: dict[str, list[str]] = {}
        for name, nickname in read_table(tables / "nicknames.csv"):
            self.nicknames.setdefault(name, []).append(nickname)
        endings = ("ville", "ton", "field", " Falls", "burg", " City", "port", "wood")
        towns = []
        for rank in range(3000):
            first_code = 1000 + self.below(98000)
            codes = [f"{first_code + n:05d}" for n in range(1 + 200 // (rank + 5))]
            towns.append((self.surnames.draw() + self.pick(endings), codes, 201 + self.below(780)))
        self.towns = self.zipf(towns)
        kinds = list(STREET_KINDS)
        self.streets = self.zipf([f"{self.surnames.draw()} {self.pick(kinds)}" for _ in range(40000)])

    def home(self) -> Person:
        city, codes, area = self.towns.draw()
        return {
            "street": f"{int(10 ** (self.rng.random() * 3.7))} {self.streets.draw()}",
            "city": city,
            "postcode": self.pick(codes),
            "phone": f"{area}{2_000_000 + self.below(8_000_000)}",
        }

    def born(self, year: int) -> str:
        return (datetime.date(year, 1, 1) + datetime.timedelta(self.below(365))).isoformat()

    def member(self, home: Person, surname: str, year: int, sex: str) -> Person:
        person = {
            **home,
            "first_name": self.given[sex].draw(),
            "middle_name": self.given[sex].draw() if self.chance(0.85) else "",
            "last_name": surname,
            "birth_date": self.born(year),
            "sex": sex,
        }
        if self.chance(0.55):
            person["phone"] = f"{home['phone'][:3]}{2_000_000 + self.below(8_000_000)}"
        return person

    def people(self) -> Iterator[Person]:
        while True:
            home, surname, year = self.home(), self.surnames.draw(), 1935 + self.below(65)
            head = self.member(home, surname, year, self.pick("FM"))
            yield head
            if self.chance(0.55):
                name = surname if self.chance(0.7) else self.surnames.draw()
                sex = "F" if head["sex"] == "M" else "M"
                yield self.member(home, name, year - 4 + self.below(9), sex)
            for _ in range(self.pick((0, 0, 0, 1, 2, 2, 3))):
                born = year + 20 + self.below(20)
                if born > 2025:
                    continue
                child = self.member(home, surname, born, self.pick("FM"))
                if child["sex"] == head["sex"] == "M" and self.chance(0.08):
                    child.update(first_name=head["first_name"], middle_name=head["middle_name"])
                yield child
                if self.chance(0.03):
                    twin = self.member(home, surname, year, self.pick("FM"))
                    yield {**twin, "birth_date": child["birth_date"]}

    def observe(self, person: Person, *, later: bool) -> Person:
        seen = dict(person)
        if later:
            self.move_on(seen)
        if seen["first_name"] in self.nicknames and self.chance(0.1):
            seen["first_name"] = self.pick(self.nicknames[seen["first_name"]])
        if self.chance(0.35):
            seen["middle_name"] = seen["middle_name"][:1]
        if self.chance(0.4):
            start, _, kind = seen["street"].rpartition(" ")
            seen["street"] = f"{start} {STREET_KINDS[kind]}"
        for column in ("first_name", "middle_name", "last_name", "street", "city"):
            seen[column] = self.mistype_sometimes(seen[column], 0.07)
        for column in ("postcode", "phone"):
            if self.chance(0.04):
                seen[column] = self.misdial(seen[column])
        if self.chance(0.01):
            at = self.below(10)
            seen["phone"] = seen["phone"][:at] + seen["phone"][at + 1 :]
        if self.chance(0.05):
            seen["birth_date"] = self.misdate(seen["birth_date"])
        if self.chance(0.01):
            seen["first_name"], seen["last_name"] = seen["last_name"], seen["first_name"]
        if self.chance(0.005):
            seen["sex"] = "F" if seen["sex"] == "M" else "M"
        for column, probability in self.missing.items():
            if self.chance(probability):
                seen[column] = ""
        return seen

    def move_on(self, person: Person) -> None:
        if self.chance(0.2):
            home = self.home()
            person["street"] = home["street"]
            if self.chance(0.5):
                person.update(city=home["city"], postcode=home["postcode"])
        if self.chance(0.15):
            person["phone"] = self.home()["phone"]
        if person["sex"] == "F" and self.chance(0.07):
            name = self.surnames.draw()
            person["last_name"] = f"{person['last_name']}-{name}" if self.chance(0.25) else name

    def misdate(self, date: str) -> str:
        year, month, day = map(int, date.split("-"))
        kind = self.rng.random()
        if kind < 0.25 and day <= 12:
            month, day = day, month
        elif kind < 0.4:
            month, day = 1, 1
        elif kind < 0.7:
            year += self.pick((-10, -1, 1))
        elif kind < 0.9:
            day = 1 + self.below(28)
        else:
            month = 1 + self.below(12)
        try:
            return datetime.date(year, month, day).isoformat()
        except ValueError:
            return datetime.date(year, month, 28).isoformat()


class Profile15(World):
    census = ("birth_year", "sex", "marital_status", "country", "race", "work_class", "education")
    texts = ("first_name", "middle_name", "last_name", "institute", "department")
    columns = (*texts, "phone", "birth_day", "birth_month", *census)

    def __init__(self, rng: random.Random, tables: Path) -> None:
        super().__init__(rng, tables)
        rows = read_table(tables / "adult.csv")
        self.adults = Urn([row[:-1] for row in rows], [float(row[-1]) for row in rows], rng)
        self.institutes = self.zipf([f"{self.surnames.draw()} Institute" for _ in range(60)])
        units = ("Lab", "Group", "Centre", "Office", "Unit")
        self.departments = self.zipf([f"{self.surnames.draw()} {self.pick(units)}" for _ in range(900)])

    def people(self) -> Iterator[Person]:
        while True:
            person = dict(zip(self.census, self.adults.draw(), strict=True))
            given = self.given[person["sex"][0]]
            yield {
                **person,
                "first_name": given.draw(),
                "middle_name": given.draw(),
                "last_name": self.surnames.draw(),
                "institute": self.institutes.draw(),
                "department": self.departments.draw(),
                "phone": f"0{10_000_000 + self.below(90_000_000)}",
                "birth_day": str(1 + self.below(28)),
                "birth_month": str(1 + self.below(12)),
            }

    def observe(self, person: Person, *, later: bool) -> Person:
        seen, other = dict(person), dict(zip(self.census, self.adults.draw(), strict=True))
        for column in self.texts:
            seen[column] = self.mistype_sometimes(seen[column], 0.25)
        while self.chance(0.25):
            seen["phone"] = self.misdial(seen["phone"])
        if later and self.chance(0.1):
            seen["phone"] = f"0{10_000_000 + self.below(90_000_000)}"
        if later and self.chance(0.1):
            seen.update(institute=self.institutes.draw(), department=self.departments.draw())
        for column, last in (("birth_day", 28), ("birth_month", 12), ("birth_year", 1980)):
            if self.chance(0.08):
                seen[column] = str(min(last, max(1, int(seen[column]) + self.pick((-3, -2, -1, 1, 2, 3)))))
        for column in self.census[1:]:
            if self.chance(0.05):
                seen[column] = other[column]
        return seen


def write_csv(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def numbered(prefix: str, rows: list[T], rng: random.Random) -> list[tuple[str, T]]:
    """Shuffle before numbering, so that neither id nor order tells who is who."""
    rng.shuffle(rows)
    return [(f"{prefix}{n}", row) for n, row in enumerate(rows)]


def write_task(world: World, out: Path, people: int, queries: int, train: int) -> None:
    rng, stream = world.rng, world.people()

    def record(person: Person, *, later: bool) -> tuple[str, ...]:
        seen = world.observe(person, later=later)
        return tuple(seen[column] for column in world.columns)

    examples = [
        (f"e{n}", *record(person, later=visit > 0))
        for n, person in enumerate(itertools.islice(stream, train))
        for visit in range(world.pick((1, 2, 2, 3, 4)))
    ]
    rows = [(id_, *row) for id_, row in numbered("t", examples, rng)]
    write_csv(out / "train.csv", ("id", "entity", *world.columns), rows)

    strangers = round(queries * STRANGER_SHARE)
    asked = rng.sample(range(people + strangers), queries)
    unknown, known = set(asked[:strangers]), set(asked[strangers:])
    stored, questions = [], []
    for n, person in enumerate(itertools.islice(stream, people + strangers)):
        if n not in unknown:
            stored.append((n, record(person, later=False)))
        if n in unknown or n in known:
            questions.append((n, record(person, later=True)))

    registry, posed = numbered("r", stored, rng), numbered("q", questions, rng)
    answer = {n: id_ for id_, (n, _) in registry if n in known}
    for name, table in (("registry.csv", registry), ("queries.csv", posed)):
        write_csv(out / name, ("id", *world.columns), [(id_, *row) for id_, (_, row) in table])
    truth = [(id_, answer.get(n, "")) for id_, (n, _) in posed]
    write_csv(out / "truth.csv", ("query_id", "registry_id"), truth)


def main() -> None:
    profiles = {"clinic": Clinic, "profile15": Profile15}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--profile", choices=profiles, default="clinic")
    parser.add_argument("--people", type=int, default=100_000, help="people in the registry")
    parser.add_argument("--queries", type=int, default=20_000, help="30%% of them are strangers")
    parser.add_argument("--train", type=int, default=20_000, help="other people, for train.csv")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.queries * (1 - STRANGER_SHARE) > args.people:
        parser.error("--queries asks for more known people than --people holds")
    args.out.mkdir(parents=True, exist_ok=True)
    world = profiles[args.profile](random.Random(args.seed), args.tables)
    write_task(world, args.out, args.people, args.queries, args.train)


if __name__ == "__main__":
    main()
