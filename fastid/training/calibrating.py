"""Sums up how the held-out queries fared: as a whole, and by how much each could prove."""

from dataclasses import replace

import numpy as np

from fastid.model.bands import Bands, risk_traits, traits_of
from fastid.model.calibration import LEADS, RIGHT, STRANGER, WRONG, Calibration, HeldOut, f1_of
from fastid.model.rivals import Policy, hold_contest, odds_of
from fastid.store.registry import Registry
from fastid.training.neighbours import are_close
from fastid.training.pairs import Asked
from fastid_ext.compare import Outcome
from fastid_ext.score.scoring import HOPELESS
from fastid_ext.score.sparseness import STRONG, WEAK_RANK, ranks_of

_LEAD_COST = 0.002  # in F1
_BAND_WIDTH = 0.4  # in log-odds
_LEAST_STRANGERS = 900  # in a band: enough to see a rate of 1%
_WEAKER = 0.25  # the quantile of a band's strengths that stands for it
_FEW_FIELDS = 2  # Queries with more are perfect copies less often.
_IMAGINED_COPIES = 50  # so that a few members cannot loosen a cap
_NEWTON_STEPS = 20


def calibrate(
    asked: Asked,
    log_odds: np.ndarray,
    strengths: np.ndarray,
    sparse: np.ndarray,
    n_real: int,
    registry: Registry,
) -> tuple[Calibration, Bands]:
    """The first `n_real` lists are of real queries, and the rest of masked ones."""
    lists, filled = asked.lists, asked.filled
    known, real, strong = lists.known, np.arange(len(filled)) < n_real, strengths > STRONG
    winners, contest = hold_contest(odds_of(log_odds), lists.starts)
    risks = _regress(risk_traits(filled, strengths)[strong & ~known], contest.probability()[strong & ~known])
    ranks = ranks_of(risks, filled, strengths)
    sides = ranks[~known & strong], ranks[~known & ~strong]
    edges = np.array(
        [*_edges(sides[0]), WEAK_RANK, *_edges(sides[1])]
        if min(map(len, sides)) > _LEAST_STRANGERS / 4
        else _edges(ranks[~known])
    )
    bands = edges.searchsorted(ranks)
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
        return float(np.clip((danger[among & related].sum() + 0.5) / (danger[among].sum() + 2), 0.02, 0.9))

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
    unseen = _regress(traits_of(asked.filled, sparse, strengths)[known], missed[known])
    weaker = np.array([np.quantile(strengths[bands == band], _WEAKER) for band in range(n_bands)])
    of_few = lists.right & (filled.sum(axis=1) <= _FEW_FIELDS)[lists.list_of]
    equal = ((lists.evidence.outcomes == Outcome.SAME) | ~filled[lists.list_of]).all(axis=1)
    copies = np.array([(equal[of_few].sum() + _IMAGINED_COPIES) / (of_few.sum() + _IMAGINED_COPIES)])
    masked = held_out.take(~real[kept])
    return _with_widest_lead(whole), Bands(risks, edges, masked, sizes, households, weaker, copies, unseen)


def _regress(traits: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Logistic regression by Newton's method, under a normal prior. The first two traits are nearly free."""
    weights, stiffness = np.zeros(traits.shape[1]), np.append([0.03, 0.1], np.full(traits.shape[1] - 2, 0.5))
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + odds_of(-traits @ weights))
        bends = (traits.T * chances * (1 - chances)) @ traits + np.diag(stiffness)
        move = np.linalg.solve(bends, (chances - outcomes) @ traits + stiffness * weights)
        weights -= move / max(np.abs(move).max(), 1)
    return weights


def _edges(ranks: np.ndarray) -> list[float]:
    """Of bands as narrow as the strangers in them allow."""
    safety, edges, start = np.sort(-ranks), [], 0  # The riskiest need it most, so they are cut first.
    while start + 2 * _LEAST_STRANGERS <= len(ranks):
        edge = max(safety[start + _LEAST_STRANGERS], safety[start] + _BAND_WIDTH) + 1e-6
        start = int(safety.searchsorted(edge, "right"))
        if len(ranks) - start >= _LEAST_STRANGERS:
            edges.append(-float(edge))
    return edges[::-1]


def _with_widest_lead(calibration: Calibration) -> Calibration:
    """Close calls are ambiguous. Where most calls are close, only the closest are, or few would be found."""
    options = [replace(calibration, lead=lead) for lead in LEADS]
    rates = [option.rates(1.0, Policy(option.best_threshold(1.0, 1.0), option.lead)) for option in options]
    scores = [f1_of(1 - frr, far) for frr, far, _ in rates]
    return next(option for option, f1 in zip(options, scores, strict=True) if f1 >= scores[-1] - _LEAD_COST)
