"""What no two records of one entity may show, however alike they are."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from fastid.resolve.conflicts import Conflicts
from fastid.resolve.groups import NO_LINKS, Links, inverse, named_by_first


class Bounds(NamedTuple):
    """A column for each rule. Two rows are two people if a floor of one is above the other's ceiling."""

    floors: np.ndarray
    ceilings: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[tuple[np.ndarray, np.ndarray]], n_rows: int) -> Self:
        table = np.array(columns, float).reshape(len(columns), 2, n_rows)
        return cls(table[:, 0].T, table[:, 1].T)

    def take(self, rows: np.ndarray) -> "Bounds":
        return Bounds(self.floors[rows], self.ceilings[rows])

    def beside(self, other: "Bounds") -> "Bounds":
        return Bounds(np.hstack([self.floors, other.floors]), np.hstack([self.ceilings, other.ceilings]))

    def by_cluster(self, clusters: np.ndarray) -> "Bounds":
        floors, ceilings = np.full(self.floors.shape, -np.inf), np.full(self.floors.shape, np.inf)
        for rule in range(len(floors.T)):
            np.maximum.at(floors[:, rule], clusters, self.floors[:, rule])
            np.minimum.at(ceilings[:, rule], clusters, self.ceilings[:, rule])
        return Bounds(floors, ceilings)

    def crossed(self, left: np.ndarray, other: "Bounds", right: np.ndarray) -> np.ndarray:
        """By pair and rule."""
        return (self.floors[left] > other.ceilings[right]) | (other.floors[right] > self.ceilings[left])

    def broken(self, clusters: np.ndarray) -> np.ndarray:
        """By row and rule: whether its floor is above the ceiling of another row of its cluster."""
        broken = np.zeros(self.floors.shape, bool)
        for rule, (floors, ceilings) in enumerate(zip(self.floors.T, self.ceilings.T, strict=True)):
            order = np.lexsort((ceilings, clusters))
            own, places = clusters[order], np.arange(len(order))
            lowest = np.searchsorted(own, own)
            lowest = np.minimum(lowest + (lowest == places), len(order) - 1)  # but for the row itself
            broken[order, rule] = (own[lowest] == own) & (lowest != places)
            broken[order, rule] &= floors[order] > ceilings[order[lowest]]
        return broken


class Constraints(NamedTuple):
    """The rules, the pairs of rows that were judged to be two people, and what the fields rule out."""

    bounds: Bounds
    apart: Links = NO_LINKS
    conflicts: Conflicts | None = None

    def between(
        self, ours: np.ndarray, left: np.ndarray, theirs: np.ndarray, right: np.ndarray
    ) -> np.ndarray:
        """Whether left[i] of the clustering `ours` is barred from right[i] of the clustering `theirs`."""
        barred = np.zeros(len(left), bool)
        if len(self.apart[0]):
            a, b = np.concatenate(self.apart), np.concatenate(self.apart[::-1])
            barred |= np.isin(left << 32 | right, ours[a] << 32 | theirs[b])
        if self.bounds.floors.size:
            barred |= self.bounds.by_cluster(ours).crossed(left, self.bounds.by_cluster(theirs), right).any(1)
        if self.conflicts:
            barred |= self.conflicts.between(ours, left, theirs, right)
        return barred

    def allowed(
        self, clusters: np.ndarray, left: np.ndarray, right: np.ndarray, asked: np.ndarray
    ) -> np.ndarray:
        """The positions of those pairs of clusters that are `asked` about, and not barred."""
        at = np.flatnonzero(asked)
        return at[~self.between(clusters, left[at], clusters, right[at])]


class Facts(NamedTuple):
    """All that is settled about some rows before the model is asked.

    The clusters `tied` are of entities and judgements. `reserved` may be crossed by a clerk, so people whom
    only those bounds part wait for one. An `idle` row is linked to nobody.
    """

    tied: np.ndarray
    constraints: Constraints
    reserved: Bounds
    idle: np.ndarray

    @classmethod
    def of(cls, tied: np.ndarray, bounds: Bounds | None = None, apart: Links = NO_LINKS) -> Self:
        none = Bounds.of([], len(tied))
        return cls(
            tied, Constraints(none if bounds is None else bounds, apart), none, np.zeros(len(tied), bool)
        )

    @property
    def for_the_model(self) -> Constraints:
        return self.constraints._replace(bounds=self.constraints.bounds.beside(self.reserved))

    def within(self, rows: np.ndarray) -> "Facts":
        """Of some rows, in order, among which is every row that they are tied to or apart from."""
        bounds, (left, right), _ = self.constraints
        own = np.isin(left, rows)
        constraints = Constraints(
            bounds.take(rows), (rows.searchsorted(left[own]), rows.searchsorted(right[own]))
        )
        return Facts(
            rows.searchsorted(self.tied[rows]), constraints, self.reserved.take(rows), self.idle[rows]
        )

    def reordered(self, order: np.ndarray) -> "Facts":
        (bounds, (left, right), _), ranks = self.constraints, inverse(order)
        constraints = Constraints(bounds.take(order), (ranks[left], ranks[right]))
        return Facts(
            named_by_first(self.tied[order]), constraints, self.reserved.take(order), self.idle[order]
        )
