"""Lets a few marks steer the learning from many queries.

Among thousands of pairs that the model drew for itself, a hundred marks would count for little. So they
correct the odds by which those pairs are drawn. The marks were chosen by what the records show, never by the
truth, so fitting to them alone brings no bias.
"""

from collections.abc import Callable

import numpy as np

from fastid.fields.records import ID
from fastid.model.evidence import N_OUTCOMES, Evidence
from fastid.model.searcher import Answers
from fastid_ext.text.records import Records

# How far the marks may be expected to move the log-odds: all alike, in proportion, for one outcome, and by
# all the measures together. With more, a hundred marks are overfitted.
_SHIFT, _STRETCH, _OUTCOME, _MEASURES = 1.0, 0.25, 0.3, 0.7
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
    if not len(marked):
        return lambda odds, evidence: odds
    n_fields, lists, right = answers.evidence.outcomes.shape[1], asked[marked], same[asked[marked]]
    usual = _measures(answers.evidence.take(marked))
    varied = np.flatnonzero(usual.std(axis=0) > 1e-3)
    middle, scale = usual[:, varied].mean(axis=0), usual[:, varied].std(axis=0)
    n_dense = 2 + len(varied)
    spreads = np.repeat(
        [_SHIFT, _STRETCH, _MEASURES / np.sqrt(n_dense), _OUTCOME], [1, 1, len(varied), n_fields * N_OUTCOMES]
    )

    def terms(odds: np.ndarray, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """By pair: 1, the log-odds and the measures; and the position of each outcome's term."""
        log_odds = np.clip(np.log(odds + 1e-300), -_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        measures = np.clip((_measures(evidence)[:, varied] - middle) / scale, -3, 3)
        cells = n_dense + np.arange(n_fields) * N_OUTCOMES + evidence.outcomes
        return np.column_stack([np.ones(len(odds)), log_odds, measures]), cells

    def corrected(x: np.ndarray, dense: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(dense[:, 1] + dense @ x[:n_dense] + x[cells].sum(axis=1), -60, 60))

    dense, cells = terms(answers.odds * prior, answers.evidence)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        odds = corrected(point * spreads, dense, cells)
        each = odds / (1 + np.bincount(asked, odds, len(same)))[asked]
        # A clerk may slip, so no one mark can pull without bound.
        truth = np.where(right, each[marked], 1 - each[marked]) + 1e-4
        pulls = np.zeros(len(same))
        pulls[lists] = np.where(right, 1, -1) * each[marked] / truth
        slopes = pulls[asked] * each
        slopes[marked] -= pulls[lists]
        gradient = np.bincount(cells.ravel(), np.repeat(slopes, n_fields), len(spreads))
        gradient[:n_dense] = slopes @ dense
        return float((point**2).sum() / 2 - np.log(truth).sum()), gradient * spreads + point

    found = minimize(loss, 0 * spreads, jac=True, method="L-BFGS-B").x * spreads
    return lambda odds, evidence: corrected(found, *terms(odds, evidence))


def _measures(evidence: Evidence) -> np.ndarray:
    return np.hstack([*evidence.measures.transpose(1, 0, 2), evidence.extras])
