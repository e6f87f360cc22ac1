"""The command's help and its reference."""

import re
import subprocess
import sys

import fastid
from fastid.cli import commands
from tests.command import ROOT, run


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from fastid.cli import commands; commands(['match', '--help'], standalone_mode=False);"
        "assert not {'numpy', 'pyarrow', 'rich'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--max-far" in done.stdout


def test_version():
    assert run("--version").stdout == f"fastid {fastid.__version__}\n"


def test_the_reference_has_every_command_and_flag_and_no_other():
    page = (ROOT / "docs" / "command.md").read_text(encoding="utf-8")
    flags = {"-h", "--help"}
    for command in [commands, *commands.commands.values()]:
        assert command is commands or f"fastid {command.name} " in page
        flags |= {flag for option in command.params for flag in option.opts if flag.startswith("-")}
        assert all(option.help for option in command.params if option.param_type_name == "option")
    assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", page)) - {"-m"} == flags
