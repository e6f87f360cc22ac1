"""The store neither searches, scores nor learns."""

import ast
from pathlib import Path

import fastid.store

ABOVE = {"search", "score", "searcher", "model", "training", "index"}


def test_the_store_imports_nothing_from_above():
    names = set()
    for path in Path(fastid.store.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.update(f"{node.module}.{alias.name}" for alias in node.names)
    parts = {name.split(".")[1] for name in names if name.startswith("fastid.")}
    assert "fields" in parts and not parts & ABOVE
