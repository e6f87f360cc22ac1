"""Learns the fields' weights: counted first, as if fields were independent, then fitted to real lists."""

from dataclasses import replace

import numpy as np

from fastid.fields.schema import Schema
from fastid.model.evidence import COMMON, N_OUTCOMES, Evidence
from fastid.model.weights import N_STATES, SLOPED, Weights, couple_cells, n_couples
from fastid.training.listwise import fit_linear
from fastid.training.pairs import Lists
from fastid_ext.compare import Outcome

# How far the fit is expected to move from the counts.
_FIELD_SPREAD = 0.3  # in the factor on all of a field's weights
_LEVEL_SPREAD = 0.7
_SLOPE_SPREADS = (2.0, 2.0, 0.15, 0.15)
_COUPLE_SPREAD = 0.35
_CONSTANT_SPREAD = 3.0
_EXTRA_SPREAD = 1.5  # for one standard deviation of an extra
_ENOUGH_MATCHES = 10  # with an outcome, for its own weight to count as much as its fallback's

_MAX_STEPS = 60


def no_weights(n_fields: int) -> Weights:
    levels, couples = np.zeros((n_fields, N_OUTCOMES)), np.zeros((n_couples(n_fields), N_STATES**2))
    return Weights(levels, np.zeros((*levels.shape, len(SLOPED))), couples, np.zeros(2))


def count_weights(same: Evidence, strangers: Evidence, n_records: int) -> Weights:
    """The log of how much commoner each outcome is for one person than for two drawn at random."""
    n_fields = same.outcomes.shape[1]
    m, u = (_cell_sums(side, np.ones(side.outcomes.shape)) for side in (same, strangers))
    m[:, Outcome.MISSING] = u[:, Outcome.MISSING] = 0
    m_share = (m + 0.3) / (m.sum(axis=1, keepdims=True) + 1)
    u_share = (u + 0.3) / (u.sum(axis=1, keepdims=True) + 1)
    levels, slopes = np.log(m_share / u_share), np.zeros((n_fields, N_OUTCOMES, len(SLOPED)))
    levels[m + u == 0] = 0

    # The rarer a value, the more it means to agree on it, or nearly so.
    pull = np.where(levels > 1, -0.5, 0.0)
    levels -= pull * _cell_sums(same, same.measures[:, :, COMMON]) / np.maximum(m, 1)
    filled = (strangers.outcomes != Outcome.MISSING).mean(axis=0) ** 0.5
    levels[:, Outcome.SAME] = np.log(m_share[:, Outcome.SAME] * (n_records * filled + 1))
    pull[:, Outcome.SAME] = -1
    slopes[:, :, SLOPED.index(COMMON)] = pull
    swapped = np.log((same.swapped.sum() + 1) / (len(same.swapped) + 2))
    couples = np.zeros((n_couples(n_fields), N_STATES**2))
    return Weights(
        levels,
        slopes,
        couples,
        np.array([0, swapped]) - np.log(n_records + 1),
        *np.zeros((2, same.extras.shape[1])),
    )


def with_priors(counted: Weights, fields: Schema, same: Evidence) -> Weights:
    """Where one person's pairs seldom show an outcome, its kind's prior stands in for the count."""
    levels, seen = counted.levels.copy(), _cell_sums(same, np.ones(same.outcomes.shape))
    for at, field in enumerate(fields):
        for outcome, prior in field.priors.items():
            levels[at, outcome] += (prior - levels[at, outcome]) / (1 + seen[at, outcome] / _ENOUGH_MATCHES)
    return with_fallbacks(replace(counted, levels=levels), fields, same)


def with_fallbacks(weights: Weights, fields: Schema, same: Evidence) -> Weights:
    """Where one person's pairs seldom show an outcome, it weighs as the one that its kind names instead."""
    levels, slopes = weights.levels.copy(), weights.slopes.copy()
    seen = _cell_sums(same, np.ones(same.outcomes.shape))
    for at, field in enumerate(fields):
        for outcome, fallback in field.fallbacks.items():
            borrowed = 1 / (1 + (seen[at, outcome] / _ENOUGH_MATCHES) ** 2)
            for table in (levels, slopes):
                table[at, outcome] += borrowed * (table[at, fallback] - table[at, outcome])
    return replace(weights, levels=levels, slopes=slopes)


def with_exclusives(weights: Weights, counted: Weights, fields: Schema) -> Weights:
    """Two tax numbers weigh as much against as was counted, even if other fields told the pairs apart."""
    levels, cells = weights.levels.copy(), ([field.role.is_exclusive for field in fields], Outcome.DIFFERENT)
    levels[cells] = np.minimum(levels[cells], counted.levels[cells])
    return replace(weights, levels=levels)


def _cell_sums(evidence: Evidence, values: np.ndarray) -> np.ndarray:
    n_fields = evidence.outcomes.shape[1]
    cells = evidence.outcomes + N_OUTCOMES * np.arange(n_fields)
    return np.bincount(cells.ravel(), values.ravel(), n_fields * N_OUTCOMES).reshape(n_fields, N_OUTCOMES)


class WeightFit:
    """Corrections to the counted weights, as one linear problem that can be solved for any of the lists."""

    def __init__(self, counted: Weights, lists: Lists) -> None:
        from scipy.sparse import block_diag, csr_array, eye_array

        evidence, n_fields = lists.evidence, len(counted.levels)
        self._counted, self._lists = counted, lists
        self._offset, by_field = counted.kernel.sums(evidence)
        n_pairs, n_cells = len(by_field), counted.levels.size
        cells = evidence.outcomes + N_OUTCOMES * np.arange(n_fields)
        counts = np.maximum(_cell_sums(evidence, np.ones(cells.shape)), 1)
        self._centres = np.stack(
            [_cell_sums(evidence, evidence.measures[:, :, m]) / counts for m in SLOPED], 2
        )
        centred = evidence.measures[:, :, SLOPED] - self._centres.reshape(n_cells, -1)[cells]
        self._means = evidence.extras.sum(axis=0, dtype=float) / max(n_pairs, 1)
        # The columns that each pair touches, its values there, and the spread of each column.
        blocks: list[tuple[np.ndarray, np.ndarray | float, np.ndarray]] = [
            (np.tile(np.arange(n_fields), (n_pairs, 1)), by_field, np.full(n_fields, _FIELD_SPREAD)),
            (cells, 1.0, np.full(n_cells, _LEVEL_SPREAD)),
            (
                cells[..., None] * len(SLOPED) + np.arange(len(SLOPED)),
                centred,
                np.tile(_SLOPE_SPREADS, n_cells),
            ),
            (evidence.swapped[:, None].astype(int), 1.0, np.full(2, _CONSTANT_SPREAD)),
            (
                np.tile(np.arange(len(self._means)), (n_pairs, 1)),
                evidence.extras - self._means,
                _EXTRA_SPREAD
                / (np.sqrt(np.square(evidence.extras - self._means).sum(axis=0) / max(n_pairs, 1)) + 0.2),
            ),
        ]
        # The couples would be most of the design, but few pairs differ in them. So it holds their pattern.
        patterns, coupled = couple_cells(evidence.outcomes)
        blocks.append((patterns[:, None], 1.0, np.zeros(len(coupled))))
        self._ends = np.cumsum([len(spreads) for *_, spreads in blocks])
        couples = np.full(counted.couples.size, _COUPLE_SPREAD)
        self._spreads = np.concatenate([*(spreads for *_, spreads in blocks[:-1]), couples])
        starts = np.arange(len(coupled) + 1) * coupled.shape[1]
        by_pattern = csr_array((np.ones(coupled.size), coupled.ravel(), starts), (len(coupled), len(couples)))
        self._basis = block_diag([eye_array(self._ends[-2]), by_pattern], "csr")
        width = sum(int(np.prod(columns.shape[1:])) for columns, *_ in blocks)
        indices, data = np.empty((n_pairs, width), np.int32), np.empty((n_pairs, width))
        at = 0
        for (columns, values, spreads), end in zip(blocks, self._ends, strict=True):
            shape = n_pairs, int(np.prod(columns.shape[1:]))
            indices[:, at : at + shape[1]] = columns.reshape(shape) + (end - len(spreads))
            data[:, at : at + shape[1]] = np.broadcast_to(values, columns.shape).reshape(shape)
            at += shape[1]
        data[np.abs(data) < 1e-9] = 0
        starts = (np.arange(n_pairs + 1) * width).astype(np.int32)
        self._design = csr_array((data.ravel(), indices.ravel(), starts), shape=(n_pairs, self._ends[-1]))
        self._design.eliminate_zeros()

    def solve(self, weights: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """The corrections that suit the lists, each counted `weights` times."""
        kept = weights > 0
        pairs = np.flatnonzero(kept[self._lists.list_of])
        loss = self._lists.select(kept).loss(weights[kept])
        design = self._design if kept.all() else self._design[pairs]
        return fit_linear(design, self._offset[pairs], loss, self._spreads, start, _MAX_STEPS, self._basis)

    def weights(self, corrections: np.ndarray) -> Weights:
        factors, levels, slopes, constants, extras, couples = np.split(corrections, self._ends[:-1])
        counted, slopes = self._counted, slopes.reshape(self._centres.shape)
        return Weights(
            counted.levels * (1 + factors[:, None])
            + levels.reshape(counted.levels.shape)
            - (slopes * self._centres).sum(axis=2),
            counted.slopes * (1 + factors[:, None, None]) + slopes,
            counted.couples + couples.reshape(counted.couples.shape),
            counted.constants + constants - (extras * self._means).sum(),
            extras,
            self._means,
        )
