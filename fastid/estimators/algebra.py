"""Linear algebra whose rounding does not depend on how many threads BLAS has."""

import numpy as np

from fastid.estimators.losses import Floats
from fastid.threads import spans

_TILE = 64  # OpenBLAS keeps a product of up to 64³ multiplications on one thread.


def product(a: Floats, b: Floats) -> Floats:
    """a @ b, a tile at a time."""
    out = np.zeros((a.shape[0], b.shape[1]))
    for rows in spans(a.shape[0], _TILE):
        for inner in spans(a.shape[1], _TILE):
            for columns in spans(b.shape[1], _TILE):
                out[rows, columns] += a[rows, inner] @ b[inner, columns]
    return out


def eigen(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` greatest eigenvalues of a symmetric matrix, falling, with their vectors as columns.

    LAPACK shares the reduction to three diagonals among threads, so Householder's steps are taken here.
    """
    from scipy.linalg import eigh_tridiagonal

    reduced, mirrors = (matrix + matrix.T) / 2, []
    for at in range(1, len(reduced) - 1):
        mirror = reduced[at - 1, at:].copy()
        length = float(np.copysign(np.sqrt(np.square(mirror).sum()), mirror[0]))
        if abs(length) < 1e-140:
            continue
        mirror[0] += length
        mirror /= np.sqrt(length * mirror[0])
        rest = reduced[at:, at:]
        pull = np.einsum("ij,j->i", rest, mirror)
        pull -= mirror * (mirror * pull).sum() / 2
        rest -= np.outer(mirror, pull)
        rest -= np.outer(pull, mirror)
        reduced[at - 1, at] = -length
        mirrors.append((at, mirror))
    spectrum, vectors = eigh_tridiagonal(np.diag(reduced), np.diag(reduced, 1), lapack_driver="stev")
    vectors = np.ascontiguousarray(vectors[:, ::-1][:, :count])
    for at, mirror in reversed(mirrors):
        vectors[at:] -= np.outer(mirror, np.einsum("i,ij->j", mirror, vectors[at:]))
    return spectrum[::-1][:count], vectors
