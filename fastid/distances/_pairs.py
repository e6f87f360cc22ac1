"""Runs a distance between rows over aligned pairs or all pairs, a chunk at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from fastid.distances._edits import Edits, max_edits_for
from fastid.distances._jaro import JaroWinkler
from fastid.errors import InputError
from fastid.threads import map_chunks, spans

PAIRS_A_CHUNK = 16_000


def check_cutoff(cutoff: Any) -> None:
    if cutoff is not None and (not isinstance(cutoff, int | Real) or cutoff < 0 or cutoff != cutoff):
        raise InputError(f"cutoff is {cutoff!r}. Pass a number from 0 up, or leave it out.")


def in_chunks(
    work: Callable[[slice], np.ndarray],
    n_pairs: int,
    cutoff: float | None,
    threads: int,
    *,
    whole: bool = False,
) -> np.ndarray:
    """`work` gives floats, with NaN for a missing value. `whole` makes the result int32."""
    out = np.empty(n_pairs, np.int32 if whole else np.float64)
    limit = np.inf if cutoff is None or cutoff > 1e308 else float(cutoff)
    beyond = max_edits_for(cutoff) + 1 if whole else np.inf

    def fill(pairs: slice) -> None:
        found = work(pairs)
        out[pairs] = np.where(found <= limit, found, beyond)

    for _ in map_chunks(fill, spans(n_pairs, PAIRS_A_CHUNK), threads):
        pass
    return out


@dataclass(frozen=True)
class ByRows:
    """`between(a, a_rows, b, b_rows)` is the `work` of `in_chunks`."""

    a: Any
    b: Any
    between: Callable[[Any, np.ndarray, Any, np.ndarray], np.ndarray]
    whole: bool = False

    def paired(self, cutoff: float | None, threads: int) -> np.ndarray:
        def work(pairs: slice) -> np.ndarray:
            rows = np.arange(pairs.start, pairs.stop, dtype=np.int64)
            return self.between(self.a, rows, self.b, rows)

        return in_chunks(work, len(self.a), cutoff, threads, whole=self.whole)

    def cdist(self, cutoff: float | None, threads: int) -> np.ndarray:
        n_rows, n_columns = len(self.a), len(self.b)

        def work(pairs: slice) -> np.ndarray:
            a_rows, b_rows = np.divmod(np.arange(pairs.start, pairs.stop, dtype=np.int64), n_columns)
            return self.between(self.a, a_rows, self.b, b_rows)

        flat = in_chunks(work, n_rows * n_columns, cutoff, threads, whole=self.whole)
        return flat.reshape(n_rows, n_columns)


Measure = Edits | JaroWinkler | ByRows  # two sides, ready to be compared
