"""Runs the command as a user would, and reads what it writes."""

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


def rows_of(path):
    return [{name: cell or "" for name, cell in row.items()} for row in read_table(path).to_pylist()]


def mark(review, truth):
    """Fill in a review file as a clerk who knew the truth would."""
    people = {row["query_id"]: row["registry_id"] for row in rows_of(truth)}
    marks = ["yes" if people[row["query_id"]] == row["candidate_id"] else "no" for row in rows_of(review)]
    write_table(read_table(review).set_column(2, "same", [marks]), review)
    return len(marks)
