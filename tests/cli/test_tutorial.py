"""Runs the tutorial's commands straight from its page."""

import json
import re
import shlex
from pathlib import Path

from tests.command import ROOT, mark, run


def test_the_tutorial_works_as_written(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    said = ""
    for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL):
        for program, *words in map(shlex.split, block.replace("\\\n", "").splitlines()):
            if program == "cd":
                monkeypatch.chdir(*words)
                continue
            assert program == "fastid"
            if "--train" in words:
                assert mark("review.csv", "truth.csv") > 0
            said += run(*words).stderr

    said += Path("members.csv").read_text("cp1252") + Path("visitors.csv").read_text("utf-8-sig")
    for block in re.findall(r"```text\n(.*?)```", page, re.DOTALL):
        for line in block.splitlines():
            assert line in said
    assert "query_Born,registry_Date of Birth," in Path("review.csv").read_text("utf-8")
    assert "query_ZIP,registry_Postcode," in Path("review.csv").read_text("utf-8")
    assert "pass --header-row." in said and "pass --query-id Ticket" in said
    assert (
        "pass --id 'Member No'"
        in run("match", "members.csv", "visitors.csv", "--model", "library.model").stderr
    )
    assert all(Path(name).exists() for name in re.findall(r"[\w.]+\.(?:html|csv|model)\b", page))
    assert json.loads(run("evaluate", "matches.csv", "truth.csv", "--json").stdout)["f1"] > 0.94
