"""Draws the figures and writes the tables of both papers into the folder OUT.

    python -m bench.papers OUT --profile15 FOLDER --clinic FOLDER FOLDER --mnist FILE
    python -m bench.papers OUT --only treerank --small

docs/internals/papers.md says where the data come from. Needs matplotlib, and scikit-learn for MNIST.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.papers import hamer, hamer_figures, hamer_tables, households, treerank_tables
from bench.papers.profiles import Profiles

PARTS = ("profile15", "clinic", "treerank", "mnist")
MORE_ERRORS = 4  # in every record, under heavy noise
HEAVY = hamer.Sizes(test_people=12_000, crowd=40_000, pairs=100_000)  # Its errors are commoner.

_TASK_FILES = ("train.csv", "registry.csv", "queries.csv", "truth.csv")
SMALL = hamer.Sizes(
    test_people=1000, crowd=1000, pairs=2000, prototypes=20, budget=100, filtered=(50, 400), queries=300
)


def run_profile15(out: Path, folder: Path, sizes: hamer.Sizes, heavy_sizes: hamer.Sizes) -> None:
    profiles = Profiles(folder)
    measured = hamer.measure(profiles, sizes)
    searched = hamer.search(profiles, measured, sizes)
    populations = hamer.populations_up_to(len(profiles.stored))
    noisier = Profiles(folder, more_errors=MORE_ERRORS, most_people=heavy_sizes.pairs)
    results = {"profile15": measured, "heavy noise": hamer.measure(noisier, heavy_sizes)}
    hamer_figures.draw_search(searched, measured[searched.name], out)
    hamer_figures.draw_paper(results, populations, sizes.budget, out)
    tables = [hamer_tables.metrics(noise, each, populations, sizes) for noise, each in results.items()]
    tables.append(hamer_tables.search(searched, measured[searched.name], sizes))
    (out / "profile15.md").write_text("".join(tables), encoding="utf-8")


def run_clinic(out: Path, folders: Sequence[Path]) -> None:
    measured = households.measure(folders)
    hamer_figures.draw_clinic(measured, out)
    (out / "clinic.md").write_text(hamer_tables.clinic(measured), encoding="utf-8")


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench.papers", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--profile15", type=Path, metavar="FOLDER", help="a task with the paper's 15 fields")
    parser.add_argument("--clinic", type=Path, nargs="+", metavar="FOLDER", help="tasks of two sizes or more")
    parser.add_argument(
        "--mnist", type=Path, metavar="FILE", help="a row an image: its pixels, then its label"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="run these parts alone")
    parser.add_argument("--small", action="store_true", help="fewer pairs, prototypes and runs")
    options = parser.parse_args(argv)
    # A missing file should not turn up after half an hour's work.
    for part in options.only:
        if part == "treerank":
            continue
        if (given := getattr(options, part)) is None:
            parser.error(f"The part {part} needs --{part}. Pass it, or choose other parts with --only.")
        folders = given if part == "clinic" else [given]
        for path in [given] if part == "mnist" else [f / name for f in folders for name in _TASK_FILES]:
            if not path.is_file():
                parser.error(f"There is no file {path}. docs/internals/papers.md describes the data.")
    if "clinic" in options.only and len(options.clinic) < 2:
        parser.error("--clinic needs two folders or more: one to fit on, and a larger one to check.")
    return options


def main(argv: Sequence[str] | None = None) -> None:
    options = _parse(argv)
    out, small = options.out, options.small
    out.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        print(f"Running {part}", file=sys.stderr)
        if part == "profile15":
            run_profile15(out, options.profile15, *((SMALL, SMALL) if small else (hamer.Sizes(), HEAVY)))
        elif part == "clinic":
            run_clinic(out, options.clinic)
        elif part == "treerank":
            treerank_tables.run(out, **({"n_runs": 10, "n_test": 4000} if small else {}))
        else:
            from bench.papers import mnist  # Only this part needs scikit-learn.

            mnist.run(out, options.mnist, **({"n_splits": 1, "n_pairs": 3000} if small else {}))
    print(f"The tables and figures are in {out}", file=sys.stderr)


if __name__ == "__main__":
    main()
