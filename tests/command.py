"""Runs the command as a user would, and reads what it writes."""

import re
import shlex
import sys
from pathlib import Path

from click.testing import CliRunner

from fastid.cli import commands
from fastid.tables import read_table, write_table

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "fastid"]


def run(*words, status=0, stdin=None):
    result = CliRunner().invoke(commands, list(map(str, words)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_page(page, monkeypatch):
    """Saves the page's tables, runs its commands, and looks for their output. Returns how many ran."""
    said, n_run = "", 0
    for name, kind, block in re.findall(
        r"(?:^`([\w.]+)`[^\n]*\n\n)?```(\w+)\n(.*?)```", page, re.DOTALL | re.M
    ):
        if kind == "csv":
            Path(name).write_text(block, encoding="utf-8")
        elif kind == "sh":
            said = ""
            for program, *words in (shlex.split(line, comments=True) for line in block.splitlines()):
                if program == "cd":
                    monkeypatch.chdir(*words)
                elif program == "fastid":
                    said, n_run = said + run(*words).output, n_run + 1
                    assert "-o" not in words or Path(words[words.index("-o") + 1]).exists()
        elif kind == "text":
            for line in block.splitlines():
                assert re.search(".*".join(map(re.escape, line.split("..."))), said), said
    return n_run


def rows_of(path):
    return [{name: cell or "" for name, cell in row.items()} for row in read_table(path).to_pylist()]


def mark(review, truth):
    """Fill in a review file as a clerk who knew the truth would."""
    people = {row["query_id"]: row["registry_id"] for row in rows_of(truth)}
    marks = ["yes" if people[row["query_id"]] == row["candidate_id"] else "no" for row in rows_of(review)]
    write_table(read_table(review).set_column(2, "same", [marks]), review)
    return len(marks)
