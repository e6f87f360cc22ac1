"""Lets a few marks steer the learning from many queries.

Among thousands of pairs that the model drew for itself, a hundred marks would count for little. So they
correct the odds by which those pairs are drawn. The marks were chosen by what the records show, never by the
truth, so fitting to them alone brings no bias.
"""

from collections.abc import Callable

import numpy as np

from fastid.schema.reader import ID
from fastid.score.evidence import N_OUTCOMES, Evidence
from fastid.searcher import Answers
from fastid_ext.records import Records

# How far the marks may be expected to move the log-odds: all alike, in proportion, and for one outcome.
_SHIFT, _STRETCH, _OUTCOME = 1.5, 0.25, 0.8
_MOST_LOG_ODDS = 30.0

Correction = Callable[[np.ndarray, Evidence], np.ndarray]  # from odds to better odds


def correction_from(answers: Answers, prior: float, records: Records, same: np.ndarray) -> Correction:
    """`answers` are for the marked queries, each of which was marked against the record in its row.

    `prior` is what the odds are multiplied by before they are drawn from.
    """
    from scipy.optimize import minimize

    asked, wanted = answers.candidates.query_rows, records.column(ID)
    pairs = zip(asked.tolist(), answers.candidates.records.column(ID), strict=True)
    marked = np.flatnonzero([wanted[row] == key for row, key in pairs])
    n_fields, lists, right = answers.evidence.outcomes.shape[1], asked[marked], same[asked[marked]]
    spreads = np.array([_SHIFT, _STRETCH, *[_OUTCOME] * (n_fields * N_OUTCOMES)])

    def terms(odds: np.ndarray, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        cells = 2 + np.arange(n_fields) * N_OUTCOMES + evidence.outcomes
        return np.clip(np.log(odds + 1e-300), -_MOST_LOG_ODDS, _MOST_LOG_ODDS), cells

    def corrected(x: np.ndarray, log_odds: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(x[0] + (1 + x[1]) * log_odds + x[cells].sum(axis=1), -60, 60))

    log_odds, cells = terms(answers.odds * prior, answers.evidence)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        odds = corrected(point * spreads, log_odds, cells)
        each = odds / (1 + np.bincount(asked, odds, len(same)))[asked]
        # A clerk may slip, so no one mark can pull without bound.
        truth = np.where(right, each[marked], 1 - each[marked]) + 1e-4
        pulls = np.zeros(len(same))
        pulls[lists] = np.where(right, 1, -1) * each[marked] / truth
        slopes = pulls[asked] * each
        slopes[marked] -= pulls[lists]
        gradient = np.bincount(cells.ravel(), np.repeat(slopes, n_fields), len(spreads))
        gradient[:2] = slopes.sum(), (slopes * log_odds).sum()
        return float((point**2).sum() / 2 - np.log(truth).sum()), gradient * spreads + point

    if not len(marked):
        return lambda odds, evidence: odds
    found = minimize(loss, 0 * spreads, jac=True, method="L-BFGS-B").x * spreads
    return lambda odds, evidence: corrected(found, *terms(odds, evidence))
