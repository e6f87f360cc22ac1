"""Reads who imports whom from the source, and finds the arrows that point the wrong way."""

import ast
import re
from collections import defaultdict
from importlib.util import resolve_name
from itertools import combinations

from scipy.sparse import dok_array
from scipy.sparse.csgraph import connected_components

CYTHON_IMPORT = re.compile(r"^[ \t]*((?:from +[\w.]+ +)?)(c?)import +(\([^)]*\)|.*)", re.MULTILINE)


def arrows_in(root, *tops):
    """Each (module, module that it imports), wherever in a file the import stands.

    A cimport reads only a header, so the header a/b.pxd is a module of its own, a.b.pxd.
    """
    files = [
        path for top in tops for suffix in ("py", "pyx", "pxd") for path in (root / top).rglob(f"*.{suffix}")
    ]
    names = {
        path: re.sub(r"(\.__init__)?\.pyx?$", "", ".".join(path.relative_to(root).parts)) for path in files
    }
    modules, arrows = set(names.values()), set()
    for path, name in names.items():
        for target, suffix in _targets(path, package=".".join(path.parent.relative_to(root).parts)):
            # `from a import b` means a.b if that is a module, and else a.
            while target and target + suffix not in modules:
                target = target.rpartition(".")[0]
            if target and target + suffix != name:
                arrows.add((name, target + suffix))
    return arrows


def _targets(path, package):
    text = path.read_text(encoding="utf-8")
    pieces = [(text, "")]
    if path.suffix != ".py":
        found = CYTHON_IMPORT.findall(re.sub(r'(?s)""".*?"""', "", text))
        pieces = [(f"{start}import {rest}", ".pxd" if is_c else "") for start, is_c, rest in found]
    for code, suffix in pieces:
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                yield from ((alias.name, suffix) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((f"{base}.{alias.name}", suffix) for alias in node.names)


def package_of(module):
    """fastid.store for fastid.store.disk, and fastid.urls for itself. The kernels are all one package."""
    return "fastid_ext" if module.startswith("fastid_ext.") else ".".join(module.split(".")[:2])


def unplaced(arrows, order):
    return sorted({package_of(module) for arrow in arrows for module in arrow} - set(order))


def upward(arrows, order):
    """The arrows from a package of `order` to a later one."""
    forbidden = set(combinations(order, 2))
    return sorted(arrow for arrow in arrows if tuple(map(package_of, arrow)) in forbidden)


def into(arrows, package):
    """The arrows that enter `package` from outside."""
    return sorted((a, b) for a, b in arrows if package_of(b) == package != package_of(a))


def cycles(arrows):
    """Each group whose members all reach one another."""
    nodes = {node: at for at, node in enumerate(sorted({node for arrow in arrows for node in arrow}))}
    graph = dok_array((len(nodes), len(nodes)))
    for source, target in arrows:
        graph[nodes[source], nodes[target]] = 1
    groups = defaultdict(list)
    for node, label in zip(nodes, connected_components(graph, connection="strong")[1], strict=True):
        groups[label].append(node)
    return sorted(group for group in groups.values() if len(group) > 1)


def between_packages(arrows):
    return {(package_of(source), package_of(target)) for source, target in arrows}
