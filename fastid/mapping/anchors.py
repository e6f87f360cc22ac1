"""Finds rows of two tables that are plainly of one person, before it is known which columns belong together.

A column belongs to a field if the two agree in the rows that the other columns show to be of one person.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MOST_HOLDERS = 30  # A value that more records hold proposes none of them, though it still counts.
_SURE = 1.5  # in log-odds, beyond what it takes to pick one record from all
_LEAST_AGREEING = 4
_ENOUGH = 100
_LEAST_PURITY = 0.6


class Overlay(NamedTuple):
    """A column and a field as numbers that are equal where the cleaned values are; -1 is missing."""

    theirs: np.ndarray
    ours: np.ndarray
    values: list[bytes]  # by number

    @classmethod
    def of(cls, theirs: Sequence[bytes], ours: Sequence[bytes]) -> "Overlay":
        numbers = {b"": -1}
        left, right = (
            np.array([numbers.setdefault(value, len(numbers) - 1) for value in side], np.int64)
            for side in (theirs, ours)
        )
        return cls(left, right, list(numbers)[1:])

    def holders(self) -> np.ndarray:
        """For each of their rows, how many of ours hold its value."""
        return np.bincount(self.ours[self.ours >= 0], minlength=len(self.values) + 1)[self.theirs]


class Anchors:
    """The pairs of rows that share a rare value under any of `overlays`, and what each says for them."""

    def __init__(self, overlays: Sequence[Overlay], n_ours: int) -> None:
        proposed = [_sharing_a_rare_value(overlay, n_ours) for overlay in overlays]
        keys = np.unique(np.concatenate([np.zeros(0, np.int64), *proposed]))
        self._theirs, self._ours = np.divmod(keys, n_ours)
        self._needed = np.log(n_ours) + _SURE
        self._weights = np.zeros((len(overlays), len(keys)), np.float32)
        for weights, overlay in zip(self._weights, overlays, strict=True):
            rarity = np.log(n_ours / np.maximum(overlay.holders(), 1)) * (overlay.theirs >= 0)
            weights[:] = rarity[self._theirs] * (overlay.theirs[self._theirs] == overlay.ours[self._ours])
        possible = self._weights.sum(axis=0) >= self._needed
        self._theirs, self._ours = self._theirs[possible], self._ours[possible]
        self._weights = self._weights[:, possible]

    def cells(self, overlay: Overlay, positions: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Both sides' filled values, in the rows that the overlays at `positions` show to be one person."""
        scores = self._weights[list(positions)].sum(axis=0)
        best_first = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= self._needed)]
        firsts = np.sort(np.unique(self._theirs[best_first], return_index=True)[1])
        best = best_first[firsts[: max(len(firsts) // 2, _ENOUGH)]]  # The less sure are often relatives.
        theirs, ours = overlay.theirs[self._theirs[best]], overlay.ours[self._ours[best]]
        filled = (theirs >= 0) & (ours >= 0)
        return theirs[filled], ours[filled]


def _sharing_a_rare_value(overlay: Overlay, n_ours: int) -> np.ndarray:
    holders = overlay.holders()
    rows = np.flatnonzero((holders > 0) & (holders <= _MOST_HOLDERS))
    order, counts = np.argsort(overlay.ours, kind="stable"), holders[rows]
    starts = np.searchsorted(overlay.ours[order], overlay.theirs[rows]) - np.cumsum(counts) + counts
    return np.repeat(rows, counts) * n_ours + order[np.repeat(starts, counts) + np.arange(counts.sum())]


def agreement(theirs: np.ndarray, ours: np.ndarray) -> float:
    """Cohen's kappa: 0 if the two agree no more than by chance, or too seldom to tell, and 1 if always."""
    n_agreeing = np.count_nonzero(theirs == ours)
    if n_agreeing < _LEAST_AGREEING:
        return 0.0
    size = max(theirs.max(), ours.max()) + 1
    chance = float(np.bincount(theirs, minlength=size) @ np.bincount(ours, minlength=size)) / len(ours) ** 2
    excess = n_agreeing / len(ours) - chance
    return excess / (1 - chance) if excess > 4 * np.sqrt(chance * (1 - chance) / len(ours)) else 0.0


def translation(theirs: np.ndarray, ours: np.ndarray) -> dict[int, int]:
    """For each of their codes, the one of ours that it mostly stands beside."""
    totals, pairs = Counter(theirs.tolist()), Counter(zip(theirs.tolist(), ours.tolist(), strict=True))
    return {
        code: partner
        for (code, partner), count in sorted(pairs.items())
        if count >= max(_LEAST_AGREEING, _LEAST_PURITY * totals[code])
    }
