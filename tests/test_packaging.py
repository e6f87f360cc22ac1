"""What is declared matches the code. .ci/wheels builds and installs the real packages."""

import ast
import re
import sys
import tomllib
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = SETTINGS["project"]["optional-dependencies"]
KERNELS = sorted(path.relative_to(ROOT) for path in ROOT.glob("fastid_ext/**/*.pyx"))
MODULES = {"scikit-learn": "sklearn", "phonenumberslite": "phonenumbers"}


def declared(*requirements):
    names = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    return {MODULES.get(name, name.replace("-", "_")) for name in names} | (
        {"distributed"} if "dask" in names else set()
    )


def imported(folder):
    names = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    tops = {name.partition(".")[0] for name in names}
    own = {"fastid", "fastid_ext", "tests", "bench"}
    own |= {"answers", "cases", "oddities", "surface"}  # The script that records the fixtures imports these.
    return tops - sys.stdlib_module_names - own


def test_every_imported_library_is_declared():
    needed = declared(*SETTINGS["project"]["dependencies"])
    optional = declared(*EXTRAS["plot"], *EXTRAS["excel"], *EXTRAS["sql"], *EXTRAS["dask"], *EXTRAS["serve"])
    # These two are imported only for a caller who already has them.
    assert needed <= imported("fastid") <= needed | optional | {"pandas", "sklearn"}
    assert imported("tests") <= needed | optional | declared(*EXTRAS["test"])


def test_every_file_beside_the_code_is_shipped():
    patterns = ["*.py", "*.pyc*", ".*", *SETTINGS["tool"]["setuptools"]["package-data"]["*"]]
    for path in (ROOT / "fastid").rglob("*.*"):
        assert any(fnmatch(path.name, pattern) for pattern in patterns), path
        assert path.suffix != ".py" or path.with_name("__init__.py").exists(), path


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda path: path.stem)
def test_each_kernel_has_what_its_stub_promises(kernel):
    def check(nodes, owner):
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                check(node.body, getattr(owner, node.name))
            elif isinstance(node, ast.FunctionDef):
                assert callable(getattr(owner, node.name)) or node.decorator_list
            elif isinstance(node, ast.AnnAssign):
                assert hasattr(owner, node.target.id)
            elif isinstance(node, ast.Assign) and isinstance(owner, type):
                assert hasattr(owner, node.targets[0].id)

    stub = (ROOT / kernel).with_suffix(".pyi")
    module = import_module(".".join(kernel.with_suffix("").parts))
    if stub.exists():
        check(ast.parse(stub.read_text()).body, module)
    elif kernel.parent.name != "compare":  # A comparison offers only the instances that its package lists.
        assert not [name for name in vars(module) if not name.startswith("__")]
