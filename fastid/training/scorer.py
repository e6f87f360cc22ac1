"""Fits the scorer to lists of candidates, and judges it on people that each of its parts never saw."""

from dataclasses import replace

import numpy as np

from fastid.estimators.forest import Forest, grow_forest
from fastid.model.evidence import COMMON, N_OUTCOMES, Evidence
from fastid.model.rivals import odds_of
from fastid.model.scorer import Scorer
from fastid.model.weights import Weights, differs
from fastid.threads import map_chunks
from fastid.training.listwise import fit_linear
from fastid.training.pairs import Lists
from fastid.training.weights import WeightFit
from fastid_ext.compare import Outcome
from fastid_ext.score.scoring import HOPELESS

_FOLDS = 4
_FEW_FIELDS, _FEW_SPREAD = 3, 0.4  # Uncorrected, the odds of a lone telephone are nearly twice too high.
_LEAST_OF_A_KIND = 20
_EASY_LISTS = 3000  # about how many of the lists that are in no doubt stand for the rest
_EASY_PAIRS = 4000  # likewise, of each kind
_MOST_PAIRS, _MOST_INPUTS = 100_000, 5_000_000  # that the weights are fitted on


def fit_weights(
    start: Weights,
    counted: Weights,
    lists: Lists,
    rng: np.random.Generator,
    threads: int | None,
    *,
    folds: bool,
) -> tuple[Weights, np.ndarray]:
    """The weights, and each pair's sum: with `folds`, under weights that were fitted on other people.

    `start` only has to be good enough to tell which lists are in doubt.
    """
    sums = start.log_odds(lists.evidence)
    hopeful = lists.right | (lists.loss().probabilities(sums)[0] > np.exp(HOPELESS - 2))
    contested = lists.prune(hopeful)
    _, truths = contested.loss().probabilities(sums[hopeful])
    sizes = np.diff(contested.starts)
    chances, doubts = np.zeros(len(sizes)), 100 * (1 - truths) + _EASY_LISTS / max(len(truths), 1)
    chances[sizes > 0] = np.minimum(doubts, 1)
    n_inputs = 6 * len(counted.levels) + len(counted.couples) + len(counted.extras)
    while (chances * sizes).sum() > min(_MOST_PAIRS, _MOST_INPUTS / n_inputs):
        chances[sizes > 0] = np.minimum(doubts := doubts / 1.5, 1)
    drawn = rng.random(len(chances)) < chances
    fit, counts = WeightFit(counted, contested.select(drawn)), 1 / chances[drawn]
    del contested
    whole = fit.solve(counts)

    if not folds:
        return fit.weights(whole), fit.weights(whole).log_odds(lists.evidence)
    fold_of = lists.people % _FOLDS

    def hold_out(fold: int) -> tuple[np.ndarray, np.ndarray]:
        pairs = np.flatnonzero(fold_of[lists.list_of] == fold)
        weights = fit.weights(fit.solve(counts * (fold_of[drawn] != fold), whole))
        return pairs, weights.log_odds(lists.evidence.take(pairs))

    for pairs, held_out in map_chunks(hold_out, range(_FOLDS), threads):
        sums[pairs] = held_out
    return fit.weights(whole), sums


def fit_scorer(
    summed: Scorer,
    sums: np.ndarray,
    lists: Lists,
    n_trees: int,
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[Scorer, np.ndarray]:
    """`summed` with a forest, and each pair's log-odds from the parts that did not see its person."""
    if not n_trees or lists.right.all() or not lists.right.any():  # A forest needs pairs of both kinds.
        inputs, full = np.column_stack([np.ones(len(sums)), lists.evidence.distances]), ~lists.evidence.sparse
        blend = _blend(inputs[full], lists.prune(full), np.array([10.0, -10.0]), np.full(2, 30.0))
        return replace(summed, blend=np.append(blend, [0, 0])), np.where(full, inputs @ blend, sums)

    # A few of the best pairs of either kind are always taken, so that there is something to tell apart.
    hopeful = sums > HOPELESS
    for kind in (np.flatnonzero(lists.right), np.flatnonzero(~lists.right)):
        hopeful[kind[np.argsort(-sums[kind], kind="stable")[:_LEAST_OF_A_KIND]]] = True
    kept, total = lists.prune(hopeful), sums[hopeful]
    forest, ranked = _grow(summed.weights, total, kept, n_trees, rng, threads)
    inputs = np.column_stack([np.ones(len(total)), total, ranked])
    blend = _blend(inputs, kept, np.array([0, 0.7, 0.25]), np.array([3, 0.3, 0.3]))
    log_odds = sums.copy()
    few, log_odds[hopeful] = _for_few_fields(kept, (inputs * blend).sum(axis=1))
    return replace(summed, forest=forest, blend=np.insert(blend, 1, 0), few=few), log_odds


def _for_few_fields(lists: Lists, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A scorer's `few`, and the log-odds with it."""
    from scipy.sparse import csr_array, hstack

    outcomes = lists.evidence.outcomes
    shape, sizes = (_FEW_FIELDS, outcomes.shape[1], N_OUTCOMES), (outcomes != Outcome.MISSING).sum(axis=1)
    pairs, fields = np.nonzero(
        (outcomes != Outcome.MISSING) & np.c_[lists.evidence.sparse & (sizes <= _FEW_FIELDS)]
    )
    cells = np.ravel_multi_index((sizes[pairs] - 1, fields, outcomes[pairs, fields]), shape)
    design = csr_array((np.ones(len(pairs)), (pairs, cells)), (len(sizes), np.prod(shape)))
    # Any one cell is rare, so its correction is the sum of some that it shares with others.
    size, field, outcome = np.indices(shape).reshape(3, -1)
    gap, every = 1 * (outcome != Outcome.SAME) + differs(outcome), np.arange(len(size))
    sharers = [(size, gap), (size, field, gap), (field, outcome)]
    groups = [np.unique(keys, axis=1, return_inverse=True)[1].ravel() for keys in sharers]
    parts = hstack([csr_array((np.ones(len(every)), (every, group))) for group in groups], "csr")
    few = parts @ fit_linear(design @ parts, log_odds, lists.loss(), np.full(parts.shape[1], _FEW_SPREAD))
    return few.reshape(shape), log_odds + design @ few


def _blend(inputs: np.ndarray, lists: Lists, start: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    return start + fit_linear(inputs, inputs @ start, lists.loss(), spreads)


def _grow(
    weights: Weights,
    sums: np.ndarray,
    lists: Lists,
    n_trees: int,
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[Forest, np.ndarray]:
    evidence = _blur_counts(lists.evidence, rng)
    features = weights.kernel.inputs(evidence, sums)
    # Pairs in no doubt are thinned, and those kept count for more.
    doubt = 1 / (1 + odds_of(np.where(lists.right, sums, -sums)))
    kind_sizes = np.bincount(lists.right, minlength=2)[lists.right.astype(int)]
    chances = np.minimum(100 * doubt + _EASY_PAIRS / kind_sizes, 1)
    drawn = rng.random(len(sums)) < chances
    forest, out_of_bag = grow_forest(
        features[drawn],
        lists.right[drawn],
        weights=1 / chances[drawn],
        groups=lists.people[lists.list_of][drawn],
        n_trees=max(n_trees, 2),
        seed=int(rng.integers(2**32)),
        threads=threads,
        max_features=0.2,
    )
    scores = np.empty(len(sums))
    scores[drawn], scores[~drawn] = out_of_bag, forest.score(features[~drawn])
    return forest, scores


def _blur_counts(evidence: Evidence, rng: np.random.Generator) -> Evidence:
    """Large counts, as another sample of people might give them.

    Hiding a person lowers their values' counts by one, and trees would learn to spot just that.
    """
    measures = evidence.measures.copy()
    logs, noise = measures[:, :, COMMON:], rng.standard_normal((*evidence.outcomes.shape, 1), np.float32)
    logs += (logs > np.log(6)) * noise * (1.5 * np.exp(-logs / 2) + 0.01)
    return evidence._replace(measures=measures)
