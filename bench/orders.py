"""Whether `resolve` makes the people that `dedupe` does, in whatever order the records arrive.

    python -m bench.orders TASK [--orders 3] [--batch 100] [--threshold 0.5]

A quarter of the people in the task's train.csv are resolved, under a model from the rest. `differing` is the
share of `dedupe`'s people that the index does not have, before and after everyone is judged again.
"""

import argparse
import json
import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

import fastid
from fastid.tables import read_table

People = set[frozenset[str]]


def people_in(ids: Iterable[str], keys: Iterable[Hashable]) -> People:
    groups = defaultdict(set)
    for record, key in zip(ids, keys, strict=True):
        groups[key].add(record)
    return set(map(frozenset, groups.values()))


def pair_f1(found: People, entities: dict[str, str]) -> float:
    def n_pairs(sizes: Iterable[int]) -> int:
        return sum(size * (size - 1) // 2 for size in sizes)

    right = sum(n_pairs(Counter(map(entities.get, person)).values()) for person in found)
    return 2 * right / (n_pairs(map(len, found)) + n_pairs(Counter(entities.values()).values()))


def people_of(index: fastid.Index) -> People:
    table = index.export(people=True)
    return people_in(table["id"].to_pylist(), table["person_id"].to_pylist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("--orders", type=int, default=3)
    parser.add_argument("--batch", type=int, default=100)
    parser.add_argument("--threshold", type=float, default=0.5)
    parser.add_argument("--model", type=Path, help="Where to keep the model between runs.")
    args = parser.parse_args()
    rows, rest, entities = [], [], {}
    for row in read_table(args.task / "train.csv").to_pylist():
        if zlib.crc32(row["entity"].encode()) % 4:
            rest.append(row)
        else:
            entities[row["id"]] = row.pop("entity")
            rows.append(row)
    model = fastid.Model.load(args.model) if args.model and args.model.exists() else fastid.train(rest)
    if args.model:
        model.save(args.model)
    table = fastid.dedupe(rows, model=model, threshold=args.threshold)
    batch = people_in(table["id"].to_pylist(), table["cluster_id"].to_pylist())
    print(json.dumps({"records": len(rows), "people": len(batch), "f1": round(pair_f1(batch, entities), 4)}))
    for seed in range(args.orders):
        index = fastid.Index.build([], model=model)
        random.Random(seed).shuffle(rows)
        for start in range(0, len(rows), args.batch):
            index.resolve(rows[start : start + args.batch], threshold=args.threshold)
        found = people_of(index)
        index.resolve()
        differing = [round(len(batch - each) / len(batch), 4) for each in (found, people_of(index))]
        print(json.dumps({"order": seed, "f1": round(pair_f1(found, entities), 4), "differing": differing}))


if __name__ == "__main__":
    with fastid.listen(lambda event: None):
        main()
