"""Estimates precision and recall, with intervals, from the counts of a stratified sample."""

from typing import Any, NamedTuple

import numpy as np

from fastid.evaluation.sampling import MATCHED

MEANINGS = {
    "precision": "matches that are the right person",
    "recall": "right candidates that were matched",
    "f1": "harmonic mean of precision and recall",
}

_N_DRAWS = 20_000  # An interval's end then errs by about 1% of its width.


class Tally(NamedTuple):
    """One entry a stratum."""

    size: np.ndarray
    stated: np.ndarray  # the mean probability
    yes: np.ndarray
    no: np.ndarray
    outside: np.ndarray  # marked, but not of the group, where only the sample says who is

    @property
    def marked(self) -> np.ndarray:
        return self.yes + self.no + self.outside


def estimates(tally: Tally) -> dict[str, Any]:
    """Each of `MEANINGS` and its 95% interval. Both are None where no mark bears on the figure."""
    marked = tally.marked
    right, wrong = (
        tally.size * np.where(marked > 0, count / np.maximum(marked, 1), stated)
        for count, stated in ((tally.yes, tally.stated), (tally.no, 1 - tally.stated))
    )
    points = _figures(right, wrong)
    worst, best = (_figures(*_populations(tally, extra)) for extra in (~MATCHED, MATCHED))
    matches, others = ((tally.yes + tally.no)[side].any() for side in (MATCHED, ~MATCHED))
    both = (matches or not tally.size[MATCHED].any()) and (others or not tally.size[~MATCHED].any())
    found: dict[str, Any] = {}
    for name, informed in zip(MEANINGS, (matches, both, both), strict=True):
        found[name] = found[f"{name}_interval"] = None
        if informed and np.isfinite(point := float(points[name])):
            low = float(np.quantile(np.nan_to_num(worst[name], nan=0), 0.025))
            high = float(np.quantile(np.nan_to_num(best[name], nan=1), 0.975))
            found[name], found[f"{name}_interval"] = point, [min(low, point), max(high, point)]
    return found


def _populations(tally: Tally, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draws of the numbers of right and wrong candidates in each stratum, given the marks and one more.

    That one is yes where `extra` is true. Set against the figure for its lower end and in its favour for the
    upper, it gives Clopper and Pearson's interval in a lone, large stratum. Unlike the normal interval, that
    stays wide when no error was seen.
    """
    rng = np.random.default_rng(0)
    yes, no, outside = (
        rng.standard_gamma(count, (_N_DRAWS, len(count)))
        for count in (tally.yes + extra, tally.no + ~extra, tally.outside)
    )
    inside = rng.binomial(tally.size - tally.marked, (yes + no) / (yes + no + outside))
    right = rng.binomial(inside, yes / (yes + no))
    return tally.yes + right, tally.no + inside - right


def _figures(right: np.ndarray, wrong: np.ndarray) -> dict[str, np.ndarray]:
    hits, false, missed = (part.sum(-1) for part in (right * MATCHED, wrong * MATCHED, right * ~MATCHED))
    with np.errstate(invalid="ignore"):
        return {
            "precision": hits / (hits + false),
            "recall": hits / (hits + missed),
            "f1": 2 * hits / (2 * hits + false + missed),
        }
