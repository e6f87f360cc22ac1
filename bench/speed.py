"""fastid beside Splink on one clinic task, in one run.

    python -m bench.speed TASK [--plot OUT.png]

Each search is timed in a new process that has not seen its queries. A ratio is Splink's time over fastid's.
"""

import os
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

from bench.running import (
    in_new_process,
    parser_for,
    records_of,
    run_fastid,
    run_splink,
    scores_of,
    seconds_of,
    show,
)

N_BATCH_RUNS = 3
N_LOOKUPS = 5000


def variants() -> list[str]:
    from fastid_ext import cpu

    return cpu.available()[::-1]


def batch_seconds(task: Path, folder: Path, variant: str) -> float:
    """From the file of queries to the table of answers. As for Splink, the libraries are already loaded."""
    os.environ["FASTID_CPU"] = variant
    import fastid

    index = fastid.Index.open(folder)
    index.match(folder.with_name("warming.csv"))
    return seconds_of(index.match, task / "queries.csv")


def lookup_seconds(task: Path, folder: Path, variant: str) -> list[float]:
    os.environ["FASTID_CPU"] = variant
    import fastid

    index = fastid.Index.open(folder)
    return [seconds_of(index.identify, query) for query in records_of(task / "queries.csv", N_LOOKUPS)]


def search_figures(task: Path, folder: Path, variant: str) -> dict[str, float]:
    with (task / "train.csv").open(encoding="utf-8") as file:  # other people than the queries
        folder.with_name("warming.csv").write_text("".join(next(file) for _ in range(20)), encoding="utf-8")
    lookups = in_new_process(lookup_seconds, task, folder, variant)
    return {
        "match_s": median(in_new_process(batch_seconds, task, folder, variant) for _ in range(N_BATCH_RUNS)),
        "identify_ms": 1e3 * median(lookups),
        "identify_p99_ms": 1e3 * quantiles(lookups, n=100)[-1],
    }


def measure(task: Path, peer: Path, scratch: Path) -> dict[str, Any]:
    out, model, folder = scratch / "out.csv", scratch / "model", scratch / "index"
    splink = run_splink(peer, "clinic", task, out, "--lookups", "10")
    splink["whole_s"] = splink["load_s"] + splink["train_s"] + splink["search_s"]
    splink["best_f1"] = scores_of(out, task)["best_f1"]
    tables = task / "registry.csv", task / "queries.csv"
    whole = run_fastid("match", *tables, "--train", task / "train.csv", "-o", out, "--save-model", model)
    figures: dict[str, Any] = {
        "splink": splink,
        "whole": whole._asdict()
        | {"ratio": splink["whole_s"] / whole.seconds, "best_f1": scores_of(out, task)["best_f1"]},
    }
    run_fastid("build", tables[0], "--model", model, "-o", folder)
    for variant in in_new_process(variants):
        found = search_figures(task, folder, variant)
        figures[variant] = found | {
            "match_ratio": splink["search_s"] / found["match_s"],
            "identify_ratio": 1e3 * splink["lookup_s"] / found["identify_ms"],
            "identify_p99_ratio": 1e3 * splink["lookup_s"] / found["identify_p99_ms"],
        }
    return figures


def plot(figures: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    splink, searches = figures["splink"], {k: v for k, v in figures.items() if "match_s" in v}
    panels = {
        "All the queries, s": (splink["search_s"], {k: v["match_s"] for k, v in searches.items()}),
        "One lookup, ms": (1e3 * splink["lookup_s"], {k: v["identify_ms"] for k, v in searches.items()}),
        "From files to answers, with training, s": (splink["whole_s"], {"": figures["whole"]["seconds"]}),
    }
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    heights = [1 + len(ours) for _, ours in panels.values()]
    for axes, (title, (theirs, ours)) in zip(
        figure.subplots(len(panels), height_ratios=heights), panels.items(), strict=True
    ):
        names, values = ["Splink", *(f"fastid {name}".strip() for name in ours)], [theirs, *ours.values()]
        bars = axes.barh(names, values, color=["#8a8f98"] + ["#1f6fb2"] * len(ours))
        axes.bar_label(
            bars, [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values], padding=4
        )
        axes.set(xlim=(0, 1.1 * max(values)), xticks=[])
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("--plot", type=Path)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        figures = measure(given.task, given.peer, Path(scratch))
    for name, values in figures.items():
        show({name: values})
    if given.plot:
        plot(figures, given.plot)


if __name__ == "__main__":
    main()
