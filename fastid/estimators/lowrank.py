"""The low-rank form M = LᵀL of Mignon & Jurie, for embeddings of high dimension.

M is PSD whatever L is, so nothing is projected. But L has far more entries than there are pairs, so the
fit begins at a closed form and is drawn toward it. Held-out pairs choose how far that form departs from
Euclidean distance, and how far the descent may depart from the form.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from fastid.errors import InputError
from fastid.estimators.descent import descend
from fastid.estimators.losses import Floats, Loss, balanced, with_ridge
from fastid.events import notice
from fastid.threads import one_blas_thread

# Added to the scatter of one person's differences, in units of its mean variance. The first leaves
# the principal components, which keep Euclidean distance as well as the rank allows.
_SHRINKAGES = (1e6, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01)
_RIDGES = (10.0, 1.0, 0.1, 0.01)
_MIN_HELD_OUT = 10  # pairs of each class; fewer could not choose anything

_MakeLoss = Callable[[NDArray[np.bool_], Floats], Loss]


def fit_projection(
    differences: Floats,
    same: NDArray[np.bool_],
    *,
    rank: int,
    k_s: float = 10.0,
    k_d: float = 10.0,
    loss: str = "logistic",
    max_steps: int = 50,
    seed: int = 0,
) -> Floats:
    """L, of shape (rank, d), such that |L(x - x′)| is below 1 for one person and above it for two."""
    projection, harms = _fit(differences, same, rank, partial(Loss, loss, k_s, k_d), max_steps, seed)
    if harms:
        notice(f"Plain Euclidean distance separates held-out pairs better than rank {rank}. Raise the rank.")
    return projection


def harmless_projection(differences: Floats, same: NDArray[np.bool_], *, rank: int) -> Floats | None:
    """What `fit_projection` gives, or None where the vectors as they are separate held-out pairs better."""
    projection, harms = _fit(differences, same, rank, partial(Loss, "logistic", 10.0, 10.0), 50, 0)
    return None if harms else projection


@one_blas_thread()
def _fit(
    differences: Floats, same: NDArray[np.bool_], rank: int, make_loss: _MakeLoss, max_steps: int, seed: int
) -> tuple[Floats, bool]:
    differences, same = np.asarray(differences, dtype=np.float64), np.asarray(same, dtype=bool)
    if not 1 <= rank <= differences.shape[1]:
        raise InputError(f"rank is {rank}. Give 1 to {differences.shape[1]}, the length of the vectors.")
    if same.all() or not same.any():
        raise InputError("Learning a metric needs pairs of one person and pairs of two people. Give both.")
    unit = float(np.abs(differences).max()) or 1.0
    pairs_of = partial(_Pairs, make_loss=make_loss)
    everything = pairs_of(differences / unit, same)

    held = np.zeros(len(same), dtype=bool)
    random = np.random.default_rng(seed)
    for rows in (np.flatnonzero(same), np.flatnonzero(~same)):
        if len(rows) // 4 < _MIN_HELD_OUT:
            return everything.rescale(everything.closed_form(rank, _SHRINKAGES[0])) / unit, False
        held[random.permutation(rows)[: len(rows) // 4]] = True
    train, test = (pairs_of(everything.differences[rows], same[rows]) for rows in (~held, held))

    starts = {shrinkage: train.closed_form(rank, shrinkage) for shrinkage in _SHRINKAGES}
    shrinkage = _SHRINKAGES[0]
    for other in _SHRINKAGES[1:]:
        if test.prefers(starts[other], starts[shrinkage]):
            shrinkage = other
    best = start = train.rescale(starts[shrinkage])
    ridge = None
    for weaker in _RIDGES:
        trial = train.refine(start, weaker, max_steps)
        if test.prefers(trial, best):
            best, ridge = trial, weaker
    harms = rank < differences.shape[1] and test.prefers(np.eye(differences.shape[1]), best)

    final = everything.rescale(everything.closed_form(rank, shrinkage))
    if ridge is not None:
        final = everything.refine(final, ridge, max_steps)
    # Unseen pairs lie a little differently around D = 1 than fitted ones. Correct by what was measured.
    return final * (test.best_factor(best) / unit), harms


class _Pairs:
    """Labelled differences, with the ways to fit a projection to them and to judge one."""

    def __init__(self, differences: Floats, same: NDArray[np.bool_], make_loss: _MakeLoss) -> None:
        self.differences = differences
        self._loss = make_loss(same, balanced(same))

    @cached_property
    def _scatters(self) -> tuple[Floats, Floats, Floats]:
        """The spectrum and the axes of one person's differences, and two people's scatter on those axes."""
        same = self._loss.same
        within, between = (
            rows.T @ rows / len(rows) for rows in (self.differences[same], self.differences[~same])
        )
        spectrum, axes = np.linalg.eigh(within)
        return spectrum, axes, axes.T @ between @ axes

    def closed_form(self, rank: int, shrinkage: float) -> Floats:
        """Damp the directions in which one person varies, then keep those in which people differ most."""
        spectrum, axes, between = self._scatters
        relative = np.maximum(spectrum, 0.0) / (spectrum.mean() or 1.0)
        damping = 1.0 / np.sqrt(1.0 + relative / shrinkage)
        directions = np.linalg.eigh(between * np.outer(damping, damping))[1][:, ::-1][:, :rank]
        return np.ascontiguousarray(((axes * damping) @ directions).T)

    def best_factor(self, projection: Floats) -> float:
        return self._loss.best_scale(self._squared(projection)) ** 0.5

    def rescale(self, projection: Floats) -> Floats:
        return projection * self.best_factor(projection)

    def evaluate(self, projection: Floats) -> tuple[float, Floats]:
        images = self.differences @ projection.T
        value, slopes = self._loss(np.einsum("ir,ir->i", images, images))
        return value, (images * (2.0 * slopes)[:, None]).T @ self.differences

    def refine(self, start: Floats, ridge: float, max_steps: int) -> Floats:
        strength = ridge / float(np.square(start).sum())

        def objective(projection: Floats) -> tuple[float, Floats]:
            return with_ridge(*self.evaluate(projection), projection - start, strength)

        return descend(objective, lambda projection: projection, start, max_steps=max_steps, tolerance=1e-2)

    def prefers(self, challenger: Floats, holder: Floats) -> bool:
        """Whether `challenger` has the lower loss here, each at its best scale."""
        squares = map(self._squared, (challenger, holder))
        new, old = (self._loss(squared * self._loss.best_scale(squared))[0] for squared in squares)
        return new < old - 0.01

    def _squared(self, projection: Floats) -> Floats:
        return np.square(self.differences @ projection.T).sum(axis=1)
