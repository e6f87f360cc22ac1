"""Do the stated error rates hold when the data is unlike the training set?

    python -m bench.shifts TABLES [WORD]

WORD keeps the checks whose function's name holds it. All the people are invented.
"""

import itertools
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import fastid
from bench.make_people import Clinic, Person, Urn

CAP = 0.01
Rows = list[dict[str, str]]
Findings = Iterator[tuple[bool, str]]

SUBSETS = {  # each with the least f1 to accept
    "first_name last_name birth_date sex": 0.96,
    "last_name birth_date": 0.88,
    "first_name last_name postcode": 0.89,
    "first_name last_name": 0.80,
    "phone": 0.49,
    "first_name middle_name last_name sex street city postcode phone": 0.945,
}
SURNAMES = dict(
    Nguyen=38, Tran=11, Le=9.5, Pham=7, Hoang=5, Phan=4.5, Vu=3.9, Dang=2.1, Bui=2, Do=1.4, Ho=1.3, Ngo=1.3
)
GIVEN = """
Anh Linh Huong Hung Dung Tuan Minh Hoa Lan Mai Nam Thanh Trang Hanh Hai Long Son Phuong Thao Thu
Hien Quang Duc Ngoc Ha Hang Yen Khanh Tam Binh Cuong Hieu Huy Nga Nhung Oanh Phong Quynh Thang Thuy
Tien Trung Tu Van Viet Vinh
""".split()


class FewNames(Clinic):
    """A population with few names, no middle names, and a fifth of its births recorded as 1 January."""

    def __init__(
        self,
        rng: random.Random,
        tables: Path,
        surnames: dict[str, float] = SURNAMES,
        given: Sequence[str] = GIVEN,
    ) -> None:
        super().__init__(rng, tables)
        self.surnames = Urn(list(surnames), list(surnames.values()), rng)
        self.given = {sex: self.zipf(rng.sample(given, len(given))) for sex in "FM"}

    def member(self, home: Person, surname: str, year: int, sex: str) -> Person:
        person = super().member(home, surname, year, sex) | {"middle_name": ""}
        return person | {"birth_date": f"{year}-01-01"} if self.chance(0.2) else person


class Task(NamedTuple):
    """A member's query has the id of their record, and a stranger's id starts with "s"."""

    train: Rows
    registry: Rows
    queries: Rows


def invent(world: Clinic, people: int, members: int, strangers: int, labelled: int, tag: str = "") -> Task:
    stream = world.people()
    train = [
        {"id": f"t{tag}{n}.{visit}", "entity": f"e{tag}{n}", **world.observe(person, later=visit > 0)}
        for n, person in enumerate(itertools.islice(stream, labelled))
        for visit in range(world.pick((1, 2, 2, 3, 4)))
    ]
    everyone = list(itertools.islice(stream, people + strangers))
    world.rng.shuffle(everyone)
    ids = [f"{'s' if n < strangers else 'r'}{tag}{n}" for n in range(len(everyone))]
    registry = [
        {"id": id_, **world.observe(p, later=False)}
        for id_, p in zip(ids[strangers:], everyone[strangers:], strict=True)
    ]
    queries = [
        {"id": id_, **world.observe(p, later=True)}
        for id_, p in zip(ids[: strangers + members], everyone, strict=False)
    ]
    world.rng.shuffle(queries)
    return Task(train, registry, queries)


class Rates(NamedTuple):
    frr: float
    far: float

    @property
    def f1(self) -> float:
        return 2 * (1 - self.frr) * (1 - self.far) / (2 - self.frr - self.far)


def measure(index: fastid.Index, queries: Rows, **options: Any) -> Rates:
    answers = [(row["query_id"], row["registry_id"]) for row in index.match(queries, **options).to_pylist()]
    missed = [given != asked for asked, given in answers if asked[0] == "r"]
    accepted = [bool(given) for asked, given in answers if asked[0] == "s"]
    return Rates(sum(missed) / len(missed), sum(accepted) / len(accepted))


def warned(action: Callable[[], Any]) -> tuple[Any, bool]:
    events: list[Any] = []
    with fastid.listen(events.append):
        result = action()
    return result, any(event.kind == "warning" for event in events)


def only(rows: Rows, fields: str) -> Rows:
    return [{key: row[key] for key in row if key in ("id", "entity", *fields.split())} for row in rows]


def capped(label: str, index: fastid.Index, queries: Rows, ceiling: float = 1.5 * CAP) -> tuple[bool, str]:
    got = measure(index, queries, max_far=CAP)
    return (
        got.far <= ceiling and got.frr < 0.5,
        f"{label}: FAR {got.far:.3f} and FRR {got.frr:.3f} under the cap",
    )


def stated(label: str, index: fastid.Index, queries: Rows) -> tuple[bool, str]:
    said, got = index.error_rates(queries=queries), measure(index, queries)
    close = all(
        a <= 1.5 * b + 0.005 and b <= 1.5 * a + 0.005 for a, b in ((said.frr, got.frr), (said.far, got.far))
    )
    return (
        close,
        f"{label}: FRR {said.frr:.3f} stated, {got.frr:.3f} real; "
        f"FAR {said.far:.3f} stated, {got.far:.3f} real",
    )


def sparse_queries(tables: Path, seed: int = 1, subsets: dict[str, float] = SUBSETS) -> Findings:
    """One index, asked with few fields, beside a model that was trained on just those fields."""
    task = invent(Clinic(random.Random(seed), tables), 100_000, 8000, 4000, 20_000)
    index, rng = fastid.Index.build(task.registry, train=task.train), random.Random(seed)
    blanked = [
        {key: "" if key != "id" and rng.random() < 0.3 else row[key] for key in row} for row in task.queries
    ]
    for fields in subsets:
        queries = only(task.queries, fields)
        own = fastid.Index.build(only(task.registry, fields), train=only(task.train, fields))
        got, best = measure(index, queries), measure(own, queries)
        yield (
            got.f1 >= max(best.f1 - 0.02, subsets[fields]),
            f"{fields}: f1 {got.f1:.3f}, and {best.f1:.3f} by a model of its own",
        )
        got, best = measure(index, queries, max_far=CAP), measure(own, queries, max_far=CAP)
        holds = got.far <= 1.5 * CAP and got.frr <= best.frr + 0.1
        yield (
            holds,
            f"{fields}: FAR {got.far:.3f} and FRR {got.frr:.3f} under the cap; FRR {best.frr:.3f} by its own",
        )
    yield capped("30% of the cells blank", index, blanked)
    for fields in subsets:
        yield stated(fields, index, only(task.queries, fields))
    yield stated("30% of the cells blank", index, blanked)


def labels_without_relatives(tables: Path, seed: int = 2) -> Findings:
    world = Clinic(random.Random(seed), tables)
    task, lone = invent(world, 10_000, 1000, 4000, 0), [next(world.people()) for _ in range(3000)]
    train = [
        {"id": f"t{n}.{visit}", "entity": f"e{n}", **world.observe(person, later=visit > 0)}
        for n, person in enumerate(lone)
        for visit in range(2)
    ]
    yield capped(
        "labelled people have no relatives", fastid.Index.build(task.registry, train=train), task.queries
    )


def minority(tables: Path, seed: int = 3, population: type[Clinic] = FewNames) -> Findings:
    rng = random.Random(seed)
    many = invent(Clinic(rng, tables), 27_000, 2000, 4000, 9000)
    few = invent(population(rng, tables), 3000, 1000, 2000, 1000, "m")
    index = fastid.Index.build(many.registry + few.registry, train=many.train + few.train)
    yield capped("the majority", index, many.queries)
    yield capped("a tenth with few names", index, few.queries, 2 * CAP)


def other_population(tables: Path, seed: int = 4, population: type[Clinic] = FewNames) -> Findings:
    """A saved model holds its cap or warns, and `retrain` mends it. On its own kind of people it is quiet."""
    rng = random.Random(seed)
    home = invent(Clinic(rng, tables), 10_000, 0, 0, 5000)
    alike = invent(Clinic(rng, tables), 10_000, 1000, 4000, 0)
    abroad = invent(population(rng, tables), 10_000, 1000, 4000, 0)
    model = fastid.train(home.train, registry=home.registry)
    for label, task in (("like people", alike), ("unlike people", abroad)):
        index, at_build = warned(partial(fastid.Index.build, task.registry, model=model))
        (holds, text), at_match = warned(
            partial(capped, f"a saved model on {label}", index, task.queries, 2 * CAP)
        )
        warning = at_build or at_match
        yield (
            (holds and not warning if task is alike else holds or warning),
            text + ", with a warning" * warning,
        )
    index.retrain(queries=abroad.queries)
    yield capped("retrained with no labels", index, abroad.queries, 2 * CAP)


def grown_index(tables: Path, seed: int = 5) -> Findings:
    task = invent(Clinic(random.Random(seed), tables), 50_000, 2000, 4000, 0)
    index = fastid.Index.build(task.registry[:20])
    _, at_add = warned(partial(index.add, task.registry[20:]))
    (holds, text), at_match = warned(
        partial(capped, "20 records grown to 50,000", index, task.queries, 2 * CAP)
    )
    yield holds or at_add or at_match, text + ", with a warning" * (at_add or at_match)
    index.retrain(queries=task.queries)
    yield capped("retrained with no labels", index, task.queries, 2 * CAP)


def rare_members(tables: Path, seed: int = 6) -> Findings:
    """As in screening against a watch list, where nearly every query is a stranger."""
    task = invent(Clinic(random.Random(seed), tables), 30_000, 400, 20_000, 10_000)
    index = fastid.Index.build(task.registry, train=task.train, queries=task.queries)
    least = min(row["probability"] for row in index.match(task.queries).to_pylist() if row["registry_id"])
    yield least >= 0.5, f"the least likely match has a probability of {least:.3f}"
    right = [
        row["registry_id"] == row["query_id"]
        for row in index.match(task.queries, min_precision=0.98).to_pylist()
        if row["registry_id"]
    ]
    yield (
        sum(right) >= max(0.96 * len(right), 320),
        f"min_precision=0.98: {sum(right)} of {len(right)} right, of 400 members",
    )


def run(checks: Sequence[Callable[[], Findings]]) -> int:
    results = []
    with fastid.listen(lambda event: None):
        for check in checks:
            try:
                for holds, text in check():
                    results.append(holds)
                    print("pass" if holds else "FAIL", text, flush=True)
            except (TypeError, AttributeError, fastid.FastidError) as error:
                results.append(False)
                print("FAIL", f"{type(error).__name__}: {error}", flush=True)
    print(f"{sum(results)} of {len(results)} pass")
    return int(not all(results))


if __name__ == "__main__":
    CHECKS = (sparse_queries, labels_without_relatives, minority, other_population, grown_index, rare_members)
    sys.exit(
        run(
            [partial(check, Path(sys.argv[1])) for check in CHECKS if "".join(sys.argv[2:]) in check.__name__]
        )
    )
