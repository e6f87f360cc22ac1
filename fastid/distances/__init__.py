"""Distances for one pair, for aligned pairs and for all pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastid.distances import _edits
from fastid.distances._combine import mahalanobis
from fastid.distances._jaro import JaroWinkler
from fastid.distances._pairs import Measure, check_cutoff
from fastid.distances._values import Values, is_arrow
from fastid.errors import InputError
from fastid.threads import thread_count

if TYPE_CHECKING:
    import pyarrow as pa

    from fastid.api.model import Model

__all__ = ["cdist", "distance", "mahalanobis", "paired"]

_KINDS = """levenshtein jaro_winkler name text code phone email identifier address date category number vector
    point words organisation""".split()


def distance(
    a: Any,
    b: Any,
    *,
    kind: str = "levenshtein",
    model: Model | None = None,
    cutoff: float | None = None,
    date_order: str | None = None,
) -> float:
    """The distance between two values, or two records. The options are those of `cdist`."""
    if kind == "levenshtein" and model is None:
        check_cutoff(cutoff)
        return _edits.distance(a, b, _edits.max_edits_for(cutoff))
    return paired([a], [b], kind=kind, model=model, cutoff=cutoff, date_order=date_order, threads=1).tolist()[
        0
    ]


def paired(
    a: Any,
    b: Any,
    *,
    kind: str = "levenshtein",
    model: Model | None = None,
    cutoff: float | None = None,
    date_order: str | None = None,
    threads: int | None = None,
) -> np.ndarray | pa.Array:
    """The distance between `a[i]` and `b[i]`, for each i. The options are those of `cdist`.

    If an Arrow, Polars or DuckDB column holds a null, the result is an Arrow array with a null there.
    """
    check_cutoff(cutoff)
    n_threads = thread_count(threads)
    measure = _measure(a, b, kind, model, date_order, n_threads)
    if len(measure.a) != len(measure.b):
        raise InputError(
            f"a has {len(measure.a):,} values and b has {len(measure.b):,}. "
            "Pass as many of each, or call cdist() for all pairs."
        )
    found = measure.paired(cutoff, n_threads)
    columns = [Values.of("a", side) for side in (a, b) if model is None and is_arrow(side)]
    if not (nulls := np.any([side.missing() for side in columns], axis=0)).any():
        return found
    import pyarrow as pa

    return pa.array(found, mask=nulls)


def cdist(
    a: Any,
    b: Any,
    *,
    kind: str = "levenshtein",
    model: Model | None = None,
    cutoff: float | None = None,
    date_order: str | None = None,
    threads: int | None = None,
) -> np.ndarray:
    """The distance between `a[i]` and `b[j]`, at `[i, j]`.

    `a` and `b` are lists, or NumPy, Arrow, pandas or polars columns. These kinds give int32:

    - "levenshtein": edits between raw strings.
    - "name", "text", "code": edits after cleaning as a field of that kind does.
    - "phone", "email", "identifier", "address": likewise, up to 14, and the least over several values.
    - "date": the digits that differ, where swapping day and month costs one.
    - "category": 0 or 1, after cleaning.

    A distance above `cutoff` comes back as `cutoff + 1`, and so does a pair with a missing value; with no
    cut-off such a pair gets the largest int32. The others give floats, with infinity in those places:

    - "jaro_winkler": one less that similarity of raw strings.
    - "words", "organisation": one less the cosine of the words and their trigrams, after cleaning.
    - "number": the absolute difference.
    - "vector": the Euclidean distance.
    - "point": kilometres over the globe, between pairs of latitude and longitude.

    With a `model`, `a` and `b` are tables of records, and the result is the distance that its search uses.
    """
    check_cutoff(cutoff)
    n_threads = thread_count(threads)
    return _measure(a, b, kind, model, date_order, n_threads).cdist(cutoff, n_threads)


def _measure(a: Any, b: Any, kind: str, model: Model | None, date_order: str | None, threads: int) -> Measure:
    if kind not in _KINDS:
        raise InputError(f"kind is {kind!r}. Pass one of: {', '.join(_KINDS)}.")
    if kind == "levenshtein" and model is None:
        return _edits.Edits(Values.of("a", a), Values.of("b", b))

    if kind == "jaro_winkler" and model is None:
        return JaroWinkler(Values.of("a", a), Values.of("b", b))

    from fastid.distances import _fields

    if model is None:
        return _fields.of_kind(Values.of("a", a), Values.of("b", b), kind, date_order)
    if kind != "levenshtein":
        raise InputError("A model fixes the kind of each field. Pass kind or model, not both.")
    return _fields.of_model(a, b, model, date_order, threads)
