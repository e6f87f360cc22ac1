"""Runs the second tutorial straight from its page, and the examples of the reference."""

import doctest
import re
import shlex
from pathlib import Path

from tests.command import ROOT, run


def test_the_tutorial_works_as_written(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "tutorial-people.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    said = ""
    for name, kind, block in re.findall(
        r"(?:^`([\w.]+)`[^\n]*\n\n)?```(\w+)\n(.*?)```", page, re.DOTALL | re.M
    ):
        if kind == "csv":
            Path(name).write_text(block, encoding="utf-8")
        elif kind == "sh":
            said = ""
            for program, *words in map(shlex.split, block.splitlines()):
                if program == "cd":
                    monkeypatch.chdir(*words)
                else:
                    said += run(*words).output
        else:
            for line in block.splitlines():
                assert re.search(".*".join(map(re.escape, line.split("..."))), said), said
    assert "3 people" in said


def test_the_references_examples_run(model):
    outcome = doctest.testfile(
        str(ROOT / "docs" / "people.md"), False, globs={"model": model}, encoding="utf-8"
    )
    assert outcome.attempted and not outcome.failed
