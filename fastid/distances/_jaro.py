"""One less the Jaro-Winkler similarity of raw strings."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fastid.distances._edits import PAIRS_A_CHUNK, in_blocks, run
from fastid.distances._values import Values
from fastid.threads import spans
from fastid_ext.text.cdist import jaro_winkler_of_pairs


@dataclass(frozen=True)
class JaroWinkler:
    a: Values
    b: Values

    def paired(self, cutoff: float | None, threads: int) -> np.ndarray:
        out = np.empty(len(self.a))
        chunks = spans(len(out), PAIRS_A_CHUNK)
        run((partial(jaro_winkler_of_pairs, self.a.pack(s), self.b.pack(s), out[s]) for s in chunks), threads)
        out[self.a.missing() | self.b.missing()] = np.inf
        return _cut(out, cutoff)

    def cdist(self, cutoff: float | None, threads: int) -> np.ndarray:
        out = np.empty((len(self.a), len(self.b)))
        blocks = in_blocks(self.a.pack(), self.b.pack())
        run((partial(block.jaro_winkler, first, end, out) for block, first, end in blocks), threads)
        out[self.a.missing()] = out[:, self.b.missing()] = np.inf
        return _cut(out, cutoff)


def _cut(distances: np.ndarray, cutoff: float | None) -> np.ndarray:
    if cutoff is not None and cutoff < 1:
        distances[distances > cutoff] = np.inf
    return distances
