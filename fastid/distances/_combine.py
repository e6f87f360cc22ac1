"""Combines the distances of a pair's fields into one."""

from typing import Any

import numpy as np

from fastid.distances._pairs import check_cutoff, in_chunks
from fastid.errors import InputError
from fastid.threads import thread_count
from fastid_ext.compare.paired import combine_pairs


def mahalanobis(
    distance_vectors: Any, matrix: Any, *, cutoff: float | None = None, threads: int | None = None
) -> np.ndarray:
    """sqrt(dᵀ · matrix · d) for each d along the last axis, which holds one distance a field.

    A result above `cutoff` comes back as infinity, and so does a d that holds NaN or infinity.
    """
    check_cutoff(cutoff)
    parts, weights = _numbers("distance_vectors", distance_vectors), _numbers("matrix", matrix)
    n_fields = parts.shape[-1]
    if not n_fields or weights.shape != (n_fields, n_fields):
        raise InputError(
            f"distance_vectors has the shape {parts.shape} and matrix has {weights.shape}. "
            "Pass a square matrix with one row for each distance of a pair."
        )
    if not np.isfinite(weights).all() or (
        np.linalg.eigvalsh(weights + weights.T)[0] < -1e-6 * np.abs(weights).max()
    ):
        raise InputError("matrix is not positive semi-definite. Pass one such as MahalanobisLearner.matrix_.")
    rows = parts.reshape(-1, n_fields)
    combined = in_chunks(
        lambda pairs: combine_pairs(rows[pairs], weights), len(rows), cutoff, thread_count(threads)
    )
    return combined.reshape(parts.shape[:-1])


def _numbers(name: str, given: Any) -> np.ndarray:
    try:
        return np.ascontiguousarray(given.to_pylist() if hasattr(given, "type") else given, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not a block of numbers. Pass rows of one length.") from None
