"""Sums up how the held-out queries fared: as a whole, and by how much each could prove."""

from dataclasses import replace

import numpy as np

from fastid.model.bands import Bands, traits_of
from fastid.model.calibration import LEADS, RIGHT, STRANGER, WRONG, Calibration, HeldOut
from fastid.model.rivals import Policy, hold_contest, odds_of
from fastid.store.registry import Registry
from fastid.training.listwise import ListLoss, fit_linear
from fastid.training.neighbours import are_close
from fastid.training.pairs import Trials
from fastid_ext.score.scoring import HOPELESS

_LEAD_COST = 0.002  # in F1
_BAND_WIDTH = 0.4  # in log-odds
_LEAST_STRANGERS = 900  # in a band: enough to see a rate of 1%
_TRAIT_SPREADS = 6.0, 3.0, 1.4  # of the constant, of being sparse, and of each other trait


def calibrate(
    trials: Trials,
    log_odds: np.ndarray,
    strengths: np.ndarray,
    sparse: np.ndarray,
    n_real: int,
    registry: Registry,
    invented_share: float,
) -> tuple[Calibration, Bands]:
    """The first `n_real` lists are of real queries, and the rest of masked ones."""
    lists, filled = trials.lists, trials.filled
    known, real = lists.known, np.arange(len(filled)) < n_real
    winners, contest = hold_contest(odds_of(log_odds), lists.starts)
    edges = _edges(strengths[~known])
    bands = (-edges).searchsorted(-strengths)
    kept = contest.best > np.exp(HOPELESS)
    best = winners[kept]
    truths = np.where(known[kept], np.where(lists.right[best], RIGHT, WRONG), STRANGER).astype(np.uint8)
    evidence = lists.evidence.take(best)
    held_out = HeldOut(
        np.log(np.maximum(np.array(contest)[:, kept], 1e-300)).astype(np.float32),
        truths,
        evidence.distances.astype(np.float32),
        bands[kept].astype(np.uint8),
    )
    related = are_close(evidence, registry)
    danger = (truths == STRANGER) * contest.probability()[kept]

    def household(among: np.ndarray) -> float:
        """Invented records have no kin, so they cannot show that a smaller registry is much safer."""
        share = (danger[among & related].sum() + 0.5) / (danger[among].sum() + 2)
        return float(np.clip(share, max(0.02, 0.6 * invented_share), 0.9))

    n_members, n_bands = int(known[real].sum()), len(edges) + 1
    recall = float(lists.right[: lists.starts[n_real]].sum() / n_members)
    whole = Calibration(
        held_out.take(real[kept]),
        n_members,
        n_real - n_members,
        registry.n_records,
        household(real[kept]),
        recall,
        1.0,
    )
    sizes = np.column_stack([np.bincount(bands[side], minlength=n_bands) for side in (known, ~known)])
    households = np.array([household(held_out.bands == band) for band in range(n_bands)])
    missed = np.bincount(lists.list_of, lists.right, len(known)) == 0
    traits = traits_of(filled, sparse, strengths)[known]
    spreads = np.repeat(_TRAIT_SPREADS, [1, 1, traits.shape[1] - 2])
    unseen = fit_linear(traits, 0.0, ListLoss(np.arange(len(traits) + 1), missed[known]), spreads)
    return _with_widest_lead(whole), Bands(edges, held_out.take(~real[kept]), sizes, households, unseen)


def _edges(strengths: np.ndarray) -> np.ndarray:
    """Of bands as narrow as the strangers in them allow."""
    rising, edges, start = np.sort(strengths), [], 0  # The weakest need it most, so they are cut first.
    while start + 2 * _LEAST_STRANGERS <= len(rising):
        edge = max(rising[start + _LEAST_STRANGERS], rising[start] + _BAND_WIDTH) + 1e-6
        start = int(rising.searchsorted(edge, "right"))
        if len(rising) - start >= _LEAST_STRANGERS:
            edges.append(edge)
    return np.array(edges[::-1], float)


def _with_widest_lead(calibration: Calibration) -> Calibration:
    """Close calls are ambiguous. Where most calls are close, only the closest are, or few would be found."""
    options = [replace(calibration, lead=lead) for lead in LEADS]
    scores = [option.f1(1.0, Policy(option.best_threshold(1.0, 1.0), option.lead)) for option in options]
    return next(option for option, f1 in zip(options, scores, strict=True) if f1 >= scores[-1] - _LEAD_COST)
