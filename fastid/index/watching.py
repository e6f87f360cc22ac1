"""Follows a batch of queries, to say what to expect of them and whether that can be trusted."""

from collections.abc import Iterator

import numpy as np

from fastid.events import warn
from fastid.index.doubts import UNCHECKED, needs_labels, unfit
from fastid.model.calibration import RIGHT
from fastid.model.decision import Judge
from fastid.model.learned import Learned
from fastid.model.outlook import Outlook, Sample, Seen, outlook_of
from fastid.model.rivals import AMBIGUOUS, MATCH
from fastid.model.searcher import Answers
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import listed
from fastid_ext.score.reach import spans_of

TOO_SPARSE = (
    "This model is from an older fastid, and its error rates cannot be trusted for queries that lack more "
    "fields than its training set did, as these do. Run retrain on the index, or train the model again."
)

_LEAST_QUERIES = 100  # Fewer show no trend.
_LEAST_EXCESS = 0.03  # of the queries
_MOST_NOVELTY = 0.2  # beyond that of the held-out strangers
_MOST_LACKING = 0.3  # beyond that of the held-out queries
_LEAST_PRECISION = 0.75


class Watch:
    """After `finish`, `rates` are those of the queries seen, and `doubts` holds the warnings given."""

    def __init__(self, snapshot: Snapshot[Learned], judge: Judge) -> None:
        self.snapshot, self.judge, self._sample = snapshot, judge, Sample()
        self.rates, self.doubts = judge.rates, list[str]()

    def add(self, answers: Answers) -> None:
        best, _, others = answers.contest
        novel = answers.filled & (answers.counts[:, : answers.filled.shape[1]] == 0)
        self._sample.add(
            Seen(best, others, answers.statuses, answers.bands, answers.strengths, answers.filled, novel)
        )

    def finish(self) -> None:
        self.doubts = list(unfit(self.snapshot).values())
        self.doubts += [UNCHECKED] * needs_labels(self.snapshot.learned, self.snapshot.registry.n_records)
        if self._sample.n_queries:
            seen = self._sample.seen
            outlook = outlook_of(self.judge, seen, seen.statuses == MATCH)
            self.rates = outlook.rates
            self.doubts += self._doubts(seen, outlook)
        for doubt in self.doubts:
            warn(doubt)

    def _doubts(self, seen: Seen, outlook: Outlook) -> Iterator[str]:
        learned = self.judge.learned
        if learned.population is None and are_too_sparse(learned, seen.filled):
            yield TOO_SPARSE
        if len(seen.best) >= _LEAST_QUERIES:
            yield from (ambiguous := list(self._ambiguous(seen)))
            yield from self._foreign(seen)
            if not ambiguous:  # Queries that cannot tell people apart do not show who is a stranger either.
                yield from self._few_members(outlook)

    def _ambiguous(self, seen: Seen) -> Iterator[str]:
        learned, close = self.judge.learned, seen.statuses == AMBIGUOUS
        usual = learned.calibration.ambiguous()
        if close.sum() < max((2 * usual + 0.02) * len(close), 10):
            return
        start = f"{close.mean():.0%} of the queries are ambiguous, far more than in training"
        filled = seen.filled[close].mean(axis=0)
        lacking = (
            filled < (learned.population.asked if learned.population else 1 - _MOST_LACKING) - _MOST_LACKING
        )
        if lacking.any():
            yield (
                f"{start}: without {self._names(lacking)}, too little is left to tell people apart. Add what "
                "you can of those fields; if the queries have them under other names, pass --map THEIRS=OURS."
            )
        else:
            yield (
                f"{start}, though they lack no field. If the registry holds people twice, make each one "
                "person with fastid resolve, or group their records in a column 'entity'."
            )

    def _foreign(self, seen: Seen) -> Iterator[str]:
        """A member whose value is in another script or code looks like a stranger, but for that value."""
        population, left = self.judge.learned.population, seen.statuses != MATCH
        if population is None:
            return
        n_filled = seen.filled[left].sum(axis=0)
        excess = seen.novel[left].sum(axis=0) - n_filled * population.novel
        foreign = excess > np.maximum(_MOST_NOVELTY * n_filled + np.sqrt(n_filled), _LEAST_EXCESS * len(left))
        if foreign.any():
            yield (
                f"In {self._names(foreign)}, the unmatched queries have far more values that the registry "
                "lacks than strangers do. If the two tables write these differently, members are being "
                "missed, and the expected error rates cannot be trusted. Check how the columns are paired, "
                "and train with labelled records (--train) that are like these queries."
            )

    def _few_members(self, outlook: Outlook) -> Iterator[str]:
        share, assumed = outlook.stranger_share, self.judge.stranger_share
        least = self.judge.target.min_precision
        too_low = 1 - 1.5 * (1 - least) if least else _LEAST_PRECISION
        if share / (1 - share) > 3 * assumed / (1 - assumed) and outlook.precision < too_low:
            yield (
                f"About {share:.1%} of these queries seem to be strangers, and the probabilities assume "
                f"{assumed:.0%}, so they are too high: expect {outlook.precision:.0%} of the matches to be "
                f"right. Pass stranger_share={share:.3f} (--stranger-share)."
            )

    def _names(self, flags: np.ndarray) -> str:
        return listed([self.judge.learned.fields.names[at] for at in np.flatnonzero(flags)])


def are_too_sparse(learned: Learned, filled: np.ndarray) -> bool:
    """Whether lacking fields alone puts many further from everyone than most matches were in training."""
    held_out = learned.calibration.held_out
    matched, least = held_out.distances[held_out.truths == RIGHT], spans_of(learned.metric.kernel, filled)[0]
    if not len(matched):
        return False
    # A column that no query has is a sign too, if it counts for anything.
    in_any = filled.max(axis=0, keepdims=True)
    absent = spans_of(learned.metric.kernel, in_any)[0][0] if len(filled) >= _LEAST_QUERIES else 0
    return bool(
        (least > np.quantile(matched, 0.75) + 1e-6).mean() > 0.3 or absent > np.quantile(matched, 0.25) + 1e-6
    )
