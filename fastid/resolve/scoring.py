"""Scores pairs of a pool's rows with a model, which expects one record a person."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fastid.events import progress
from fastid.model.evidence import Evidence
from fastid.model.explain import Reason, reasons
from fastid.model.learned import Learned
from fastid.model.rivals import Policy, odds_of
from fastid.model.searcher import Searcher
from fastid.resolve.groups import NO_LINKS, Links, pair_keys
from fastid.resolve.pool import Pool
from fastid.search.exact import Retriever
from fastid.store.registry import Registry
from fastid.threads import map_chunks, spans, spread
from fastid_ext.text.records import Records

PairScores = Callable[[np.ndarray, np.ndarray], np.ndarray]  # their log-odds

LEAST_PEOPLE = 300  # Fewer are taken for so many, so that a value can be rare among them.

_PAIRS_AT_ONCE = 4096
_NO_CHANCE = -12.0  # in log-odds. Most pairs of a large table have less, and are not kept.
_EVEN_RECORDS = 3  # So many repeats and newcomers are imagined, so that a few records leave the odds even.
_MOST_STEPS = 60
LEAST_ODDS = 0.01  # A scorer cannot show odds so great that a few exact copies would overcome less.


class Outside(NamedTuple):
    """The people who are not in a pool: how many, and how many hold each value of each of its rows.

    Of the records that the pool was given, the first `n_stored` were judged before. `n_earlier` records,
    within the pool or not, have shown the odds of a repeat to be `repeat_odds`.
    """

    n_people: int = 0
    counts: np.ndarray | int = 0
    n_stored: int = 0
    n_earlier: int = 0
    repeat_odds: float = 1.0


@dataclass(frozen=True, eq=False)
class Scoring:
    """Of pairs of some records. `counts` say how many of `n_people` hold each of their values."""

    learned: Learned
    records: Records
    counts: np.ndarray
    n_people: int
    prior: float = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Scoring, (self.learned, self.records, self.counts, self.n_people, self.prior)

    def within(self, rows: np.ndarray) -> "Scoring":
        return replace(self, records=self.records.take(rows), counts=self.counts[rows])

    def log_odds(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        crowding = np.log(self.learned.calibration.crowding(self.n_people))
        return self._searcher.log_odds(self._evidence(left, right)) - crowding + self.prior

    def reasons(self, left: np.ndarray, right: np.ndarray) -> list[list[Reason]]:
        return reasons(self.learned, self._evidence(left, right), [*map(self.records.take, (left, right))])

    @cached_property
    def _searcher(self) -> Searcher:
        learned = self.learned
        searcher = Searcher.of(learned, Retriever(learned.metric, Registry(learned.fields, [])), Policy())
        return searcher._replace(count_scale=learned.calibration.n_records / self.n_people)

    def _evidence(self, left: np.ndarray, right: np.ndarray) -> Evidence:
        # As in training, the poorer record asks for the fuller one.
        poorer, fuller = np.maximum(left, right), np.minimum(left, right)
        return evidence_within(self._searcher, self.records, self.counts, poorer, fuller)


def scored(
    learned: Learned, pool: Pool, outside: Outside, clusters: np.ndarray, pairs: Links
) -> tuple[Scoring, Links, np.ndarray]:
    """With those of the `pairs` that have any chance, and their log-odds were a repeat as likely as not.

    Values are counted by cluster. By record, a person with many would make their own look common.
    """
    n_people = max(int(_firsts(pool, clusters).sum()) + outside.n_people, LEAST_PEOPLE)
    even = Scoring(learned, pool.records, pool.count(clusters) + outside.counts, n_people)
    chunks, kept = spans(len(pairs[0]), _PAIRS_AT_ONCE), [(*NO_LINKS, np.zeros(0))]
    parts = spread(partial(_hopeful, even), [(pairs[0][at], pairs[1][at]) for at in chunks], pool.threads)
    for span, part in zip(chunks, parts, strict=True):
        progress("Comparing the pairs", span.stop, len(pairs[0]))
        kept.append(part)
    left, right, log_odds = map(np.concatenate, zip(*kept, strict=True))
    return even, (left, right), log_odds


def odds_of_a_repeat(
    pool: Pool, outside: Outside, clusters: np.ndarray, n_people: int, pairs: Links, log_odds: np.ndarray
) -> tuple[float, float]:
    """As all the records show them, which a whole run would find too; and those to judge the pool by.

    A large index that began with no repeats must still believe a feed that is full of them, up to even odds.
    """
    shown = _odds_shown(pool, outside, pairs, log_odds, _firsts(pool, clusters), n_people)
    share = (n_new := len(pool.rows) - outside.n_stored) / max(n_new + outside.n_earlier, 1)
    overall = float(shown**share * outside.repeat_odds ** (1 - share))
    return overall, max(overall, min(shown, 1.0))


def _firsts(pool: Pool, clusters: np.ndarray) -> np.ndarray:
    is_first = clusters == pool.rows
    is_first[pool.copies[0]] = False
    return is_first


def _hopeful(scoring: Scoring, pairs: Links) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    left, right = (side.astype(np.int64) for side in pairs)
    kept = (log_odds := scoring.log_odds(left, right)) > _NO_CHANCE
    return left[kept], right[kept], log_odds[kept]


def _odds_shown(
    pool: Pool, outside: Outside, pairs: Links, log_odds: np.ndarray, is_first: np.ndarray, n_people: int
) -> float:
    """The likeliest odds that an arriving record is of a person who came before it, among `n_people`.

    Counting the joins would not do: look-alikes who were joined would be the ground for joining more.
    """
    is_stored = pool.order < outside.n_stored
    turns = np.where(is_stored, -1, pool.rows)
    best = np.zeros(len(turns))
    for span in spans(len(log_odds), 256 * _PAIRS_AT_ONCE):
        left, right = pairs[0][span], pairs[1][span]
        np.maximum.at(best, np.where(turns[left] > turns[right], left, right), odds_of(log_odds[span]))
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
    both = np.subtract(counts.take(left, 0), 1, dtype=np.int64), counts.take(right, 0).astype(np.int64)
    rows = np.arange(len(left))
    return searcher.describe(records.take(left), rows, records.take(right), counts=both, is_counted=True)


class CachedScores:
    """The log-odds of pairs of rows, each worked out once."""

    def __init__(self, log_odds: PairScores, threads: int | None) -> None:
        self._log_odds, self._threads = log_odds, threads
        self._keys, self._scores = np.array([np.iinfo(np.int64).max]), np.zeros(1)

    def knowing(self, pairs: Links, log_odds: np.ndarray) -> "CachedScores":
        """Call it first, and with no pair twice."""
        order = np.argsort(keys := pair_keys(*pairs))
        self._keys, self._scores = np.append(keys[order], self._keys), np.append(log_odds[order], 0)
        return self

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
