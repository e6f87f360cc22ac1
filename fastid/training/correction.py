"""Lets a few marks steer the learning from many queries.

Among thousands of pairs that the model drew for itself, a hundred marks would count for little. So they
correct the odds by which those pairs are drawn. The marks were chosen by what the records show, never by the
truth, so fitting to them alone brings no bias.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastid.fields.records import ID
from fastid.model.evidence import N_OUTCOMES, Evidence
from fastid.model.rivals import odds_of
from fastid.model.searcher import Answers
from fastid.training.listwise import ListLoss, fit_linear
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
    from scipy.sparse import csr_array, hstack

    asked, wanted = answers.candidates.query_rows, records.column(ID)
    pairs = zip(asked.tolist(), answers.candidates.records.column(ID), strict=True)
    marked = np.flatnonzero([wanted[row] == key for row, key in pairs])
    if not len(marked):
        return lambda odds, evidence: odds
    n_fields = answers.evidence.outcomes.shape[1]
    usual = _measures(answers.evidence.take(marked))
    varied = np.flatnonzero(usual.std(axis=0) > 1e-3)
    middle, scale = usual[:, varied].mean(axis=0), usual[:, varied].std(axis=0)
    n_dense = 2 + len(varied)
    spreads = np.repeat(
        [_SHIFT, _STRETCH, _MEASURES / np.sqrt(n_dense), _OUTCOME], [1, 1, len(varied), n_fields * N_OUTCOMES]
    )

    def terms(odds: np.ndarray, evidence: Evidence) -> tuple[Any, np.ndarray]:
        """By pair: 1, the log-odds, the measures and a flag for each outcome; and the log-odds alone."""
        log_odds = np.clip(np.log(odds + 1e-300), -_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        measures = np.clip((_measures(evidence)[:, varied] - middle) / scale, -3, 3)
        cells = (np.arange(n_fields) * N_OUTCOMES + evidence.outcomes).ravel()
        starts = np.arange(len(odds) + 1) * n_fields
        flags = csr_array((np.ones(len(cells)), cells, starts), (len(odds), n_fields * N_OUTCOMES))
        dense = csr_array(np.column_stack([np.ones(len(odds)), log_odds, measures]))
        return csr_array(hstack([dense, flags])), log_odds

    # A query that was marked as not its record may be any other candidate, or nobody.
    is_marked = np.isin(np.arange(len(asked)), marked)
    counted = np.isin(np.arange(len(same)), asked[marked])
    loss = ListLoss(answers.candidates.starts, is_marked == same[asked], counted, ~same)
    found = fit_linear(*terms(answers.odds * prior, answers.evidence), loss, spreads)

    def corrected(odds: np.ndarray, evidence: Evidence) -> np.ndarray:
        design, log_odds = terms(odds, evidence)
        return odds_of(log_odds + design @ found)

    return corrected


def _measures(evidence: Evidence) -> np.ndarray:
    return np.hstack([*evidence.measures.transpose(1, 0, 2), evidence.extras])
