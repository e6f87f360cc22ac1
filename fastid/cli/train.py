"""fastid train"""

from typing import Any

import click

import fastid
from fastid.cli import options, summary
from fastid.cli.paths import check_paths
from fastid.cli.running import command
from fastid.cli.screen import Screen


@command
@click.argument("train", metavar="LABELLED...", nargs=-1, required=True)
@click.option("-o", "--output", "target", metavar="MODEL", required=True, help="The file to write.")
@click.option("--registry", metavar="TABLE", help="The registry, to learn from its look-alikes.")
@options.SAMPLE_QUERIES
@options.LEARNING
@options.READING
def train(screen: Screen, target: str, registry: str | None, **args: Any) -> None:
    """Learn a model from labels, and save it.

    LABELLED has a column 'entity' that is equal for the records of one person, or holds pairs marked yes or
    no in a column 'same', as a review file does.
    """
    check_paths([*args["train"], registry, args["queries"]], {"--output": target})
    keywords = options.training(args) | options.learning(args)
    model = fastid.train(keywords.pop("train"), registry=registry, **keywords)
    model.save(target)
    from fastid.api.model import learned_of
    from fastid.model.decision import Judge

    learned = learned_of(model)
    size = learned.calibration.n_records
    screen.conclude(
        f"Learned in {screen.elapsed_s:.1f} s. For a registry of {size:,} records:",
        *summary.outlook(Judge(learned, size).rates, model),
        *summary.written(target),
    )
