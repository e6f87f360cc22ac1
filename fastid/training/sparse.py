"""Learns which queries are sparse, and a set of weights for each kind of stranger."""

from dataclasses import replace

import numpy as np

from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.model.evidence import COMMON, RARE, Evidence
from fastid.model.sparse import SparseScorer
from fastid.model.weights import N_STATES, SLOPED, Weights, couple_cells
from fastid.training.listwise import ListLoss
from fastid.training.pairs import Lists
from fastid_ext.compare import Outcome
from fastid_ext.score.sparseness import N_STEPS

_USUAL_SHARE = 0.98  # of the real queries are left to the forest
_DOUBT_FACTOR, _EASY_LISTS = 30, 6000
_LIKELY = 0.1
# How far the fit is expected to move from the first guess: for a passer-by, and for kin.
_LEVEL_SPREADS = 1.3, 1.0
_SLOPE_SPREADS = [(0.15, 0.1) if measure in (COMMON, RARE) else (2.0, 1.0) for measure in SLOPED]
_COUPLE_SPREADS = 0.7, 0.3
_CONSTANT_SPREADS = 1.0, 2.0
_FOLDS = 3
_MAX_STEPS = 60
_FOLD_STEPS = 15
_MANY_PEOPLE = 5000  # With more, the weights fit their own people no better than others.

# Beside a passer-by: a relative, a junior and a twin. Each has the roles that tell them from the person, and
# a first guess at the log of how many people there are to one such.
_KIN = (
    ({Role.GIVEN_NAME, Role.OTHER_NAME, Role.BIRTH, Role.IDENTIFIER}, 0.5),
    ({Role.BIRTH, Role.IDENTIFIER}, 4.5),
    ({Role.GIVEN_NAME, Role.OTHER_NAME, Role.IDENTIFIER}, 4.5),
)


def first_guess(counted: Weights, fields: Schema, filled: np.ndarray) -> SparseScorer:
    """`filled` says which fields each real query has."""
    surprises = -np.log(((~filled).sum(axis=0) + 0.5) / (len(filled) + 1))
    usual = float(np.quantile((~filled * surprises).sum(axis=1), _USUAL_SHARE, method="lower")) + 1e-6
    kinds = [counted]
    for roles, rarity in _KIN if any(fields.is_name) and len(fields) > 1 else ():
        telling = np.array(fields.having(roles))[:, None]
        levels, slopes = counted.levels * telling, counted.slopes * telling[..., None]
        constants = counted.constants - counted.constants[0] + rarity
        kinds.append(replace(counted, levels=levels, slopes=slopes, constants=constants))
    return SparseScorer(tuple(kinds), surprises, usual, np.zeros(N_STEPS))


def fit_sparse(
    guess: SparseScorer, lists: Lists, rng: np.random.Generator
) -> tuple[SparseScorer, np.ndarray]:
    """The scorer, and each pair's log-odds: if the people are few, under weights fitted on the others."""
    chances, truths = ListLoss(lists).probabilities(guess.log_odds(lists.evidence))
    # Lists in no doubt are thinned, and those kept count for more. So are the unlikely pairs within a list.
    by_list = np.zeros(len(lists.known))
    by_list[np.diff(lists.starts) > 0] = np.minimum(
        _DOUBT_FACTOR * (1 - truths) + _EASY_LISTS / max(len(truths), 1), 1
    )
    drawn = rng.random(len(by_list)) < by_list
    by_pair = np.where(lists.right | (lists.ranks == 0), 1, np.minimum(chances / _LIKELY + 0.01, 1))
    kept = drawn[lists.list_of] & (rng.random(len(by_pair)) < by_pair)
    some, counts = lists.prune(kept).select(drawn), 1 / by_list[drawn]
    fit = _MixtureFit(guess, some.evidence, -np.log(by_pair[kept]))
    whole = fit.solve(ListLoss(some, counts), None, _MAX_STEPS)
    log_odds = fit.scorer(whole).log_odds(lists.evidence)
    for fold in range(_FOLDS if len(np.unique(lists.people)) < _MANY_PEOPLE else 0):
        pairs = np.flatnonzero(lists.people[lists.list_of] % _FOLDS == fold)
        others = fit.solve(ListLoss(some, counts * (some.people % _FOLDS != fold)), whole, _FOLD_STEPS)
        log_odds[pairs] = fit.scorer(others).log_odds(lists.evidence.take(pairs))
    return fit.scorer(whole), log_odds


class _MixtureFit:
    """Corrections to every kind's weights, a column a kind. A missing field has none: it says nothing."""

    def __init__(self, guess: SparseScorer, evidence: Evidence, boosts: np.ndarray) -> None:
        """`boosts` are added to the pairs' log-odds."""
        from scipy.sparse import csr_array

        self._guess, first = guess, guess.kinds[0]
        self._offsets = np.column_stack([kind.log_odds(evidence) + boosts for kind in guess.kinds])
        n_pairs = len(boosts)
        pairs, fields = np.nonzero(evidence.outcomes != Outcome.MISSING)
        cells, n_cells = fields * first.levels.shape[1] + evidence.outcomes[pairs, fields], first.levels.size
        measures = evidence.measures[pairs, fields][:, SLOPED]
        sums = np.column_stack([np.bincount(cells, measure, n_cells) for measure in measures.T])
        self._centres = sums / np.maximum(np.bincount(cells, minlength=n_cells), 1)[:, None]
        couples = couple_cells(evidence.outcomes)
        both = (couples % N_STATES > 0) & (couples // N_STATES % N_STATES > 0)
        sloped = cells[:, None] * len(SLOPED) + np.arange(len(SLOPED))
        everyone = np.arange(n_pairs)
        # The rows, columns and values of each block, and its columns' spreads for a passer-by and for kin.
        blocks = [
            (pairs, cells, 1.0, np.tile(_LEVEL_SPREADS, (n_cells, 1))),
            (pairs[:, None], sloped, measures - self._centres[cells], np.tile(_SLOPE_SPREADS, (n_cells, 1))),
            (np.nonzero(both)[0], couples[both], 1.0, np.tile(_COUPLE_SPREADS, (first.couples.size, 1))),
            (everyone, evidence.swapped.astype(int), 1.0, np.tile(_CONSTANT_SPREADS, (2, 1))),
        ]
        self._ends = np.cumsum([len(spreads) for *_, spreads in blocks])
        entries = [
            [array.ravel() for array in np.broadcast_arrays(rows, columns + end - len(spreads), values)]
            for (rows, columns, values, spreads), end in zip(blocks, self._ends, strict=True)
        ]
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        used = np.abs(values) > 1e-6
        self._used, columns = np.unique(columns[used], return_inverse=True)
        self._design = csr_array((values[used], (rows[used], columns)), (n_pairs, len(self._used)))
        spreads = np.vstack([spreads for *_, spreads in blocks])[self._used]
        self._stiffness = spreads[:, np.minimum(np.arange(len(guess.kinds)), 1)] ** -2.0

    def _mix(self, corrections: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds, and each kind's share of the odds against."""
        sums = np.ascontiguousarray((self._offsets + self._design @ corrections).T)
        least = sums.min(axis=0)
        against = np.exp(least - sums)
        return least - np.log(total := against.sum(axis=0)), against / total

    def solve(self, loss: ListLoss, start: np.ndarray | None, max_steps: int) -> np.ndarray:
        from scipy.optimize import minimize

        design, stiffness = self._design, self._stiffness
        start = 0 * stiffness if start is None else start
        log_odds, shares = self._mix(start)
        bends = (loss.curvatures(log_odds) + 1e-3) * (shares + 0.03)
        units = 1 / np.sqrt(design.multiply(design).T @ bends.T + stiffness)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            x = point.reshape(units.shape) * units
            log_odds, shares = self._mix(x)
            value, slopes = loss(log_odds)
            pulls = design.T @ (slopes * shares).T + stiffness * x
            return value + float((stiffness * x**2).sum()) / 2, (pulls * units).ravel()

        options = {"maxiter": max_steps, "maxcor": 8, "ftol": 1e-5}
        found = minimize(objective, (start / units).ravel(), jac=True, method="L-BFGS-B", options=options)
        return found.x.reshape(units.shape) * units

    def scorer(self, corrections: np.ndarray) -> SparseScorer:
        every, kinds = np.zeros((self._ends[-1], corrections.shape[1])), []
        every[self._used] = corrections
        for kind, column in zip(self._guess.kinds, every.T, strict=True):
            levels, slopes, couples, constants = np.split(column, self._ends[:-1])
            levels = levels - (slopes.reshape(self._centres.shape) * self._centres).sum(axis=1)
            kinds.append(
                replace(
                    kind,
                    levels=kind.levels + levels.reshape(kind.levels.shape),
                    slopes=kind.slopes + slopes.reshape(kind.slopes.shape),
                    couples=kind.couples + couples.reshape(kind.couples.shape),
                    constants=kind.constants + constants,
                )
            )
        return replace(self._guess, kinds=tuple(kinds))
