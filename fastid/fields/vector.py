"""An embedding, such as a face's: numbers in one cell, compared by Euclidean distance after a projection."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Self

import numpy as np

from fastid.errors import InputError
from fastid.fields.field import NEARNESS, Field, by_outcome
from fastid.fields.samples import ColumnSample
from fastid.tables.lists import spaced
from fastid_ext.compare import VECTORS, Outcome

MAX_RANK = 64
TYPICAL_DISTANCE = 9.0  # between two people, in levels: the metric's tables end at 14
_LEAST_PAIRS = 60
_MOST_PAIRS = 4000
_PUNCTUATION = str.maketrans("[](){},;", "        ")


def parse_vector(text: str) -> np.ndarray | None:
    """Reads "0.1 0.2" and "[0.1, 0.2]". None unless the text is finite numbers, and not all zeros.

    Zeros are what many programs write where they found no face, and would make all such people one.
    """
    try:
        vector = np.array(spaced(text).translate(_PUNCTUATION).split(), np.float64)
    except ValueError:
        return None
    return vector if vector.any() and (np.abs(vector) < 1e30).all() else None


@dataclass(frozen=True, eq=False)
class VectorField(Field):
    """`projection` is L in M = LᵀL. With one dimension it is a weight for each coordinate instead."""

    projection: np.ndarray = field(default_factory=lambda: np.ones(1))

    kind = "vector"
    comparison = VECTORS
    outcomes = NEARNESS
    mistakes = by_outcome(SLIP=0.9)

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        def is_vector(value: str) -> bool:
            vector = parse_vector(value)
            return vector is not None and len(vector) >= (3 if (vector % 1).any() else 8)

        return sample.share(is_vector) >= 0.9

    @classmethod
    def fit(cls, sample: ColumnSample) -> Self:
        vectors = [v for value in sample.values[: 2 * _MOST_PAIRS] if (v := parse_vector(value)) is not None]
        length = int(np.bincount([len(vector) for vector in vectors] or [1]).argmax())
        stacked = np.array([v for v in vectors if len(v) == length]).reshape(-1, length)
        # No vector is in two pairs, or the pairs held out would flatter a projection fitted on the rest.
        order = np.random.default_rng(0).permutation(len(stacked) // 2 * 2)
        apart = stacked[order[::2]] - stacked[order[1::2]]
        apart = apart[apart.any(axis=1)]
        # The search's radius is set on the labelled pairs, so half of them must be new to the projection.
        labelled = list(islice(sample.same, 2 * _MOST_PAIRS))
        together = _differences(labelled[: len(labelled) // 2], length)
        projection, projected = np.ones(length), apart
        if min(len(together), len(apart)) >= _LEAST_PAIRS:
            from fastid.estimators.lowrank import harmless_projection

            differences = np.concatenate([together, apart])
            same = np.arange(len(differences)) < len(together)
            learned = harmless_projection(differences, same, rank=min(length, MAX_RANK))
            if learned is not None:
                projection, projected = learned, np.einsum("ij,kj->ik", apart, learned)
        typical = float(np.median(np.linalg.norm(projected, axis=1))) if len(projected) else 1.0
        return cls(sample.column, projection * (TYPICAL_DISTANCE / (typical or 1.0)))

    def clean(self, text: str) -> bytes:
        vector, length = parse_vector(text), self.projection.shape[-1]
        if vector is None:
            return b""
        if len(vector) != length:
            raise InputError(
                f"The vector has {len(vector)} numbers, not {length}. "
                "Make every embedding with the same model."
            )
        # Not a matrix product: its rounding would depend on the batch and on the number of threads.
        image = np.einsum("ij,j->i" if self.projection.ndim == 2 else "j,j->j", self.projection, vector)
        return image.clip(-1e30, 1e30).astype("<f4").tobytes()

    def finding(self, outcome: Outcome, gap: float) -> str:
        return f"{gap / TYPICAL_DISTANCE:.0%} as far apart as two people" if outcome else "missing"

    def mistype(self, value: bytes, rng: Random) -> bytes:
        vector = np.frombuffer(value, "<f4")
        spread = rng.uniform(0.1, 0.6) * TYPICAL_DISTANCE / np.sqrt(len(vector))
        return np.random.default_rng(rng.getrandbits(32)).normal(vector, spread).astype("<f4").tobytes()

    def invent(self, rng: Random) -> bytes:
        spread = TYPICAL_DISTANCE / np.sqrt(2 * len(self.projection))
        return np.array([rng.gauss(0, spread) for _ in self.projection], "<f4").tobytes()


def _differences(pairs: Iterable[tuple[str, str]], length: int) -> np.ndarray:
    parsed = ((parse_vector(a), parse_vector(b)) for a, b in pairs)
    rows = [a - b for a, b in parsed if a is not None and b is not None and len(a) == len(b) == length]
    return np.array(rows).reshape(-1, length)
