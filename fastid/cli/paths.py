"""Checks a command's paths before the long work, so that it neither fails late nor destroys an input."""

import os
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from fastid.errors import InputError
from fastid.urls import is_address, without_secrets

STANDARD = "-"


def check_paths(inputs: Iterable[str | None], outputs: Mapping[str, str | None]) -> None:
    """`outputs` holds each file to be written, by its flag. Only -o may be standard output."""
    from fastid.tables.targets import MODEL, PAGE, check_target

    formats = {"--report": PAGE, "--save-model": MODEL, "--output": MODEL}  # Other outputs are tables.
    sources = [path for path in inputs if path is not None]
    if "" in sources:
        raise InputError("The name of an input is empty. Pass the path of a file.")
    if sources.count(STANDARD) > 1:
        raise InputError("Only one table can come from standard input. Give the others as files.")
    sources = [path for path in sources if path != STANDARD and not is_address(path)]
    for path in sources:
        if not os.path.exists(os.path.expanduser(path)):
            raise InputError(f"There is no file {path}. Check the path.")
    files = {flag: path for flag, path in outputs.items() if path is not None and (flag, path) != ("-o", "-")}
    for (flag, path), (other_flag, other) in combinations(files.items(), 2):
        if _same(path, other):
            raise InputError(f"{flag} and {other_flag} both name {path}. Give each a file of its own.")
    for flag, path in files.items():
        for source in sources:
            if _same(path, source):
                raise InputError(f"{flag} would overwrite the input {source}. Choose another name.")
            if _resolved(source) in _resolved(path).parents:
                raise InputError(f"{flag} names a file inside {source}. Choose a place outside it.")
        check_target(path, formats.get(flag))
        _check_writable(flag, path)


def is_index(path: str) -> bool:
    """As against a table, which may be a folder too."""
    from fastid.store.folder import holds_index

    return path != STANDARD and holds_index(os.path.expanduser(path))


def name_of(path: str) -> str:
    return "standard input" if path == STANDARD else without_secrets(path)


def _check_writable(flag: str, path: str) -> None:
    if path in ("", STANDARD):
        raise InputError(f"{flag} needs the name of a file.")
    target = _resolved(path)
    if target.is_dir() or not os.path.basename(path):
        raise InputError(f"Cannot write {path}: it names a folder. Add a file name.")
    if os.path.exists(place := os.path.expanduser(path)) and not os.path.isfile(place):  # a pipe or the like
        return
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Choose another place.")
    if not all(os.access(each, os.W_OK) for each in (target, target.parent) if each.exists()):
        raise InputError(f"You may not write {path}. Choose another place.")


def _resolved(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _same(first: str, second: str) -> bool:
    one, other = _resolved(first), _resolved(second)
    if one.exists() and other.exists():
        return one.is_file() and one.samefile(other)
    return one == other
