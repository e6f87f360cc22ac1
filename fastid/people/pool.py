"""The records that are being grouped, and what is settled about them beforehand."""

from functools import cached_property

import numpy as np

from fastid.fields.records import ID, with_keys
from fastid.fields.roles import NAME_ROLES, Role
from fastid.fields.schema import Schema
from fastid.people.barriers import Barriers
from fastid.people.groups import Links, first_equal, named_by_first, numbered
from fastid.people.links import Grouped
from fastid.search.metric import Limits, Metric
from fastid_ext.text.records import Records


class Pool:
    """The first `n_loose` rows are to be judged. In an index, the people whom they meet follow them.

    `prior` holds the clusters that are settled, and `seeking` the loose rows that look for their person.
    """

    def __init__(
        self, fields: Schema, records: Records, prior: np.ndarray, barriers: Barriers, threads: int | None
    ) -> None:
        self.fields, self.records, self.threads = fields, records, threads
        self.prior, self.barriers, self.n_loose = prior, barriers, len(records)
        self.seeking = np.ones(len(records), bool)
        self.n_people_elsewhere = 0

    def counts_elsewhere(self) -> np.ndarray | int:
        """For each cell, how many people outside the pool hold its value."""
        return 0

    def firm_barriers(self) -> Barriers:
        """Those that not even a clerk may cross."""
        return self.barriers

    def marked(self) -> np.ndarray:
        """The rows that are marked as different from some record."""
        return np.concatenate(self.barriers.apart)

    @cached_property
    def copies(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Many copies of a record would each find all the others. So two are searched, and the rest follow.

        These are the rest, and for each the first and the second.
        """
        rows = np.arange(self.n_loose)
        if len(rows) < 3:
            return rows[:0], rows[:0], rows[:0]
        unique, bounds = np.bincount(self.prior)[self.prior] > 1, self.barriers.bounds
        unique[self.marked()] = True
        cells, unique = self.records.take(rows, range(self.records.width + ID)), unique[rows] | ~self.seeking
        firsts = first_equal(cells, unique=unique)
        if bounds is not None:
            unlike = [side[rows] != side[firsts] for side in bounds] + [bounds.crossed(rows, bounds, rows)]
            firsts = np.where(np.hstack(unlike).any(axis=1), rows, firsts)
        seconds = named_by_first(np.where(firsts == rows, len(rows), firsts))
        rest = np.flatnonzero((firsts != rows) & (seconds != rows))
        return rest, firsts[rest], seconds[rest]

    @cached_property
    def searched(self) -> np.ndarray:
        """The loose rows but for those copies."""
        return np.delete(np.arange(self.n_loose), self.copies[0])

    def namesakes(self) -> Links:
        """Pairs of loose rows with the same names and date of birth."""
        rows, roles = self.searched, [field.role for field in self.fields]
        main = [at for at, role in enumerate(roles) if role in {*NAME_ROLES, Role.BIRTH}]
        if Role.GIVEN_NAME in roles and Role.FAMILY_NAME in roles:
            main = [at for at in main if roles[at] != Role.OTHER_NAME]
        if len(rows) < 2 or len(main) < 2 or Role.BIRTH not in roles:
            return rows[:0], rows[:0]
        cells = self.records.take(rows, main)
        return rows, rows[first_equal(cells, unique=(cells.sizes() == 0).any(axis=1))]

    def links(self, metric: Metric, limits: Limits, rows: np.ndarray, clusters: np.ndarray) -> Links:
        """Each of `rows`, beside the nearest record of each of the nearest other clusters."""
        searched = self.searched
        if len(searched) < 2:
            return rows[:0], rows[:0]

        def queries(some: np.ndarray) -> Records:
            return with_keys(
                self.records.take(some), Records.from_cells([b""] * len(some), 1), numbered(clusters[some])
            )

        grouped = Grouped(self.fields, self.records.take(searched), clusters[searched], self.threads)
        left, right = grouped.search(metric, limits, rows, queries)
        return left, searched[right]
