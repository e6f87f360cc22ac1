"""How safely `resolve` keeps twins, and fathers and juniors, apart, and what it leaves to a clerk.

    python -m bench.relatives TABLES [--people 20000] [--model MODEL]

The records are those of the clinic's train.csv from bench.make_people, which describes TABLES. They are
resolved in three parts, with no labels unless a model is given. A wrong merge is two people who share an id;
the queue holds it if one of its pairs has a record of each. Prints JSON.
"""

import argparse
import random
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import combinations, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

import fastid
from bench.make_people import Clinic, Person, numbered
from bench.running import show
from fastid.api.index import store_of
from fastid.index.queue import waiting
from fastid.tables import write_table

Pair = tuple[int, ...]


def invent(tables: Path, n_people: int, seed: int) -> tuple[list[Person], list[Person], dict[str, int]]:
    """The people, their records, and whose each record is."""
    world, people, seen = Clinic(random.Random(seed), tables), list[Person](), []
    for person in islice(world.people(), n_people):
        visits = range(world.pick((1, 2, 2, 3, 4)))
        seen += [(len(people), world.observe(person, later=visit > 0)) for visit in visits]
        people.append(person)
    rows = numbered("t", seen, world.rng)
    records = [{"id": key} | {name: row[name] for name in world.columns} for key, (_, row) in rows]
    return people, records, {key: owner for key, (owner, _) in rows}


def sharing(people: list[Person], *columns: str) -> set[Pair]:
    """The pairs of one family and home who also share these."""
    groups = defaultdict(list)
    for at, person in enumerate(people):
        groups[tuple(person[name] for name in ("last_name", "street", "postcode", *columns))].append(at)
    return {pair for group in groups.values() for pair in combinations(group, 2)}


def figures(index: fastid.Index, people: list[Person], owners: dict[str, int]) -> dict[str, float]:
    held, table = defaultdict(list), index.export(people=True)
    for key, person in zip(table["id"].to_pylist(), table["person_id"].to_pylist(), strict=True):
        held[person].append(owners[key])
    merged = {pair for group in held.values() for pair in combinations(sorted(set(group)), 2)}
    queue = list(zip(*waiting(store_of(index), len(owners)).ids, strict=True))
    queued = {tuple(sorted(map(owners.get, pair))) for pair in queue}  # type: ignore[type-var]
    twins, juniors = sharing(people, "birth_date"), sharing(people, "first_name", "middle_name")
    n_parts = sum(len(Counter(group)) for group in held.values())
    return {
        "records": len(owners),
        "twins": len(twins),
        "twins_with_one_id": len(twins & merged) / len(twins),
        "juniors": len(juniors),
        "juniors_with_one_id": len(juniors & merged) / len(juniors),
        "wrong_merges": len(merged),
        "wrong_merges_in_queue": len(merged & queued) / max(len(merged), 1),
        "pairs_in_queue": len(queue),
        "pairs_in_queue_a_record": len(queue) / len(owners),
        "records_in_queue": len({key for pair in queue for key in pair}) / len(owners),
        "merges_missed": n_parts - len(people),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--people", type=int, default=20_000)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    people, records, owners = invent(args.tables, args.people, args.seed)
    with TemporaryDirectory() as folder:
        for at in range(3):
            write_table(pa.Table.from_pylist(records[at::3]), part := f"{folder}/part{at}.csv")
            model = ["--model", str(args.model)] if args.model and not at else []
            words = ["resolve", f"{folder}/index", part, "-o", f"{folder}/out.csv", *model]
            subprocess.run([sys.executable, "-m", "fastid", *words], check=True)
        show(figures(fastid.Index.open(f"{folder}/index"), people, owners))


if __name__ == "__main__":
    main()
