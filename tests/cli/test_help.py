"""The command's help."""

import subprocess
import sys

import fastid
from fastid.cli import commands
from tests.command import run


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from fastid.cli import commands; commands(['match', '--help'], standalone_mode=False);"
        "assert not {'numpy', 'pyarrow', 'rich'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--max-far" in done.stdout


def test_version():
    assert run("--version").stdout == f"fastid {fastid.__version__}\n"


def test_every_option_has_help():
    options = [each for command in commands.commands.values() for each in command.params]
    assert [each.name for each in options if each.param_type_name == "option" and not each.help] == []
