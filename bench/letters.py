"""Makes the letter costs that fastid starts from.

    python -m bench.letters TRAIN.csv...

Each file has the columns `entity` and `full_name`. The shipped counts come from the training files of the
tasks scripts (Wikidata's labels, as extracted by EveryPolitician; CC0) and ofac (the US Treasury's aliases).
"""

import argparse
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

from fastid.fields.names import letters
from fastid.fields.names.kind import FullNameField
from fastid.tables import read_table
from fastid_ext.text.records import Records

ROUNDS = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path, nargs="+")
    field, people = FullNameField("full_name", columns=("full_name",)), defaultdict(list)
    for path in parser.parse_args().tables:
        for row in read_table(path).to_pylist():
            people[path, row["entity"]].append(field.clean(row["full_name"]))
    pairs = [pair for names in people.values() for pair in combinations(names, 2)]
    sides = (Records.from_cells(list(side), 1) for side in zip(*pairs, strict=True))
    counts = letters.learn_letters(next(sides), next(sides), letters.guessed_counts(), ROUNDS)
    np.savez_compressed(Path(letters.__file__).with_suffix(".npz"), counts=counts.round(1).astype(np.float32))


if __name__ == "__main__":
    main()
