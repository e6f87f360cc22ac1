"""Distances for one pair, for aligned pairs and for all pairs."""

from numbers import Real
from typing import Any

import numpy as np

from fastid.distances import _edits
from fastid.distances._values import Values
from fastid.errors import InputError
from fastid.threads import thread_count

__all__ = ["cdist", "distance", "paired"]

KINDS = ("levenshtein",)


def distance(a: Any, b: Any, *, kind: str = "levenshtein", cutoff: float | None = None) -> float:
    """The distance between two values. The options are those of `cdist`."""
    _check(kind, cutoff)
    return _edits.distance(a, b, _edits.max_edits_for(cutoff))


def paired(
    a: Any, b: Any, *, kind: str = "levenshtein", cutoff: float | None = None, threads: int | None = None
) -> np.ndarray:
    """The distance between `a[i]` and `b[i]`, for each i. The options are those of `cdist`."""
    _check(kind, cutoff)
    left, right = Values.of("a", a), Values.of("b", b)
    if len(left) != len(right):
        raise InputError(
            f"a has {len(left):,} values and b has {len(right):,}. "
            "Pass as many of each, or call cdist() for all pairs."
        )
    return _edits.paired(left, right, _edits.max_edits_for(cutoff), thread_count(threads))


def cdist(
    a: Any, b: Any, *, kind: str = "levenshtein", cutoff: float | None = None, threads: int | None = None
) -> np.ndarray:
    """The distance between `a[i]` and `b[j]`, at `[i, j]`.

    `a` and `b` are lists, or NumPy, Arrow, pandas or polars columns. "levenshtein" counts edits between
    raw strings, as int32. A distance above `cutoff` comes back as `cutoff + 1`, and so does a pair
    with a missing string; with no cut-off such a pair gets the largest int32.
    """
    _check(kind, cutoff)
    left, right = Values.of("a", a), Values.of("b", b)
    return _edits.cdist(left, right, _edits.max_edits_for(cutoff), thread_count(threads))


def _check(kind: str, cutoff: Any) -> None:
    if kind not in KINDS:
        raise InputError(f"kind is {kind!r}. Pass one of: {', '.join(KINDS)}.")
    if cutoff is not None and (not isinstance(cutoff, int | Real) or not cutoff >= 0):
        raise InputError(f"cutoff is {cutoff!r}. Pass a number from 0 up, or leave it out.")
