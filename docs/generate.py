"""Writes reference/command.md from the command's own help: python docs/generate.py"""

import inspect
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from fastid.cli import commands

PAGE = Path(__file__).parent / "reference" / "command.md"

_OPENING = """# The command

<!-- Written by docs/generate.py. Change the command's help, and run that. -->

`fastid COMMAND --help` (or `-h`) shows the same, and `fastid --version` the version. `python -m fastid` is
the same command. [Results](results.md) describes what they write, and [Files](files.md) what they read.
"""
_COMMON = 5  # An option that so many commands take is described once.


def page() -> str:
    every = list(commands.commands.values())
    uses = Counter(_row(option) for command in every for option in _options(command))
    # A command keeps the help option of the first context that asks, so that must have the group's settings.
    parts, root = [_OPENING], click.Context(commands, **commands.context_settings)
    for command in every:
        usage = " ".join(command.collect_usage_pieces(click.Context(command, parent=root)))
        own = [option for option in _options(command) if uses[_row(option)] < _COMMON]
        common = [f"`{option.opts[-1]}`" for option in _options(command) if option not in own]
        parts += [f"## fastid {command.name}\n", f"    fastid {command.name} {usage}\n"]
        parts.append(inspect.cleandoc(command.help or "").replace("\b\n", "") + "\n")
        parts += [_table(map(_row, own))] * bool(own)
        parts.append(f"[Common options](#common-options): {', '.join(common)}.\n")
    return "\n".join([*parts, "## Common options\n", _table(row for row in uses if uses[row] >= _COMMON)])


def _options(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option)]


def _row(option: click.Option) -> str:
    names, text = option.get_help_record(click.Context(commands)) or ("", "")
    return "| `{}` | {} |".format(*(part.replace("|", "\\|") for part in (names, text)))


def _table(rows: Iterable[str]) -> str:
    return "\n".join(["| Option | Effect |", "|---|---|", *rows, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
