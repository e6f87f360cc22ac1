"""Scores pairs of a pool's rows with a model, which expects one record a person."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastid.model.evidence import COMMON, Evidence
from fastid.model.explain import Reason, reasons
from fastid.model.learned import Learned
from fastid.model.rivals import Policy, odds_of
from fastid.model.searcher import Searcher
from fastid.resolve.groups import Links, pair_keys
from fastid.resolve.pool import Pool
from fastid.search.exact import Retriever
from fastid.threads import map_chunks, spans
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

PairScores = Callable[[np.ndarray, np.ndarray], np.ndarray]  # their log-odds

LEAST_PEOPLE = 300  # Fewer are taken for so many, so that a value can be rare among them.

_PAIRS_AT_ONCE = 4096
_EVEN_RECORDS = 3  # So many repeats and newcomers are imagined, so that a few records leave the odds even.
_MOST_STEPS = 60
LEAST_ODDS = 0.01  # A scorer cannot show odds so great that a few exact copies would overcome less.


class Outside(NamedTuple):
    """The people who are not in a pool: how many, and how many hold each value of each of its rows.

    Of the records that the pool was given, the first `n_stored` were judged before.
    """

    n_people: int = 0
    counts: np.ndarray | int = 0
    n_stored: int = 0


class Scoring(NamedTuple):
    """Of pairs of rows: their log-odds, and what each field says."""

    log_odds: PairScores
    reasons: Callable[[np.ndarray, np.ndarray], list[list[Reason]]]


def scoring_by(learned: Learned, pool: Pool, outside: Outside, clusters: np.ndarray, pairs: Links) -> Scoring:
    """Values are counted by cluster. By record, a person with many would make their own look common."""
    is_first = clusters == pool.rows
    is_first[pool.copies[0]] = False
    n_people = max(int(is_first.sum()) + outside.n_people, LEAST_PEOPLE)
    searcher = Searcher.of(learned, Retriever(learned.metric, pool.registry), Policy())
    searcher = searcher._replace(count_scale=learned.calibration.n_records / n_people)
    counts, crowding = pool.count(clusters) + outside.counts, np.log(learned.calibration.crowding(n_people))

    def evidence(left: np.ndarray, right: np.ndarray) -> Evidence:
        # As in training, the poorer record asks for the fuller one.
        return evidence_within(
            searcher, pool.records, counts, np.maximum(left, right), np.minimum(left, right)
        )

    even = CachedScores(lambda left, right: searcher.log_odds(evidence(left, right)) - crowding, pool.threads)
    prior = np.log(_odds_of_a_repeat(pool, outside, pairs, even(*pairs), is_first, n_people))
    return Scoring(
        lambda left, right: even(left, right) + prior,
        lambda left, right: reasons(learned, evidence(left, right), [*map(pool.records.take, (left, right))]),
    )


def _odds_of_a_repeat(
    pool: Pool, outside: Outside, pairs: Links, log_odds: np.ndarray, is_first: np.ndarray, n_people: int
) -> float:
    """The likeliest odds that an arriving record is of a person who came before it, among `n_people`.

    Counting the joins would not do: look-alikes who were joined would be the ground for joining more.
    """
    is_stored = pool.order < outside.n_stored
    turns = np.where(is_stored, -1, pool.rows)
    best = np.zeros(len(turns))
    np.maximum.at(best, np.where(turns[pairs[0]] > turns[pairs[1]], *pairs), odds_of(log_odds))
    n_before = outside.n_people + np.count_nonzero(is_first & is_stored) + np.cumsum(is_first & ~is_stored)
    asking = pool.searched[(~is_stored & (pool.facts.tied == pool.rows))[pool.searched]]
    best, shares, odds = best[asking], n_before[asking] / n_people, 1.0
    for _ in range(_MOST_STEPS):
        found, expected = ((each / (1 / odds + each)).sum() for each in (best, shares))
        step = (found + _EVEN_RECORDS) / (expected + 2 * _EVEN_RECORDS * odds / (1 + odds))
        odds = max(odds * step, LEAST_ODDS)
        if abs(step - 1) < 1e-3 or odds == LEAST_ODDS:
            break
    return odds


def evidence_within(
    searcher: Searcher, records: Records, counts: np.ndarray, left: np.ndarray, right: np.ndarray
) -> Evidence:
    """Unlike a query, the left record is among those that `counts` counted."""
    ours, theirs = counts[left] - 1, counts[right]
    evidence = searcher.describe(records, left, records.take(right), counts=(ours, theirs))
    same = evidence.outcomes == Outcome.SAME
    others = np.maximum(theirs[:, : same.shape[1]][same] - 2, 0) * searcher.count_scale
    evidence.measures[same, COMMON:] = np.log1p(others)[:, None]
    return evidence


class CachedScores:
    """The log-odds of pairs of rows, each worked out once."""

    def __init__(self, log_odds: PairScores, threads: int | None) -> None:
        self._log_odds, self._threads = log_odds, threads
        self._keys, self._scores = np.array([np.iinfo(np.int64).max]), np.zeros(1)

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        keys = pair_keys(left, right)
        places = np.searchsorted(self._keys, keys) if len(keys) < _PAIRS_AT_ONCE else None
        if places is not None and (self._keys[places] == keys).all():
            return self._scores[places]
        keys, back = np.unique(keys, return_inverse=True)
        places = np.searchsorted(self._keys, keys)
        scores, new = self._scores[places], np.flatnonzero(self._keys[places] != keys)
        if len(new):
            chunks = (keys[new[span]] for span in spans(len(new), _PAIRS_AT_ONCE))
            scores[new] = np.concatenate(list(map_chunks(self._score, chunks, self._threads)))
            self._keys = np.insert(self._keys, places[new], keys[new])
            self._scores = np.insert(self._scores, places[new], scores[new])
        return scores[back]

    def _score(self, keys: np.ndarray) -> np.ndarray:
        return self._log_odds(keys >> 32, keys & (2**32 - 1))
