"""The constraints that the fields declare themselves: Sr and Jr, Twin A and Twin B, two tax numbers.

A kind names the part of a cell that may conflict, and a role that is exclusive makes the whole value one.
Unlike a rule's bounds they allow for slips and excuses, so two records that differ there are compared.
"""

import numpy as np

from fastid.fields.records import column_of
from fastid.model.learned import Learned
from fastid.model.weights import differs
from fastid.resolve.groups import Grouped, first_equal, numbered
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records

# An outcome's weight is about the log of the share of one entity's pairs that show it. This is one in twelve.
_RELIABLE = -2.5


class Conflicts:
    """Among some rows. Those of a `tied` cluster that conflicts within itself bind nobody."""

    def __init__(self, learned: Learned, records: Records, tied: np.ndarray) -> None:
        self._learned, self._records, self._ruling_out = learned, records, ruling_out(learned)
        columns = []
        for at, field in enumerate(learned.fields):
            cells = column_of(records, at)
            parts = cells if self._ruling_out[at].any() else field.telling_parts(cells)
            if parts is not None and (present := parts.sizes()[:, 0] > 0).any():
                columns.append(np.where(present, first_equal(parts), -1))
        self._codes = np.array(columns, np.int64).reshape(len(columns), len(records)).T
        self._rows = np.flatnonzero((self._codes >= 0).any(axis=1))
        if len(self._rows):
            self._keys = first_equal(Records.from_columns([numbered(column + 1) for column in columns]))
            several = np.flatnonzero(self._witnesses(tied).sizes > 1)
            torn = several[self.between(tied, several, tied, several)]
            self._rows = self._rows[~np.isin(tied[self._rows], torn)]

    def between(
        self, ours: np.ndarray, left: np.ndarray, theirs: np.ndarray, right: np.ndarray
    ) -> np.ndarray:
        """Whether left[i] of the clustering `ours` conflicts with right[i] of the clustering `theirs`."""
        if not len(self._rows):
            return np.zeros(len(left), bool)
        links, a = self._witnesses(ours).of(left)
        which, b = self._witnesses(theirs).of(right[links])
        links, a = links[which], a[which]
        codes = self._codes[a], self._codes[b]
        unlike = ((codes[0] != codes[1]) & (np.minimum(*codes) >= 0)).any(axis=1)
        return np.bincount(links[unlike], self.of_pairs(a[unlike], b[unlike]), len(left)) > 0

    def bringing_more(self, clusters: np.ndarray, guests: np.ndarray, hosts: np.ndarray) -> np.ndarray:
        """Whether guests[i] shows something that may conflict, and that hosts[i] does not show already."""
        if not len(self._rows) or not len(guests):
            return np.zeros(len(guests), bool)
        which, rows = self._witnesses(clusters).of(guests)
        known = np.isin(hosts[which] << 32 | self._keys[rows], self._held(clusters))
        return np.bincount(which[~known], minlength=len(guests)) > 0

    def of_pairs(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Where one exclusive value agrees, another that differs is a mistake."""
        learned, records = self._learned, self._records
        outcomes = outcomes_of(learned, records, np.maximum(left, right), records, np.minimum(left, right))
        ruled_out = self._ruling_out[np.arange(len(learned.fields)), outcomes].any(axis=1)
        excused = (outcomes[:, self._ruling_out.any(axis=1)] == Outcome.SAME).any(axis=1)
        return learned.scorer.kernel.conflicts(outcomes) | (ruled_out & ~excused)

    def _held(self, clusters: np.ndarray) -> np.ndarray:
        return clusters[self._rows] << 32 | self._keys[self._rows]

    def _witnesses(self, clusters: np.ndarray) -> Grouped:
        """Of the rows of a cluster that show the same, the first speaks for all."""
        return Grouped(clusters, self._rows[np.unique(self._held(clusters), return_index=True)[1]])


def ruling_out(learned: Learned) -> np.ndarray:
    """By field and outcome: the differences in an exclusive value that one entity's records seldom show."""
    levels = learned.scorer.weights.levels
    exclusive = np.array([[field.role.is_exclusive] for field in learned.fields])
    seldom = levels - levels[:, [Outcome.MISSING]] <= _RELIABLE
    return exclusive & seldom & seldom[:, [Outcome.DIFFERENT]] & differs(np.arange(levels.shape[1]))


def outcomes_of(
    learned: Learned, ours: Records, left: np.ndarray, theirs: Records, right: np.ndarray
) -> np.ndarray:
    """By pair and field. With no counts, swapped names are read as the right side has them."""
    counts = np.zeros((len(left), learned.describer.n_counts), np.int64)
    return learned.describer.describe(ours, left, theirs, right, counts, counts, 1.0)[0]
