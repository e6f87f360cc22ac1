"""The manual's examples run, its links lead somewhere, and it shows every public name.

Those of tutorial.md, service.md, cluster.md and reference/distances.md run beside their subjects' tests.
"""

import doctest
import re
import runpy
import shutil
from pathlib import Path

import pytest

import fastid
from tests.command import ROOT, run_page

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
COMMANDS = ["../README", "tutorial-people", "link", "dedupe", "people", "screening", "error-rates"]
PYTHON = ["../README", "backend", "reference/python", "reference/quality", "reference/people"]
ELSEWHERE = ["tutorial", "service", "cluster", "reference/distances"]


@pytest.fixture
def demo(sample_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sample_folder, tmp_path / "demo"))


@pytest.mark.parametrize("page", PYTHON)
def test_the_python_examples_run(page, sample, model, demo):
    names = {
        "registry": sample["registry"],
        "queries": sample["queries"],
        "labelled": sample["train"],
        "model": model,
    }
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testfile(f"{DOCS / page}.md", False, globs=names, optionflags=flags, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("page", COMMANDS)
def test_the_commands_run(page, demo, monkeypatch):
    assert run_page(Path(f"{DOCS / page}.md").read_text(encoding="utf-8"), monkeypatch)
    if page == "screening":
        assert [row.split(",")[1] for row in Path("screened.csv").read_text("utf-8").splitlines()[1:]] == [
            "1",
            "3",
            "",
        ]


def test_no_page_has_examples_that_are_not_run():
    run = {(DOCS / f"{page}.md").resolve() for page in COMMANDS + PYTHON + ELSEWHERE}
    with_examples = {
        page for page in PAGES if re.search(r"^(```sh\nfastid|>>> )", page.read_text("utf-8"), re.M)
    }
    assert with_examples == run


def test_ci_runs_the_readmes_command():
    (tested,) = re.findall(r"^.*\.venv/bin/pytest\b.*$", PAGES[0].read_text("utf-8"), re.MULTILINE)
    assert tested in (ROOT / ".ci" / "run").read_text().splitlines()


def test_the_commands_reference_is_what_the_help_gives():
    generator = runpy.run_path(str(DOCS / "generate.py"))
    assert generator["PAGE"].read_text("utf-8") == generator["page"](), "Run python docs/generate.py"


def test_a_newcomer_has_little_to_read():
    assert sum(len(page.read_text("utf-8").split()) for page in [PAGES[0], *DOCS.glob("*.md")]) <= 9000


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
