"""The manual's examples run, its links lead somewhere, and its map of the code is true.

The examples of tutorial.md, backend.md and cluster.md run beside the tests of those subjects.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import fastid
from tests.command import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/quality.md"])
def test_the_python_examples_run(page, sample, sample_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in sample_folder.glob("*.csv"):
        Path(file.name).write_bytes(file.read_bytes())
    tables = {"registry": sample["registry"], "queries": sample["queries"], "labelled": sample["train"]}
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testfile(str(ROOT / page), False, globs=tables, optionflags=flags, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


def test_the_readmes_commands_run(sample_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    shell = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    commands = [shlex.split(line, comments=True) for line in re.findall(r"^fastid (.*)", shell, re.MULTILINE)]
    for file in sample_folder.glob("*.csv"):
        Path(file.name).write_bytes(file.read_bytes())
    for words in commands:
        run(*words)
    outputs = [words[words.index("-o") + 1] for words in commands if "-o" in words]
    assert outputs and all(Path(name).exists() for name in outputs)
    (tested,) = re.findall(r"^.*\.venv/bin/pytest\b.*$", text, re.MULTILINE)
    assert tested in (ROOT / ".ci" / "run").read_text().splitlines()


def unshown(names, texts):
    """Those of `names`, such as fastid.train or Index.add, that no code in `texts` shows.

    A member must follow its class or an instance named after it. A top-level name may also be called bare.
    """
    code = "\n".join(piece for text in texts for piece in re.findall(r"(?s)```.*?```|`[^`]+`", text))

    def pattern(owner, name):
        bare = rf"|(?<![\w.]){name}\(" if owner == "fastid" else ""
        return rf"\b({owner}|{owner.lower()})\.{name}\b{bare}"

    return [name for name in names if not re.search(pattern(*name.split(".")), code)]


def test_every_public_name_is_in_the_manual():
    public = [f"fastid.{name}" for name in fastid.__all__]
    for owner in (fastid.Index, fastid.Model, fastid.Match):
        public += [f"{owner.__name__}.{name}" for name in dir(owner) if not name.startswith("_")]
    assert unshown(public, [page.read_text(encoding="utf-8") for page in PAGES]) == []


def test_a_mere_word_does_not_document_a_name():
    names = ["Index.add", "fastid.train"]
    words = "Call index.add or train(it). `add`, `fastid train`, `seen.add(1)`, `index.address`, `retrain()`"
    assert unshown(names, [words]) == names
    assert unshown(names, ["`index.add(table)`", "```python\n>>> train(table)\n```"]) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
