"""What a search finds for a batch of queries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastid.fields.records import ENTITY, ID
from fastid.search.metric import Limits
from fastid_ext.search.engines import nearest_of
from fastid_ext.text.records import Records


@dataclass(frozen=True)
class Candidates:
    """The candidates of query i lie at starts[i] to starts[i + 1], in order of (distance, id)."""

    starts: np.ndarray
    distances: np.ndarray
    places: np.ndarray  # (segment, row)
    records: Records
    n_visited: int = 0  # rows that a filter looked at
    n_compared: int = 0  # distances computed

    @property
    def query_rows(self) -> np.ndarray:
        """The query of each candidate."""
        return np.repeat(np.arange(len(self.starts) - 1), self.starts[1:] - self.starts[:-1])

    @classmethod
    def concatenate(cls, parts: Sequence[Candidates]) -> Candidates:
        """The candidates of several batches of queries, in order."""
        return cls(
            np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            np.concatenate([part.distances for part in parts]),
            np.concatenate([part.places for part in parts]),
            Records.concatenate([part.records for part in parts]),
            sum(part.n_visited for part in parts),
            sum(part.n_compared for part in parts),
        )

    @classmethod
    def among(
        cls,
        n_queries: int,
        query_rows: np.ndarray,
        distances: np.ndarray,
        places: np.ndarray,
        records: Records,
        limits: Limits,
        hidden: Records | None = None,
    ) -> Candidates:
        """The candidates among some hits, in any order.

        `hidden` holds for each query the id and the entity to leave out.
        """
        order = np.lexsort((distances, query_rows))  # The kernel is quickest when the nearest come first.
        ends = np.searchsorted(query_rows[order], np.arange(n_queries + 1))
        starts, kept = nearest_of(ends, distances[order], records.take(order), *limits, hidden)
        return cls(starts, distances[order[kept]], places[order[kept]], records.take(order[kept]))


def people_of(records: Records) -> list[tuple[bool, bytes]]:
    """For each record, a key that the records of one person share."""
    keys = zip(records.column(ID), records.column(ENTITY), strict=True)
    return [(bool(entity), entity or record_id) for record_id, entity in keys]


def numbered_people(records: Records) -> np.ndarray:
    """For each record, a number that the records of one person share."""
    numbers: dict[tuple[bool, bytes], int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in people_of(records)], np.int64)
