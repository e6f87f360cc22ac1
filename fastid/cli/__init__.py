"""The `fastid` command. Commands import the library when they run, so that help comes at once."""

import atexit
import gc

import click

from fastid.cli import dedupe, demo, evaluate, match, people, serve, store, train
from fastid.cli.running import Commands
from fastid.version import __version__


@click.group(
    "fastid",
    cls=Commands,
    commands=[
        demo.demo,
        match.match,
        train.train,
        evaluate.sample,
        evaluate.evaluate,
        dedupe.dedupe,
        *(store.build, store.add, store.remove, store.check, store.export, store.compact, store.retrain),
        *(store.backup, store.repair),
        *(people.resolve, people.review, people.link, people.unlink, people.split),
        *(people.undo, people.history, people.changes, people.people),
        serve.serve,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="New here? Run 'fastid demo'. For a command's options, run 'fastid COMMAND --help'.",
)
@click.version_option(__version__, message="fastid %(version)s")
def commands() -> None:
    """Who in this registry is this record, if anyone?"""


def main() -> None:
    atexit.register(gc.freeze)  # Collecting every module at the exit takes a tenth of a short command.
    commands(prog_name="fastid")
