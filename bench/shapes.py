"""Whether tables of shapes drawn at random come out right with no labels and no options.

    python -m bench.shapes [--first 0] [--count 100] [--most-people 1500]

A shape passes if its pair F1 is within .04 of what plain titles and labels give, and its wrong joins are
within a factor of three of those that its probabilities imply, give or take a few. Prints a line for each.
"""

import argparse
import random
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import fastid
from fastid.sample import make_sample

Rows = list[dict[str, str]]

_ALLOWED_LOSS = 0.04
_TITLES = {  # plain, a mainframe's, German and French
    "first_name": "FIRST_NM Vorname Prénom",
    "middle_name": "MID_NM Zweitname Deuxième_prénom",
    "last_name": "LAST_NM Nachname Nom",
    "name": "PAT_NAME Name Nom_complet",
    "birth_date": "BRTH_DT Geburtsdatum Date_de_naissance",
    "sex": "SEX_CD Geschlecht Sexe",
    "street": "ADDR_LN1 Straße Rue",
    "city": "CITY_NM Ort Ville",
    "postcode": "ZIP_CD PLZ Code_postal",
    "phone": "PH_NBR Telefon Téléphone",
}
_NAMES = ["first_name last_name", "first_name middle_name last_name", "name"]
_CORES = ["birth_date", "birth_date", "street postcode", "phone city"]
_STYLES = ["plain", "prefix", "meaningless", "mainframe", "German", "French"]
_CLUTTER = {
    "created": [f"2026-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)],
    "amount": ["10", "25", "25", "50", "250"],
    "owner": ["akhan", "bmoss", "cortiz"],
    "notes": ["", "", "Called, no answer", "Prefers e-mail"],
}


class Shape(NamedTuple):
    columns: list[str]
    style: str
    clutter: list[str]
    n_people: int
    repeated: float  # the share of the people who keep all their records


class Result(NamedTuple):
    f1: float
    n_wrong: int  # records joined to another person
    implied: float


class Verdict(NamedTuple):
    unlabelled: Result
    labelled: Result
    faults: list[str]


def random_shape(rng: random.Random, most_people: int) -> Shape:
    others = [name for name in _TITLES if "name" not in name and rng.random() < 0.5]
    columns = list(
        dict.fromkeys(
            [
                *rng.choice(_NAMES).split(),
                *sorted({*rng.choice(_CORES).split(), *others}, key=list(_TITLES).index),
            ]
        )
    )
    clutter = rng.sample(sorted(_CLUTTER), rng.choice((0, 0, 1, 3)))
    return Shape(
        columns, rng.choice(_STYLES), clutter, rng.randint(150, most_people), rng.choice((0, 0.3, 1, 1))
    )


def check(shape: Shape, seed: int) -> Verdict:
    everyone = make_sample(people=0, queries=0, train=3 * shape.n_people + 2000, seed=seed)[
        "train"
    ].to_pylist()
    rng, people = random.Random(seed), list(dict.fromkeys(row["entity"] for row in everyone))
    people.sort(key=lambda entity: int(entity[1:]))  # Households stay together.
    repeats = {entity: rng.random() < shape.repeated for entity in people[: shape.n_people]}
    seen, rows, taught = set(), [], []
    for row in everyone:
        row = {name: cell or "" for name, cell in row.items()}
        row["name"] = f"{row['first_name']} {row['last_name']}".strip()
        if row["entity"] not in repeats:
            taught.append({name: row[name] for name in ("entity", *shape.columns)})
        elif repeats[row["entity"]] or row["entity"] not in seen:
            rows.append(row)
        seen.add(row["entity"])
    owners, titles = [row["entity"] for row in rows], _titles(shape)
    best = _deduped(owners, [{name: row[name] for name in shape.columns} for row in rows], train=taught)
    untidy = [
        {titles[name]: row[name] for name in shape.columns}
        | {name: rng.choice(_CLUTTER[name]) for name in shape.clutter}
        for row in rows
    ]
    got = _deduped(owners, untidy)
    faults = {
        "worse than with labels": got.f1 < best.f1 - _ALLOWED_LOSS,
        "too sure": got.n_wrong > 3 * got.implied + 8,
        "too doubtful": got.implied > 3 * got.n_wrong + 20,
    }
    return Verdict(got, best, [fault for fault, found in faults.items() if found])


def _titles(shape: Shape) -> dict[str, str]:
    return {
        name: [name, f"patient_{name}", f"V{at}", *_TITLES[name].split()][_STYLES.index(shape.style)]
        for at, name in enumerate(shape.columns, 1)
    }


def _deduped(owners: list[str], rows: Rows, **options: Any) -> Result:
    table = fastid.dedupe(rows, **options)
    clusters, chances = table["cluster_id"].to_pylist(), table["probability"].to_pylist()
    sizes, parts = Counter(clusters), Counter(pairs := list(zip(clusters, owners, strict=True)))
    joined = [at for at, cluster in enumerate(clusters) if sizes[cluster] > 1]
    n_wrong = sum(2 * (parts[pairs[at]] - 1) < sizes[clusters[at]] - 1 for at in joined)
    n_true = _n_pairs(owners)
    f1 = 2 * _n_pairs(pairs) / (_n_pairs(clusters) + n_true) if n_true else 1 - n_wrong / len(rows)
    return Result(round(f1, 3), n_wrong, round(sum(1 - chances[at] for at in joined), 1))


def _n_pairs(keys: Iterable[Hashable]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(keys).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--most-people", type=int, default=1500)
    args = parser.parse_args()
    with fastid.listen(lambda event: None):
        for seed in range(args.first, args.first + args.count):
            verdict = check(shape := random_shape(random.Random(seed), args.most_people), seed)
            print(
                seed, "; ".join(verdict.faults) or "pass", *map(tuple, verdict[:2]), tuple(shape), flush=True
            )


if __name__ == "__main__":
    main()
